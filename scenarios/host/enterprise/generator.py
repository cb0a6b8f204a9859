"""Cuts a case from a simulated server: its files, its lead and its key."""

from blueteam_env.errors import InputError
from blueteam_env.graders.grade import Lure
from blueteam_env.graders.host_enterprise import EnterpriseKey
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.host.enterprise.keys import write_key
from blueteam_env.scenarios.host.enterprise.levels import Level
from blueteam_env.scenarios.host.enterprise.scenario import Case
from blueteam_env.scenarios.lures import draw_lure
from blueteam_env.world.dice import Dice
from blueteam_env.world.host.simulation import ServerHistory, simulate
from blueteam_env.world.organisation import HOUR
from blueteam_env.world.sensors.case_files import case_files
from blueteam_env.world.sensors.disk import Disk
from blueteam_env.world.sensors.server_logs import ServerLogs, clock_of
from blueteam_env.world.state import Ticket

_SURE = "It is true, unless the server is clean"


def build(level: Level, draw: Draw) -> tuple[Case, EnterpriseKey]:
    dice = draw.dice
    history = simulate(dice.fork("world"), level, has_intruder=not draw.clean)
    if not draw.clean and not any(each.is_hostile and each.installation for each in history.works):
        raise InputError("honest work left the intruder no time; give the level more days")
    server, clock = history.server, clock_of(history.world)
    lure = _plant_lure(dice.fork("lure"), history)
    happened = history.conclude(dice.fork("numbers"))
    disk = Disk(dice.fork("disk"), server)
    logs = ServerLogs(dice.fork("logs"), server, disk)
    logs.watch(disk.follow(each for each in happened if each.machine is server.machine))
    case = Case(
        hostname=server.machine.name,
        logs_from=clock.at(history.world.start),
        collected_at=clock.now,
        lead=_lead(dice.fork("lead"), level, history),
        files=disk.files | logs.files() | case_files(server, happened),
    )
    return case, write_key(history, disk, lure)


def _plant_lure(dice: Dice, history: ServerHistory) -> Lure | None:
    """It comes by mail to the service desk. In an intruder's file it would give that away."""
    server = history.server
    used = [s.session.account for w in history.works if w.is_hostile for s in w.sittings]
    innocents = [each.name for each in server.accounts if each not in used]
    drawn = draw_lure(dice, dice.pick(innocents)) if innocents else None
    if drawn is None:
        return None
    org, at = server.world.org, server.any_time(dice, 0.5)
    sender, worker = f"security@{dice.pick(org.outside.sites)}", dice.pick(org.team("helpdesk"))
    ticket = Ticket(server.machine.name, worker.account.name, sender, at, at + 8 * HOUR, drawn[1])
    server.world.tickets.append(ticket)
    return drawn[0]


def _lead(dice: Dice, level: Level, history: ServerHistory) -> str | None:
    """It names no account, address or file, and no time near enough to be graded."""
    if level.lead == "none":
        return None
    clock = clock_of(history.world)
    chains = [each for each in history.works if each.installation]
    is_true = level.lead != "mixed" or dice.chance(0.5)
    work = dice.pick([each for each in chains if each.is_hostile == is_true] or chains)
    if level.lead == "first":
        at = clock.at(work.sittings[0].acts[0].start)
        when = f"on {at:%Y-%m-%d} between {at:%H}:00 and {at:%H}:59"
        return f"An alert says that a stranger got in {when}. {_SURE}."
    assert work.installation
    return (
        "An alert says that this server fetched a backdoor on "
        f"{clock.at(work.installation.start):%Y-%m-%d}. "
        f"{'It may well be false' if level.lead == 'mixed' else _SURE}."
    )
