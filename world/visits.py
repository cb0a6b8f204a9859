"""A visit: somebody comes in one way, and works over several machines and accounts.

Intruders, suppliers and administrators all make their visits through this one planner.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Literal

from blueteam_env.world.actions import network, remote
from blueteam_env.world.actions.programs import launch
from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Authentication, Connection, Event, Lookup, Tunnel
from blueteam_env.world.footholds import Foothold, OutOfTimeError
from blueteam_env.world.founding import outside_device
from blueteam_env.world.internet import domain_name
from blueteam_env.world.organisation import HOUR, Account, Machine, Person
from blueteam_env.world.planner import Move, Planner, Theft, goal_end
from blueteam_env.world.scripts import Line
from blueteam_env.world.session import RefusedError, Session
from blueteam_env.world.sites import BROWSERS, HastySetUp
from blueteam_env.world.state import Deed, World
from blueteam_env.world.techniques import Technique, techniques
from blueteam_env.world.tickets import IT
from blueteam_env.world.wordlists import table

FACTS = "data/visits.toml"
# From a strange device on the VPN, by a program that calls a site of its own, through the public
# site; or, as IT staff: from their registered computer, by a program on their workstation that
# calls a well-known service, or at their desk.
Way = Literal["vpn", "program", "site", "home", "service", "desk"]
_CREDENTIALS_WEIGHED = 4
ORDER_SECONDS = 45  # for which what a machine does may be what it was just told to


@dataclass(eq=False)
class Visit:
    """Attributes:
    intruder: Which intruder made it. None if it is honest.
    account: The one that it came in with.
    machine: The first that it held: for the VPN, its own device.
    device: Its own, on the internet.
    channel: The site from which its program takes orders, if it came by one.
    """

    way: Way
    intruder: int | None
    account: Account
    machine: Machine
    device: Machine
    channel: str | None
    deeds: list[Deed] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


def events_since(world: World, count: int) -> list[Event]:
    """Those recorded after the first so many."""
    return list(islice(reversed(world.provenance), len(world.provenance) - count))[::-1]


def pay_visit(world: World, dice: Dice, way: Way, intruder: int | None) -> Visit | None:
    """None if nobody could be found to come in as."""
    day = dice.pick(world.workdays)
    at = world.moment(day, world.org.opens + dice.uniform(0.7, 2 if len(world.workdays) < 2 else 6))
    return _Visitor(world, dice, at, intruder).come(way)


def stranger(world: World, dice: Dice) -> Machine:
    """A computer that the organisation has never seen."""
    org = world.org
    if dice.chance(0.85 * world.setting.stealth):
        kind = dice.pick(("home", "home", "mobile", "business"))
        return outside_device(dice, org.outside.uplink(dice, kind, org.uplink.country))
    return outside_device(dice, org.outside.uplink(dice, "hosting"))


def is_impostor(event: Event) -> bool:
    """Whether someone's registered computer dials in from where they are not."""
    if not (isinstance(event, Tunnel) and (person := event.account.owner)):
        return False
    shift = person.shift_at(event.at)
    is_elsewhere = shift is not None and shift.uplink.ip != event.uplink.ip
    return is_elsewhere and event.machine.name == person.computer.name


def exchange(s: Session, channel: str) -> None:
    """A program that stays calls its site out of turn."""
    network.https(s, channel, "500-9000", "3000-30000", is_cached=True)


def chat(s: Session, channel: str) -> None:
    """Someone uses a well-known service's own client."""
    launch(s, table(FACTS)["channels"][channel]["client"], s.shell)
    exchange(s, channel)


def _is_called(world: World, machine: Machine, name: str, before: int) -> bool:
    """Whether a program of no renown called that name in the first so many events."""
    known = (*BROWSERS, table(FACTS)["channels"][name]["client"])
    return any(
        event.machine is machine
        and isinstance(event, Connection)
        and event.server_name == name
        and not (event.process and event.process.program.name in known)
        for event in islice(world.provenance, before)
    )


