"""Lives a world for the sake of its network: ordinary life, errands, and visits."""

from dataclasses import dataclass, field
from functools import partial

from pydantic import Field

from blueteam_env.world.actions import network
from blueteam_env.world.bookings import Bookings
from blueteam_env.world.dice import Dice
from blueteam_env.world.errands import run_errand
from blueteam_env.world.events import Connection, Event, Logon
from blueteam_env.world.life import attempt
from blueteam_env.world.organisation import HOUR
from blueteam_env.world.permits import misleading_permit, needs_permit, permit
from blueteam_env.world.session import Session
from blueteam_env.world.setting import Setting, Share
from blueteam_env.world.simulation import History, simulate
from blueteam_env.world.state import Deed, Software, World
from blueteam_env.world.techniques import Technique, techniques
from blueteam_env.world.tickets import IT
from blueteam_env.world.visits import (
    FACTS,
    Visit,
    Way,
    chat,
    events_since,
    exchange,
    is_impostor,
    pay_visit,
)
from blueteam_env.world.wordlists import table

_WAYS_IN: dict[Way, float] = {"vpn": 0.4, "program": 0.5, "site": 0.1}
_WAYS_TRIED, _TIMES_TRIED = 3, 16  # to find room for a visit, in nobody's way


class Visitors(Setting, frozen=True):
    """A setting in which `steps` and `hops` are those of one visit.

    Attributes:
        routine: The share of ordinary life that takes place. Below 1, it is a quiet day.
        returns: The chance that an intruder comes again, by another way in.
        cover: The chance that an intruder's visit has a ticket that nearly fits it.
        disguise: The chance that it passes for the work of someone in IT instead.
        guests: Honest visits from outside. `projects` are those from an administrator's desk.
    """

    routine: Share
    returns: Share
    cover: Share
    disguise: Share
    guests: int = Field(ge=0, le=100)


@dataclass(frozen=True)
class Traffic:
    """`faults` says, of each intruder's visit, why no ticket vouches for it."""

    history: History
    visits: list[Visit] = field(default_factory=list)
    faults: dict[Visit, str] = field(default_factory=dict)
    _skipped: set[Deed] = field(default_factory=set)

    def conclude(self, dice: Dice) -> list[Event]:
        provenance = self.history.world.provenance
        return [e for e in self.history.conclude(dice) if provenance[e] not in self._skipped]


def simulate_traffic(dice: Dice, setting: Visitors, *, has_intruder: bool) -> Traffic:
    quiet = setting.model_copy(update={"errands": 0, "projects": 0, "twins": 0})
    history = simulate(dice.fork("life"), quiet, has_intruder=False)
    world = history.world
    traffic = Traffic(history, _skipped=_skipped(world, dice.fork("quiet"), setting.routine))
    _start_helpers(world, dice.fork("helpers"), setting.disguise)
    bookings = Bookings(world)
    _run_errands(world, dice.fork("errands"), bookings, setting.errands)
    for number, intruder in enumerate(_callers(dice.fork("callers"), setting, has_intruder)):
        own = dice.fork(f"visit {number}")
        if visit := _visit(world, own, bookings, _ways_in(setting, intruder), intruder):
            traffic.visits.append(visit)
            if intruder is None:
                _clear(world, own, visit)
            else:
                traffic.faults[visit] = _cover(world, own, visit, setting)
    for number in range(setting.projects):
        own = dice.fork(f"project {number}")
        if visit := _visit(world, own, bookings, {"desk": 1}, None):
            traffic.visits.append(visit)
            _clear(world, own, visit)
    _update_agents(world, dice.fork("agents"))
    _use_clients(world, dice.fork("clients"))
    _keep_time(world, dice.fork("clocks"))
    for name, domain, purpose in table(FACTS)["services"]:
        world.software[name] = Software(name, None, domain, ["any"], purpose)
    return traffic


def _skipped(world: World, dice: Dice, share: float) -> set[Deed]:
    """Routine deeds that are left undone. People still come to work, or dial in."""
    arrivals = {world.provenance[desk.logon] for desks in world.desks.values() for desk in desks}
    deeds = dict.fromkeys(world.provenance.values())
    rarer = table(FACTS)["rarer"]
    # Where there is no shared desktop, nobody knocks at another server instead.
    astray = {d for e, d in world.provenance.items() if type(e) is Logon and e.failure == "rights"}
    astray |= {deed for event, deed in world.provenance.items() if is_impostor(event)}
    undone = {each for each in deeds if not dice.chance(share * rarer.get(each.story, 1))}
    return (undone | astray) - arrivals


def _callers(dice: Dice, setting: Visitors, has_intruder: bool) -> list[int | None]:
    """Who comes from outside. All wait in one line, so that none gets the better times."""
    intruders = range(1 + dice.chance(setting.second_intruder))
    visits = [each for each in intruders for _ in range(1 + dice.chance(setting.returns))]
    hostile = [each if has_intruder else None for each in visits]
    return dice.shuffled([*hostile, *[None] * setting.guests])


