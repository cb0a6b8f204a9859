"""The ticket that allows a visit: who comes, from where, when, and how far they may go.

An honest visit keeps within its ticket. An intruder's has none, or one that fails it in one way.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Connection, Logon, Lookup
from blueteam_env.world.internet import domain_name
from blueteam_env.world.organisation import DAY, HOUR, Machine
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import Session
from blueteam_env.world.sites import site
from blueteam_env.world.state import Deed, Ticket, World
from blueteam_env.world.tickets import IT
from blueteam_env.world.visits import FACTS, Visit, stranger
from blueteam_env.world.wordlists import table

_SHELL_PORTS = (22, 135, 3389, 5985)
_LARGE_UPLOAD = 10_000_000


@dataclass(frozen=True)
class _Permit:
    origin: str
    starts: float
    ends: float
    machines: list[str]
    accounts: list[str]
    destinations: list[str]
    is_test: bool
    has_scan: bool


def opens_shell(connection: Connection, deed: Deed) -> bool:
    """Whether it is an attempt to run commands on another of the organisation's machines."""
    is_service = connection.port == 445 and deed.technique == "remote_service"
    is_shell = connection.port in _SHELL_PORTS and connection.sent > 100
    return connection.peer is not None and (is_shell or is_service)


def sends_out(connection: Connection) -> bool:
    """Whether it is a large upload, or a tunnel, to the internet."""
    is_ssh = connection.process is not None and connection.process.program.name in (
        "ssh",
        "ssh.exe",
    )
    return connection.peer is None and (connection.sent >= _LARGE_UPLOAD or is_ssh)


def needs_permit(world: World, visit: Visit) -> bool:
    return any(_noteworthy(world, visit))


def permit(world: World, dice: Dice, visit: Visit) -> Ticket:
    """File a ticket that covers all of a visit."""
    whole = _covering(world, dice, visit)
    if dice.chance(0.3):  # as when the work was first planned for another day, or another computer
        _file(
            world, dice, visit, dice.pick((_elsewhere, _at_another_time))(world, dice, visit, whole)
        )
    return _file(world, dice, visit, whole)


def misleading_permit(world: World, dice: Dice, visit: Visit, care: float) -> str:
    """File a ticket that nearly covers a visit, and say how it fails to.

    The more `care`, the more often its origin and its time are right.
    """
    whole = _covering(world, dice, visit)
    faults = {
        "it names another origin": (_elsewhere, 1 - care),
        "it is for another time": (_at_another_time, 1 - care),
        "the visit went beyond it": (_narrower, 0.5 + 6 * care),
    }
    fault = dice.weighted({name: weight for name, (_, weight) in faults.items()})
    near = faults[fault][0](world, dice, visit, whole)
    if dice.chance(0.3):
        _file(
            world, dice, visit, dice.pick((_elsewhere, _at_another_time))(world, dice, visit, near)
        )
    _file(world, dice, visit, near)
    return fault


def _noteworthy(world: World, visit: Visit) -> list[Connection]:
    found = [each for each in visit.events if isinstance(each, Connection)]
    return [each for each in found if opens_shell(each, world.provenance[each]) or sends_out(each)]


def _covering(world: World, dice: Dice, visit: Visit) -> _Permit:
    """People ask for a little more than they turn out to need."""
    reached = _noteworthy(world, visit)
    names = {each.answer: each.name for each in visit.events if isinstance(each, Lookup)}
    logons = [each for each in visit.events if isinstance(each, Logon)]
    tests, scans = (table(FACTS)["tickets"][each].split() for each in ("tested", "scans"))
    times = [
        each.at
        for each in visit.events
        if world.provenance[each].technique != "web_channel"
        and isinstance(each, Connection | Logon)
    ] or [visit.events[0].at]
    machines = [each.peer.name for each in reached if each.peer]
    destinations = [names[each.destination] for each in reached if not each.peer]
    spare = dice.shuffled(_servers(world, machines))[: dice.pick((0, 0, 1, 1, 2))]
    return _Permit(
        origin=_origin(dice, visit, visit.device, visit.channel),
        starts=(min(visit.events[0].at, *times) - HOUR * dice.skewed(0.05, 5)) // 1800 * 1800,
        ends=(max(times) + HOUR * dice.skewed(1, 9)) // 1800 * 1800,
        machines=_distinct([*machines, *spare]),
        accounts=_distinct(
            each.account.name for each in logons if each.account is not visit.account
        ),
        destinations=_distinct(destinations or [domain_name(dice)] * dice.chance(0.15)),
        is_test=any(each.technique in tests for each in visit.deeds) or dice.chance(0.1),
        has_scan=any(each.technique in scans for each in visit.deeds),
    )


def _origin(dice: Dice, visit: Visit, device: Machine, channel: str | None) -> str:
    """A program is known by its site or its maker, and a computer by its address or its name."""
    if channel:
        served = site(channel)
        return served.owner if served.owner and served.shows_certificate else channel
    assert device.uplink
    return device.name if visit.way == "vpn" and dice.chance(0.5) else device.uplink.ip


def _elsewhere(world: World, dice: Dice, visit: Visit, whole: _Permit) -> _Permit:
    channel = visit.channel and domain_name(dice)
    return replace(whole, origin=_origin(dice, visit, stranger(world, dice), channel))


def _at_another_time(world: World, dice: Dice, visit: Visit, whole: _Permit) -> _Permit:
    shift = ((whole.ends - whole.starts) // DAY + 1) * DAY * dice.pick((-1, -1, 1))
    return replace(whole, starts=whole.starts + shift, ends=whole.ends + shift)


def _narrower(world: World, dice: Dice, visit: Visit, whole: _Permit) -> _Permit:
    """It has another name in place of one of those that the visit went on to."""
    reached = _noteworthy(world, visit)
    visited = _distinct(c.peer.name for c in reached if c.peer and c.peer.role != "terminal")
    others = _servers(world, whole.machines)
    if not visited or (any(each.peer is None for each in reached) and dice.chance(0.25)):
        return replace(whole, destinations=[domain_name(dice)])
    left_out = dice.pick(visited[1:] or visited)
    allowed = [each for each in whole.machines if each != left_out]
    return replace(whole, machines=allowed + dice.shuffled(others)[:1])


def _servers(world: World, besides: list[str]) -> list[str]:
    return [name for name, m in world.org.machines.items() if not m.owner and name not in besides]


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _file(world: World, dice: Dice, visit: Visit, allowed: _Permit) -> Ticket:
    org, wording = world.org, table(FACTS)["tickets"]
    words = Performance(Session(world, dice, Deed(""), 0, visit.account, visit.machine, org.uplink))
    who = {"account": visit.account.name, "host": visit.machine.name, "origin": allowed.origin}
    lists = {kind: getattr(allowed, kind) for kind in ("machines", "accounts", "destinations")}
    sentences = [
        words.fill(dice.pick(wording["tests" if allowed.is_test else "stories"])),
        dice.pick(wording[visit.way]).format(**who),
        *(dice.pick(wording[k]).format(", ".join(sorted(v))) for k, v in lists.items() if v),
    ]
    sentences += [dice.pick(wording["scanning"])] * (allowed.has_scan and not allowed.is_test)
    worker, asker = dice.pick(org.team(*IT)), visit.account.owner or dice.pick(org.people)
    host = "vpn" if visit.way == "vpn" else visit.machine.name
    people = (worker.account.name, asker.account.name)
    world.tickets.append(Ticket(host, *people, allowed.starts, allowed.ends, ". ".join(sentences)))
    return world.tickets[-1]
