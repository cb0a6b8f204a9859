"""Ordinary life: what people, their programs, the servers and the public do all day."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from blueteam_env.world.actions import remote
from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Logon
from blueteam_env.world.founding import outside_device
from blueteam_env.world.organisation import DAY, HOUR, WEB_USER, Account, Machine, Person
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import RefusedError, Session
from blueteam_env.world.state import Deed, Software, World
from blueteam_env.world.wordlists import table

_LIFE = "data/life.toml"
# The records that one machine gives rise to in a working day: whatever the rates, and at those in
# the data file.
_FIXED_RECORDS, _RECORDS_AT_FULL_RATE = 36, 148


def live(world: World, dice: Dice) -> None:
    setting = world.setting
    wanted = setting.events / (setting.machines * len(world.workdays))
    tempo = max(0.05, (wanted - _FIXED_RECORDS) / _RECORDS_AT_FULL_RATE)
    _install_agents(world, dice.fork("agents"))
    for person in world.org.people:
        _work(world, dice.fork(person.account.name), person, tempo * person.zeal)
    for machine in world.org.machines.values():
        _keep_up(world, dice.fork(machine.name), machine, tempo)
    _be_visited(world, dice.fork("public"), tempo * setting.machines)


def as_job(
    world: World, dice: Dice, deed: Deed, at: float, machine: Machine, account: Account | None
) -> Session:
    """A session that the machine's scheduler starts, under a service account or its own."""
    daemon = world.daemon(machine, "cron" if machine.os == "linux" else "scheduler")
    session = Session.of_daemon(world, dice, deed, at, daemon)
    session.account = account or session.account
    if account or machine.os == "linux":
        remote.settle(
            session, session.record(Logon(session.tick(), machine, session.account, "batch"))
        )
        world.visits.append(session)
    return session


def attempt(session: Session, script: str, **given: str) -> Performance:
    """Play a script as far as it goes."""
    performance = Performance(session, **given)
    with suppress(RefusedError):
        performance.play(script)
    return performance


def _arrivals(dice: Dice, start: float, end: float, expected: float) -> Iterator[float]:
    at = start + dice.gap((end - start) / expected)
    while at < end:
        yield at
        at += dice.gap((end - start) / expected)


def _work(world: World, dice: Dice, person: Person, tempo: float) -> None:
    for routine in table(_LIFE)["people"]:
        if person.team not in routine.get("teams", person.team).split():
            continue
        # Nobody does everything, and each has their own way of doing what they do.
        if not dice.chance(routine.get("share", 1)):
            continue
        ways = [*routine["ways"], *[dice.pick(routine["ways"])] * 2]
        rate = routine["daily"] * (1 if routine.get("steady") else tempo)
        for desk in world.desks[person]:
            hours = (desk.end - desk.start) / HOUR
            for at in _arrivals(dice, desk.start, desk.end - 600, rate * hours / 9):
                deed = Deed(routine["story"], clearance=person.account)
                session = Session.at_desk(world, dice, deed, desk, at)
                if "device" in routine:
                    session = _away_from_desk(session, person, routine["device"])
                attempt(session, dice.pick(ways))


