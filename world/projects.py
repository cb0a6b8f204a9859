"""Honest work that runs over several machines, accounts and days, as an intrusion does.

What tells the two apart is where the chain begins: at the worker's own desk, or with a ticket.
"""

from contextlib import suppress
from typing import Any

from blueteam_env.world.actions import remote
from blueteam_env.world.casting import MACHINES
from blueteam_env.world.dice import Dice
from blueteam_env.world.footholds import Foothold, OutOfTimeError
from blueteam_env.world.founding import outside_device
from blueteam_env.world.organisation import HOUR, Account, Machine, Person
from blueteam_env.world.planner import Move, Planner, goal_end
from blueteam_env.world.scripts import Line, Performance
from blueteam_env.world.session import RefusedError, Session
from blueteam_env.world.state import Clearance, Deed, World
from blueteam_env.world.techniques import Technique, techniques
from blueteam_env.world.tickets import file_ticket, origin_remark
from blueteam_env.world.wordlists import table

_PROJECTS = "data/projects.toml"
# Nobody honest takes a colleague's password, or cracks one.
_LOOKED_UP = (None, "services", "ssh_keys", "cloud_keys")

_LENDING = (". May look up and use {}", ". Needs {}; the secrets are where IT keeps them")
_SENDING = (". The files go to {}", ". Upload to {}")


def run_project(world: World, dice: Dice) -> None:
    kind = dice.pick(table(_PROJECTS)["projects"])
    people = [
        each
        for each in world.org.team(*kind["by"].split())
        if world.desks[each] and not each.is_leaving
    ]
    if people:
        person = dice.pick(people)
        desk = dice.pick(world.desks[person])
        _Project(
            world, dice, dice.uniform(desk.start, (desk.start + desk.end) / 2), person, kind
        ).carry_out()


def outside_projects(place: str, *, is_supplier: bool) -> list[dict[str, Any]]:
    """The kinds of project that come from outside to such a place."""
    return [
        kind
        for kind in table(_PROJECTS)["projects"]
        if (way_in := techniques().get(kind.get("from", "")))
        and (way_in.reaches, "supplier" in way_in.login) == (place, is_supplier)
        and "sends" not in kind
    ]


class _Project(Planner):
    def __init__(
        self, world: World, dice: Dice, at: float, person: Person, kind: dict[str, Any]
    ) -> None:
        super().__init__(world, dice, dice.integer(6, 14), at, person.computer)
        self._person, self._kind = person, kind
        self._deeds: list[Deed] = []
        self._story = ""

    def carry_out(self) -> None:
        dice, person, began = self.dice, self._person, self.at
        start = Session.outside(self.world, dice, Deed(""), self.at, person.account, self.device)
        words = Performance(start)
        self._story = words.fill(dice.pick(self._kind["stories"]))
        self.habits = {"maker": words.fill("{maker}")} if "from" in self._kind else {}
        if "sends" in self._kind:
            self.habits |= dict.fromkeys(("site", "storage_site"), words.fill("{site}"))
        self.held = [(person.admin, "password")] if person.admin else [(person.account, "key")]
        with suppress(OutOfTimeError, RefusedError):
            here = self.travel(self._set_out(start), dice.integer(1, 3), int(dice.chance(0.2)))
            self.finish(here, self.end_at(here.place, here.machine, here.account))
        self.world.agents += [each.session for each in self.footholds if each.session.runs]
        if not self.steps:
            return
        desk = self.world.desk_from(person, began)
        clearance: Clearance = desk.logon if desk else person.account
        if "from" in self._kind or "sends" in self._kind or dice.chance(0.5):
            start.at = self.steps[-1].at
            spot = self.steps[0 if "from" in self._kind else -1].spot
            clearance = file_ticket(start, person, spot.host, began, self._summary())
        for deed in self._deeds:
            deed.clearance = clearance

    def _summary(self) -> str:
        """The ticket allows whatever an analyst would otherwise be right to report."""
        dice, first, summary = self.dice, self.steps[0].spot, self._story
        if "from" in self._kind:
            summary += origin_remark(dice, first.place, first.account, self.device)
            hosts = dict.fromkeys(s.spot.host for s in self.steps if s.spot.place in MACHINES)
            if others := [each for each in hosts if each != first.host]:
                summary += f". Has a free hand on {', '.join(others)}"
        if lent := dict.fromkeys(a.name for a, _ in self.held if a.kind == "service"):
            summary += dice.pick(_LENDING).format(", ".join(lent))
        if "sends" in self._kind:
            summary += dice.pick(_SENDING).format(self.habits["site"])
        return summary

    def _set_out(self, start: Session) -> Foothold:
        org, dice, person = self.world.org, self.dice, self._person
        if "from" not in self._kind:
            start.deed = Deed(self._story)
            self._deeds.append(start.deed)
            door = Line(remote.at_desk, (person.account.name,))
            self.footholds.append(Foothold(remote.at_desk(start, *door.arguments), None, door))
            return self.footholds[0]
        way_in, account = techniques()[self._kind["from"]], person.account
        if way_in.reaches == "windows":
            account = dice.pick(
                [p for p in org.people if self.world.desk_from(p, self.at, HOUR)] or [person]
            ).account
        elif "supplier" in way_in.login:
            account = dice.pick([each for each in org.accounts.values() if each.kind == "supplier"])
            self.held = [(account, "password")]
        self.device = outside_device(
            dice,
            org.outside.uplink(dice, dice.pick(("home", "business", "mobile")), org.uplink.country),
        )
        foothold = self.take(Move(way_in, account, target=dice.pick(org.roles["web"])))
        if foothold is None:
            raise RefusedError
        return foothold

    def deed(self, technique: Technique) -> Deed:
        self._deeds.append(Deed(self._story, technique.key))
        return self._deeds[-1]

    def liking(self, technique: Technique) -> float:
        is_outside = technique.reaches and (
            "outside" in technique.where or "trust" in technique.form
        )
        if (
            technique.twin.is_grave
            or technique.steals not in _LOOKED_UP
            or is_outside
            or technique.twin.by == ("agent",)
        ):
            return 0
        return 1.1 - technique.twin.ticketed

    def end_at(
        self, place: str, machine: Machine | None, account: Account
    ) -> dict[str, Any] | None:
        ends = table("data/goals.toml")["data_theft"]["ends"] if "sends" in self._kind else []
        return goal_end(ends, place, machine, account)
