"""Lives a world from its founding to the end of its logs."""

from collections import defaultdict
from dataclasses import dataclass, replace
from operator import attrgetter

from blueteam_env.world import events
from blueteam_env.world.calendar import plan_days
from blueteam_env.world.casting import Spot
from blueteam_env.world.dice import Dice
from blueteam_env.world.errands import run_errand
from blueteam_env.world.founding import found
from blueteam_env.world.intruder import Breed, Intrusion, intrude
from blueteam_env.world.life import live, work_agents
from blueteam_env.world.organisation import Machine
from blueteam_env.world.projects import run_project
from blueteam_env.world.setting import Setting
from blueteam_env.world.state import World
from blueteam_env.world.techniques import Technique, techniques
from blueteam_env.world.tickets import file_idle_tickets


@dataclass(frozen=True)
class History:
    """A world that has been lived, and is still open to a last deed or two until `conclude`."""

    world: World
    intrusions: list[Intrusion]

    def conclude(self, dice: Dice) -> list[events.Event]:
        """Close what is open, and give every event in order of time, with its numbers."""
        world = self.world
        _close_visits(world, dice)
        happened = [each for each in world.provenance if world.start <= each.at < world.end]
        happened.sort(key=attrgetter("at"))
        _number(world, dice, happened)
        world.tickets.sort(key=attrgetter("starts", "host", "summary"))
        number = dice.integer(10_000, 80_000)
        for ticket in world.tickets:
            number += dice.integer(1, 9)
            ticket.number = f"TKT-{number}"
        return happened


def simulate(
    dice: Dice,
    setting: Setting,
    *,
    has_intruder: bool = True,
    breed: Breed | None = None,
    others: int = 0,
    world: World | None = None,
) -> History:
    """Args:
    breed: Makes the intruders, if they are not of the usual kind.
    others: Further unrelated intruders, each with all of the setting's steps and hops.
    world: One that is founded but not yet lived, in place of a new one.
    """
    world = world or World(dice.fork("dates"), setting, found(dice.fork("organisation"), setting))
    plan_days(world, dice.fork("calendar"))
    live(world, dice.fork("life"))
    _run_errands(world, dice.fork("errands"), setting.errands)
    for number in range(setting.projects):
        run_project(world, dice.fork(f"project {number}"))
    intrusions = _intrude(world, dice.fork("intruders"), breed) if has_intruder else []
    for number in range(len(intrusions), len(intrusions) + others):
        luck = dice.fork(f"intruder {number}")
        intrusions.append(intrude(world, luck, number, setting.steps, setting.hops, breed))
    steps = [step for intrusion in intrusions for step in intrusion.steps]
    twins = dice.fork("twins")
    for step in steps:
        usual = setting.twins / (3 if step.technique.twin.is_grave else 1)
        for _ in range(int(usual + twins.random())):
            near = step.spot if twins.chance(1 - 0.5 * setting.likeness) else None
            run_errand(world, twins, step.technique, near)
    if not steps:  # or a clean world would be known by its calm
        _run_errands(world, twins, round(setting.twins * setting.steps))
    work_agents(world, dice.fork("agents"))
    file_idle_tickets(world, dice.fork("tickets"))
    return History(world, intrusions)


def _intrude(world: World, dice: Dice, breed: Breed | None) -> list[Intrusion]:
    steps, hops = world.setting.steps, world.setting.hops
    if not dice.chance(world.setting.second_intruder):
        return [intrude(world, dice.fork("first"), 0, steps, hops, breed)]
    return [
        intrude(world, dice.fork("first"), 0, steps - steps * 2 // 5, hops - hops // 2, breed),
        intrude(world, dice.fork("second"), 1, steps * 2 // 5, max(0, hops // 2 - 1), breed),
    ]


def _run_errands(world: World, dice: Dice, count: int) -> None:
    """They come in clusters, as an intruder's steps and their twins do."""
    weights = {key: _commonness(each) for key, each in techniques().items()}
    last: Spot | None = None
    for _ in range(count):
        technique = techniques()[dice.weighted(weights)]
        last = run_errand(world, dice, technique, last if dice.chance(0.6) else None) or last


def _commonness(technique: Technique) -> float:
    """Everyday work needs no ticket, can be done online by anyone, or is logging on to a server."""
    if technique.reaches and technique.where[0] == "windows":
        return 12
    is_online = technique.where[0] in ("office", "outside")
    return (3.3 - 3 * technique.twin.ticketed) * (5 if is_online else 1)


def _close_visits(world: World, dice: Dice) -> None:
    """A session lasts until the last of those that were opened through it has ended."""
    for session in reversed(world.visits):
        logon, tunnel = session.logon, session.tunnel
        lingers = logon is None or logon.kind in ("desktop", "ssh")
        end = session.at + (dice.skewed(20, 900) if lingers else dice.skewed(1, 15))
        outer = session.via
        while outer:
            outer.at, outer = max(outer.at, end), outer.via
        if tunnel:
            closing = replace(tunnel, at=end, action="down", duration=end - tunnel.at)
            world.provenance[closing] = world.provenance[tunnel]
        elif logon:
            world.provenance[events.Logoff(end, logon.machine, logon)] = world.provenance[logon]
            if connection := logon.connection:
                connection.duration = end - connection.at
                rate = (
                    dice.skewed(4000, 40_000) if logon.kind == "desktop" else dice.skewed(20, 200)
                )
                connection.received += int(connection.duration * rate)
                connection.sent += int(connection.duration * rate / 12)


def _number(world: World, dice: Dice, happened: list[events.Event]) -> None:
    """Hand out process, session and port numbers in order of time, so that none tells who asked."""
    pids: defaultdict[Machine, int] = defaultdict(lambda: dice.integer(300, 2500))
    logons: defaultdict[Machine, int] = defaultdict(lambda: dice.integer(0x30000, 0x900000))
    ports: defaultdict[Machine, int] = defaultdict(lambda: dice.integer(0, 16383))
    random = dice.random
    for daemon in world.daemons.values():
        daemon.pid = 4 * dice.fork(f"{daemon.machine.name} {daemon.command}").integer(140, 299)
    for event in happened:
        machine, is_linux = event.machine, event.machine.os == "linux"
        if type(event) is events.Process:
            pids[machine] += 1 + int(random() * (40 if is_linux else 3))
            # Linux counts upwards. Windows takes free numbers, in no order that a reader can see.
            count = pids[machine]
            event.pid = 1200 + count if is_linux else 4 * (300 + count * 2731 % 7001)
        elif type(event) is events.Connection:
            ports[machine] += 1 + int(random() * 12)
            event.source_port = (32768 if is_linux else 49152) + ports[machine] % 16384
        elif type(event) is events.Logon and not event.failure:
            logons[machine] += 1 if is_linux else 0x40 + int(random() * 0x9000)
            event.number = logons[machine] % 60_000 if is_linux else logons[machine]