def _away_from_desk(s: Session, person: Person, kind: str) -> Session:
    """On a phone or a tablet at any waking hour of that day, or on a computer in the evening."""
    dice, outside, shift = s.dice, s.world.org.outside, person.shift_at(s.at)
    assert shift and person.computer.uplink and person.phone.uplink
    is_carried = kind in ("phone", "tablet")
    hour = dice.uniform(6.5 if is_carried else 19.5, 22.5)
    at = s.world.moment(int((s.at - s.world.start) // DAY), hour)
    device, uplink = person.phone if kind == "phone" else person.computer, person.computer.uplink
    if kind == "borrowed":
        uplink = outside.uplink(
            dice, dice.pick(("home", "home", "business", "mobile")), shift.uplink.country
        )
        device = outside_device(dice, uplink)
    elif shift.place == "travel":
        uplink = outside.uplink(dice, "mobile", shift.uplink.country)
    elif is_carried and person.shift_at(at) and shift.place == "office":
        uplink = outside.neighbour(dice, person.phone.uplink)
    elif kind == "computer" and s.account.number % 5 == 0:  # a commercial VPN is always on
        uplink = outside.uplink(dice, "hosting", dice.pick((shift.uplink.country, None)))
    session = Session.outside(s.world, dice, s.deed, at, s.account, device)
    session.uplink = uplink
    return session


def _keep_up(world: World, dice: Dice, machine: Machine, tempo: float) -> None:
    spans = [(world.moment(d, 0), world.moment(d + 1, 0)) for d in range(world.setting.days)]
    if machine.owner and machine.is_laptop:
        spans = [(desk.start, desk.end) for desk in world.desks[machine.owner]]
    for routine in table(_LIFE)["machines"]:
        account = world.org.services.get(routine.get("service"))
        roles = routine.get("on", "").split()
        if not (
            account.home is machine
            if account and not roles
            else {machine.role, machine.os} & {*roles}
        ):
            continue
        for at in _schedule(dice, routine, spans, tempo):
            deed = Deed(routine["story"], clearance=account or machine)
            if "daemon" in routine:
                daemon = world.daemon(machine, routine["daemon"])
                session = Session.of_daemon(world, dice, deed, at, daemon)
            else:
                session = as_job(world, dice, deed, at, machine, account)
            attempt(session, dice.pick(routine["ways"]))


def _schedule(
    dice: Dice, routine: dict[str, Any], spans: list[tuple[float, float]], tempo: float
) -> Iterator[float]:
    minute = 60 * dice.integer(0, 59)
    for start, end in spans:
        if "hours" in routine:
            yield from (start + hour * HOUR + minute + dice.random() for hour in routine["hours"])
        else:
            yield from _arrivals(dice, start, end, routine["daily"] * tempo)


def _be_visited(world: World, dice: Dice, scale: float) -> None:
    """Customers, crawlers, and the failed attacks that every address on the internet gets."""
    for routine in table(_LIFE)["public"]:
        for at in _arrivals(
            dice, world.start, world.end - HOUR, routine["daily"] * scale * world.setting.days
        ):
            country = world.org.uplink.country if dice.chance(routine.get("local", 0)) else None
            uplink = world.org.outside.uplink(dice, dice.pick(routine["from"].split()), country)
            device = outside_device(
                dice, uplink, dice.pick(("windows", "windows", "ios", "android"))
            )
            deed = Deed(routine["story"], clearance=world.org.roles["web"][0])
            session = Session.outside(world, dice, deed, at, WEB_USER, device)
            if "agents" in routine:
                device.user_agent = dice.pick(routine["agents"])
            attempt(session, dice.pick(routine["ways"]))


def _install_agents(world: World, dice: Dice) -> None:
    """Programs that were there before the logs begin, and call their makers. Many are rare."""
    org, facts = world.org, table(_LIFE)["agents"]
    for name, path, domain, purpose in facts["standard"]:
        world.software[name] = Software(name, path or None, domain or None, ["any"], purpose)
    machines = [each for each in org.machines.values() if each.os == "windows"]
    for _ in range(2 + len(machines) // 5):
        hosts = dice.sample(machines, int(dice.skewed(1, 4)))
        sample = Session.of_daemon(world, dice, Deed(""), 0, world.daemon(hosts[0], "services"))
        blanks = Performance(sample)
        name, site, path, _ = map(
            blanks.fill, ("{product}", "{site}", "*\\{maker}\\{product}.exe", "{minutes}")
        )
        listing = Software(
            name, path, site, [each.name for each in hosts], dice.pick(facts["purposes"])
        )
        is_listed = dice.chance(0.55)
        for host in hosts:
            deed = Deed(f"{name} calls its maker", clearance=listing if is_listed else host)
            if session := _at_start_up(world, dice, deed, host):
                world.agents.append(attempt(session, facts["script"], **blanks.blanks).session)
        if is_listed:
            world.software[name] = listing


def work_agents(world: World, dice: Dice) -> None:
    """Honest programs that keep running do a few things of their own, now and then."""
    agents = {id(each.runs): each for each in world.agents if each.runs and each.place == "windows"}
    for agent in agents.values():
        assert agent.runs
        habits = dice.sample(table(_LIFE)["agents"]["habits"], dice.pick((0, 1, 2, 3, 5)))
        for begins, ends, _ in agent.runs if habits else ():
            rate = 1.2 * world.setting.likeness * max(1, (ends - begins) / DAY) + 0.05
            for at in _arrivals(dice, begins, ends, rate):
                deed = Deed("an installed program's own upkeep", clearance=agent.deed.clearance)
                session = agent.resumed(dice, deed, at)
                session.pause = dice.pick((1, 20))
                attempt(session, dice.pick(habits))


def _at_start_up(world: World, dice: Dice, deed: Deed, host: Machine) -> Session | None:
    if host.owner is None:
        return Session.of_daemon(
            world,
            dice,
            deed,
            world.start + dice.uniform(60, 5 * HOUR),
            world.daemon(host, "services"),
        )
    desk = world.desk_from(host.owner, world.start)
    return Session.at_desk(world, dice, deed, desk, desk.start) if desk else None
