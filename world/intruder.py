"""An intruder: it has a way in, a goal and a style."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from blueteam_env.world.actor import Step
from blueteam_env.world.casting import MACHINES
from blueteam_env.world.dice import Dice
from blueteam_env.world.footholds import Foothold, OutOfTimeError
from blueteam_env.world.founding import outside_device
from blueteam_env.world.internet import domain_name
from blueteam_env.world.organisation import HOUR, Account, Machine, Person
from blueteam_env.world.planner import Move, Planner, goal_end
from blueteam_env.world.state import Deed, World
from blueteam_env.world.techniques import Technique, techniques
from blueteam_env.world.tickets import file_ticket, vague_summary
from blueteam_env.world.wordlists import table


@dataclass(frozen=True)
class Intrusion:
    """Attributes:
    stolen: The accounts whose credentials the intruder holds, used or not.
    places: Everywhere that it has been.
    """

    goal: str
    has_reached_goal: bool
    steps: list[Step]
    stolen: list[Account]
    places: list[Foothold]


# Makes an intruder, as the class `Intruder` does.
Breed = Callable[[World, Dice, int, float, int], "Intruder"]


def goals() -> dict[str, Any]:
    return table("data/goals.toml")


def intrude(
    world: World, dice: Dice, number: int, steps: int, hops: int, breed: Breed | None = None
) -> Intrusion:
    """Have an intruder take about so many steps, in so many places besides the first."""
    days = world.workdays
    # The first day of a longer log is left to show what is usual.
    day = dice.pick(days[min(1, len(days) - 1) :][: max(1, len(days) - 3)])
    at = world.moment(day, world.org.opens + 1.5 + dice.uniform(0, 2 if len(days) < 3 else 5))
    intruder, has_reached_goal = (breed or Intruder)(world, dice, steps, at, number), False
    with suppress(OutOfTimeError):  # the logs end with the intrusion under way
        has_reached_goal = intruder.pursue(hops)
    stolen = [each for each, _ in intruder.held]
    return Intrusion(intruder.goal, has_reached_goal, intruder.steps, stolen, intruder.footholds)


def _new_device(world: World, dice: Dice) -> Machine:
    org = world.org
    if dice.chance(world.setting.stealth):  # a proxy in the victim's own country
        kind = dice.pick(("home", "home", "home", "mobile", "business"))
        return outside_device(dice, org.outside.uplink(dice, kind, org.uplink.country))
    return outside_device(dice, org.outside.uplink(dice, "hosting"))


class Intruder(Planner):
    def __init__(self, world: World, dice: Dice, length: int, at: float, number: int) -> None:
        super().__init__(world, dice, length, at, _new_device(world, dice))
        self._number, self._is_insider, self.goal = number, False, ""

    def pursue(self, hops: int) -> bool:
        here = self._break_in(hops)
        aims = [
            name for name, goal in goals().items() if goal.get("insider", False) == self._is_insider
        ]
        # A careful intruder seldom wants what cannot be hidden.
        self.goal = self.dice.weighted(
            {name: 1 - 0.7 * self.stealth * goals()[name].get("loud", False) for name in aims}
        )
        setting = self.world.setting
        here = self.travel(here, hops, round(setting.dead_ends * self.length / setting.steps))
        for self.goal in (self.goal, *self.dice.shuffled(aims)):  # noqa: B020 - it takes what it can get
            if end := self.end_at(here.place, here.machine, here.account):
                break
        return self.finish(here, end)

    def deed(self, technique: Technique) -> Deed:
        return Deed(technique.name, technique.key, self._number)

    def liking(self, technique: Technique) -> float:
        if self._is_insider and (
            technique.tactic in ("control", "execution")
            or technique.steals not in (None, "services")
        ):
            return 0
        return 1 - 0.85 * self.stealth * technique.twin.is_grave

    def end_at(
        self, place: str, machine: Machine | None, account: Account
    ) -> dict[str, Any] | None:
        return goal_end(goals()[self.goal]["ends"], place, machine, account)

    def way(self, technique: Technique) -> str:
        is_loud = technique.loud and not self.dice.chance(0.2 + 1.6 * self.stealth)
        return self.dice.pick(technique.loud if is_loud else technique.ways)

    def device_for(self, move: Move) -> Machine:
        if self.footholds and self.dice.chance(1.8 * self.stealth - 0.3):
            self.device = _new_device(self.world, self.dice)
        return self.device

    def arrive(self, there: Foothold) -> None:
        """A careful intruder comes when other work on the machine is expected."""
        if there.place in MACHINES and self.dice.chance(0.5 * self.stealth):
            team = "helpdesk" if there.machine.owner else "sysadmin"
            people = self.world.org.team("devops" if there.place == "linux" else team)
            # A ticket in the name of one whose account it uses would vouch for the intruder.
            victims = [each.account.owner for each in self.footholds]
            if others := [each for each in people if each not in victims]:
                session, host = there.session.copy(), there.machine.name
                session.at += HOUR
                summary = vague_summary(session)
                file_ticket(session, self.dice.pick(others), host, there.session.at, summary)

    def _break_in(self, hops: int) -> Foothold:
        # From AWS nothing leads on, the VPN alone is no goal, and an insider has no need to go far.
        barred = {"aws": hops >= 2, "vpn": hops == 0}
        ways_in = [
            each
            for each in techniques().values()
            if each.login
            and not barred.get(str(each.reaches))
            and (hops < 3 or "insider" not in each.gives)
            and self._victims(each)
        ]
        way_in = self.dice.pick(ways_in)
        account = self.dice.pick(self._victims(way_in))
        self._is_insider = "insider" in way_in.gives
        if not self.dice.chance(self.stealth):
            self.habits["site"] = domain_name(self.dice)
        foothold = self.take(
            Move(way_in, account, target=self.dice.pick(self.world.org.roles["web"]))
        )
        if foothold is None:
            raise OutOfTimeError
        if way_in.reaches not in MACHINES:
            self.held.append((account, way_in.form[0]))
        return foothold

    def _victims(self, way_in: Technique) -> list[Account]:
        world = self.world
        if "supplier" in way_in.login:
            return [each for each in world.org.accounts.values() if each.kind == "supplier"]
        tests: dict[str, Callable[[Person], object]] = {
            "staff": lambda person: person.workstation.has_sysmon or way_in.reaches != "windows",
            "leaver": lambda person: person.is_leaving and person.workstation.has_sysmon,
            "cloud": lambda person: person.account.cloud_key,
        }
        return [
            person.account
            for person in world.org.people
            if (desk := world.desk_from(person, self.at, 4 * HOUR))
            and desk.start < self.at + HOUR
            and tests[way_in.login[0]](person)
        ]
