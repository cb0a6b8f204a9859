"""Lives a world for weeks, as far as one of its servers takes part."""

from dataclasses import dataclass

from blueteam_env.world.calendar import plan_days
from blueteam_env.world.dice import Dice
from blueteam_env.world.founding import found
from blueteam_env.world.host import routes, upkeep
from blueteam_env.world.host.server import Server
from blueteam_env.world.host.setting import ServerSetting
from blueteam_env.world.host.work import Work, plan_series
from blueteam_env.world.session import Session
from blueteam_env.world.simulation import History
from blueteam_env.world.state import Deed, World
from blueteam_env.world.tickets import file_ticket, vague_summary

_ERRANDS = {"configured": 4, "surveyed": 2, "exfiltrated": 2, "door": 1, "lasting": 1}
_TICKETS_A_DAY = 0.04  # for each member of staff


@dataclass(frozen=True)
class ServerHistory(History):
    """`works` are the intrusion, if there is one, the projects and the errands."""

    server: Server
    works: list[Work]


def simulate(dice: Dice, setting: ServerSetting, *, has_intruder: bool = True) -> ServerHistory:
    whole = setting.of_world()
    world = World(dice.fork("dates"), whole, found(dice.fork("organisation"), whole))
    plan_days(world, dice.fork("calendar"))
    server = Server(world, dice.fork("server"), setting)
    upkeep.deploy(server, dice.fork("deployments"))
    # In a clean world, one more project takes the intruder's place.
    hostile = dice.fork("intruder").integer(0, setting.projects) if has_intruder else None
    works = [
        _series(server, dice.fork(f"series {number}"), is_hostile=number == hostile)
        for number in range(setting.projects + 1)
    ]
    for number in range(setting.errands):
        own = dice.fork(f"errand {number}")
        works.append(Work(server, own))
        works[-1].pursue([[own.weighted(_ERRANDS)]], server.any_time(own))
    fresh = [(work, each) for work in works for each in work.sittings if each.door is None]
    for work, sitting in fresh:
        if not sitting.origin.is_own and work.dice.chance(0.7 * setting.stealth * setting.likeness):
            work.come_earlier(sitting)
    upkeep.upgrade(server, dice.fork("upgrades"))
    upkeep.run_jobs(server, dice.fork("jobs"))
    upkeep.look_in(server, dice.fork("looks"))
    upkeep.be_visited(server, dice.fork("public"))
    _file_idle_tickets(server, dice.fork("tickets"), [each.session.at for _, each in fresh])
    return ServerHistory(world, [], server, [each for each in works if each.sittings])


def _series(server: Server, dice: Dice, *, is_hostile: bool) -> Work:
    setting, work = server.setting, Work(server, dice, is_hostile=is_hostile)
    plan = plan_series(dice, setting.sittings, setting.breaks)
    work.pursue(plan, server.any_time(dice, 0.1, 0.65))
    return work


def _file_idle_tickets(server: Server, dice: Dice, arrivals: list[float]) -> None:
    """For work that was put off, some of it due just as another came; and for other staff."""
    world, host, setting = server.world, server.machine.name, server.setting
    times = [at for at in arrivals if dice.chance(0.2 * setting.stealth)]
    times += [server.any_time(dice) for _ in range(2 + len(arrivals) // 5)]
    due = [(at, dice.pick(server.engineers)) for at in times]
    for _ in range(round(_TICKETS_A_DAY * len(world.org.people) * len(world.workdays))):
        due.append((server.any_time(dice), dice.pick(world.org.people)))
    for at, person in due:
        s = Session(world, dice, Deed(""), at, person.account, server.machine, world.org.uplink)
        if dice.chance(0.6 * setting.likeness):
            origin = routes.strange_origin(server, dice, person, at, {"vpn": 5, "internet": 1})
            routes.vouch(s, origin, host, at, vague_summary(s))
        else:
            file_ticket(s, person, host, at, vague_summary(s))