def _ways_in(setting: Visitors, intruder: int | None) -> dict[Way, float]:
    disguise = setting.disguise * (0.4 if intruder is None else 1)
    open_ways: dict[Way, float] = {way: share * (1 - disguise) for way, share in _WAYS_IN.items()}
    return open_ways | {"home": 0.45 * disguise, "service": 0.55 * disguise}


def _visit(
    world: World, dice: Dice, bookings: Bookings, ways: dict[Way, float], intruder: int | None
) -> Visit | None:
    def one_try(way: Way) -> Visit | None:
        visit = pay_visit(world, dice, way, intruder)
        if visit is None or not needs_permit(world, visit):
            return None
        should_pose = way == "home" and intruder is not None
        return visit if any(map(is_impostor, visit.events)) == should_pose else None

    for _ in range(_WAYS_TRIED):
        way = dice.weighted(ways)
        for _ in range(_TIMES_TRIED):
            if visit := bookings.book(partial(one_try, way), is_outside=way != "desk"):
                return visit
    return None


def _clear(world: World, dice: Dice, visit: Visit) -> None:
    """Work from one's own desk or computer needs no ticket, though some has one."""
    is_ticketed = dice.chance(0.3) if visit.way == "desk" else visit.way != "home"
    clearance = permit(world, dice, visit) if is_ticketed else visit.account
    for deed in visit.deeds:
        deed.clearance = clearance


def _cover(world: World, dice: Dice, visit: Visit, setting: Visitors) -> str:
    """Give an intruder's visit what cover it has, and say why that does not vouch for it."""
    if visit.way == "home":
        return "it gave a registered computer's name, whose owner was then at work in the office"
    if visit.way != "service" and dice.chance(setting.cover):
        return misleading_permit(world, dice, visit, setting.disguise)
    return "it has none"


def _run_errands(world: World, dice: Dice, bookings: Bookings, count: int) -> None:
    def errand(technique: Technique) -> bool:
        before = len(world.provenance)
        spot = run_errand(world, dice, technique)
        return spot is not None and not any(map(is_impostor, events_since(world, before)))

    for _ in range(count):
        technique = techniques()[dice.weighted(table(FACTS)["errands"])]
        bookings.book(partial(errand, technique), is_outside="outside" in technique.where)


def _start_helpers(world: World, dice: Dice, share: float) -> None:
    """Honest programs that keep calling a well-known service, as chat and calendar add-ins do."""
    for person in world.org.people:
        if world.desks[person] and dice.chance(share * (0.9 if person.team in IT else 0.25)):
            desk, deed = dice.pick(world.desks[person]), Deed("an add-in calls its service")
            session = Session.at_desk(world, dice, deed, desk, dice.uniform(desk.start, desk.end))
            script, site = table("data/life.toml")["agents"]["script"], table(FACTS)["channels"]
            world.agents.append(attempt(session, script, site=dice.pick(list(site))).session)


def _update_agents(world: World, dice: Dice) -> None:
    """Honest programs also call their makers out of turn, in bursts."""
    calls = {
        event.process: (event.server_name, deed)
        for event, deed in reversed(world.provenance.items())
        if isinstance(event, Connection) and event.server_name and event.received <= 7000
    }
    for agent in world.agents:
        for begins, ends, process in agent.runs or ():
            if process in calls and dice.chance(0.5 * world.setting.likeness):
                channel, deed = calls[process]
                session = agent.resumed(dice, deed, dice.uniform(begins, ends))
                for _ in range(dice.integer(1, 5)):
                    exchange(session, channel)
                    session.at += dice.skewed(6, 900)


def _use_clients(world: World, dice: Dice) -> None:
    """Most staff use the approved clients of the well-known services."""
    for channel, facts in table(FACTS)["channels"].items():
        listing = Software(facts["name"], None, channel, ["any"], facts["purpose"])
        world.software[listing.name] = listing
        for desk in (desk for desks in world.desks.values() for desk in desks):
            if dice.chance(0.15 + 0.45 * world.setting.likeness):
                deed = Deed("chat and mail", clearance=listing)
                at = dice.uniform(desk.start, desk.end)
                chat(Session.at_desk(world, dice, deed, desk, at), channel)


def _keep_time(world: World, dice: Dice) -> None:
    """Linux servers set their clocks by a domain controller."""
    controller = world.org.roles["dc"][0]
    for machine in world.org.machines.values():
        if machine.os == "linux":
            deed = Deed("a server sets its clock", clearance=machine)
            at, daemon = world.start + dice.uniform(0, 4 * HOUR), world.daemon(machine, "systemd")
            session = Session.of_daemon(world, dice, deed, at, daemon)
            while session.at < world.end:
                network.reach(session, controller, 123, "48-48", "48-48")
                session.at += 2**14