class _Visitor(Planner):
    def __init__(self, world: World, dice: Dice, at: float, intruder: int | None) -> None:
        length = world.setting.steps + dice.integer(-1, 1)
        super().__init__(world, dice, length, at, stranger(world, dice))
        self._intruder, self._deeds = intruder, list[Deed]()
        self._deadline = min(self._deadline, at + dice.skewed(2, 30) * HOUR)
        loud = table(FACTS)["tickets"]["tested"].split()
        self._likings: dict[str, float] = {
            key: usual * (1 - 0.6 * self.stealth * (key in loud))
            for key, usual in table(FACTS)["liking"].items()
        }

    def come(self, way: Way) -> Visit | None:
        world, dice, before = self.world, self.dice, len(self.world.provenance)
        with suppress(OutOfTimeError, RefusedError):
            if way == "program":
                self.habits["site"] = domain_name(dice)
            elif way == "service":
                self.habits["site"] = dice.pick(list(table(FACTS)["channels"]))
            here = self._come_in(way)
            channel = self.habits.pop("site", None)
            if way == "service" and _is_called(world, here.machine, str(channel), before):
                return None  # or two programs' calls could not be told apart
            visit = Visit(way, self._intruder, here.account, here.machine, self.device, channel)
            with suppress(OutOfTimeError):
                self._work(here)
            if channel:
                self._give_orders(here, channel, events_since(world, before))
            elif way == "desk" and dice.chance(0.8 * world.setting.likeness):
                self._keep_in_touch(here, events_since(world, before))
            visit.deeds, visit.events = self._deeds, events_since(world, before)
            return visit
        return None

    def _work(self, here: Foothold) -> None:
        dice, setting = self.dice, self.world.setting
        hops = dice.integer(max(1, setting.hops - 1), max(1, setting.hops))
        here = self.travel(here, hops, int(dice.chance(0.15 * setting.dead_ends)))
        takes_data = dice.chance(1 - 0.35 * self.stealth)
        end = self.end_at(here.place, here.machine, here.account) if takes_data else None
        self.finish(here, end)

    def _come_in(self, way: Way) -> Foothold:
        org, dice = self.world.org, self.dice
        if way == "desk":
            return self._sit_down()
        way_in = techniques()[dice.pick(table(FACTS)["ways"][way].split())]
        if "supplier" in way_in.login:
            accounts = [each for each in org.accounts.values() if each.kind == "supplier"]
        elif way == "home":
            accounts = [self._dial_in().account]
        else:
            people = org.team(*IT) if way == "service" else org.people
            accounts = [each.account for each in people if self._is_at_work(each)]
        if not accounts:
            raise RefusedError
        account = dice.pick(accounts)
        here = self.take(Move(way_in, account, target=dice.pick(org.roles["web"])))
        if here is None:
            raise RefusedError
        if way == "vpn":
            self.held.append((account, "password"))
        elif account.owner and way in ("home", "service"):
            self._hold_own(account.owner)
        return here

    def _hold_own(self, person: Person) -> None:
        self.held = [(person.admin, "password")] if person.admin else [(person.account, "key")]

    def _dial_in(self) -> Person:
        """Take the name of someone's registered computer. Its owner has it where they are."""
        world, dice = self.world, self.dice
        person = dice.pick(world.org.team(*IT))
        if self._intruder is None and dice.chance(0.5):
            self.at += dice.uniform(5, 9) * HOUR
        self._deadline = min(self._deadline, self.at + 3 * HOUR)
        shift, uplink = person.shift_at(self.at), self.device.uplink
        if self._intruder is None:
            uplink = shift.uplink if shift else uplink
        elif not (shift and shift.place == "office" and person.workstation.is_laptop):
            raise RefusedError  # nothing would show that its owner is elsewhere
        self.device = replace(person.computer, uplink=uplink)
        return person

    def _is_at_work(self, person: Person) -> bool:
        desk = self.world.desk_from(person, self.at, 2 * HOUR)
        return desk is not None and desk.start < self.at + HOUR

    def _sit_down(self) -> Foothold:
        team = self.world.org.team(*IT)
        person = self.dice.pick([each for each in team if self._is_at_work(each)] or team)
        self.device = person.computer
        self._hold_own(person)
        self._deeds.append(Deed("work at a desk"))
        start = Session.outside(
            self.world, self.dice, self._deeds[0], self.at, person.account, self.device
        )
        door = Line(remote.at_desk, (person.account.name,))
        self.footholds.append(Foothold(remote.at_desk(start, *door.arguments), None, door))
        return self.footholds[0]

    def _give_orders(self, here: Foothold, channel: str, done: list[Event]) -> None:
        """Whatever the program does on the network, it has just been told to."""
        calls = [e for e in done if isinstance(e, Connection) and e.server_name == channel]
        if not calls:
            return
        deed = self.world.provenance[calls[0]]
        is_own_site = channel not in self.world.org.outside.popular
        if is_own_site and self.dice.chance(max(0.08, 1 - 2 * self.stealth)):
            self.world.provenance[HastySetUp(calls[0].at, here.machine, channel)] = deed
        others = [each for each in done if each.at > calls[0].at and each not in calls]
        for at in self._just_before(others, here.machine):
            exchange(here.session.resumed(self.dice, deed, max(at, calls[0].at + 1)), channel)

    def _keep_in_touch(self, here: Foothold, done: list[Event]) -> None:
        """People often read a request, or say what they are about to do, just before they do it."""
        session, channel = here.session.copy(), self.dice.pick(list(table(FACTS)["channels"]))
        session.deed = self._deeds[0]
        for session.at in self._just_before(done, here.machine):
            if self.dice.chance(0.85):
                chat(session, channel)

    def _just_before(self, done: list[Event], machine: Machine) -> Iterator[float]:
        """Times such that one comes shortly before all that the machine did on the network."""
        acts = [
            e.at
            for e in done
            if (isinstance(e, Connection) and e.machine is machine)
            or (isinstance(e, Authentication) and e.client is machine)
            or (isinstance(e, Lookup) and e.machine is machine and e.answer is None)
        ]
        last = 0.0
        for at in sorted(acts):
            if at > last + ORDER_SECONDS - 2:
                last = at - self.dice.uniform(1, 4 + 36 * self.stealth)
                yield last

    def _credentials(self, here: Foothold) -> Iterator[tuple[Account, str, Theft | None, float]]:
        """Only a few are thought over, since there are hundreds of visits to plan."""
        options = list(super()._credentials(here))
        weights = {place: each[3] for place, each in enumerate(options) if each[1] != "trust"}
        for _ in range(min(len(weights), _CREDENTIALS_WEIGHED)):
            account, form, theft, _ = options[place := self.dice.weighted(weights)]
            yield account, form, theft, weights.pop(place) ** 0.5

    def deed(self, technique: Technique) -> Deed:
        self._deeds.append(Deed(technique.name, technique.key, self._intruder))
        return self._deeds[-1]

    def liking(self, technique: Technique) -> float:
        return self._likings.get(technique.key, 0)

    def end_at(
        self, place: str, machine: Machine | None, account: Account
    ) -> dict[str, Any] | None:
        return goal_end(table("data/goals.toml")["data_theft"]["ends"], place, machine, account)
