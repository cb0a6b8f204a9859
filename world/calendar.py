"""Who works when and where, and how each day at a desk begins and ends."""

from blueteam_env.world import events
from blueteam_env.world.actions import online, remote
from blueteam_env.world.actions.programs import launch
from blueteam_env.world.dice import Dice
from blueteam_env.world.organisation import HOUR, Machine, Person, Place, Shift
from blueteam_env.world.session import Session
from blueteam_env.world.state import Deed, Desk, World

_ABSENT, _TRAVELLING, _JOINING, _LEAVING = 0.07, 0.07, 0.02, 0.04
_FEWEST_TO_SPARE_ONE = 3  # people in a team


def plan_days(world: World, dice: Dice) -> None:
    """Give everyone their shifts, and seat them."""
    people = world.org.people
    leavers = dice.sample(people, max(1, round(_LEAVING * len(people))))
    addresses = _office_addresses(world, dice)
    for person in people:
        own = dice.fork(person.account.name)
        person.is_leaving = person in leavers
        _plan_shifts(world, own, person)
        person.workstation.leases.append((0, addresses[0][person.workstation]))
        for shift in person.shifts:
            day = int((shift.start - world.start) // (24 * HOUR))
            _seat(world, own, person, shift, addresses[day][person.workstation])


def _office_addresses(world: World, dice: Dice) -> list[dict[Machine, str]]:
    """Each workstation's address in the office, by day. One that has an address keeps it."""
    stations = world.org.roles["workstation"]
    pool = [f"{world.org.network}.{30 + n // 230}.{20 + n % 230}" for n in range(2 * len(stations))]
    fixed = {each: each.address(0) for each in stations if each.leases}
    days = [dict(zip(stations, dice.shuffled(pool), strict=False)) | fixed]
    laptops = [each for each in stations if each.is_laptop and world.setting.churn]
    for _ in range(world.setting.days):
        swapped = dice.shuffled(days[0][each] for each in laptops)
        days.append(days[0] | dict(zip(laptops, swapped, strict=True)))
    return days


def _plan_shifts(world: World, dice: Dice, person: Person) -> None:
    org, workdays = world.org, world.workdays
    arrives, at_home = org.opens + dice.uniform(-1.2, 1.2), dice.pick((0, 0, 0.2, 0.4, 0.9))
    first = dice.pick(workdays)
    stretch = range(first, first + dice.integer(1, 4))
    dates = f"{world.date(first):%Y-%m-%d} to {world.date(stretch[-1]):%Y-%m-%d}"
    away, trip, fate = range(0), None, dice.random()
    if len(org.team(person.team)) >= _FEWEST_TO_SPARE_ONE and not person.is_leaving:
        if fate < _ABSENT:
            away = stretch
            person.notes.append(f"On leave {dates}")
        elif fate < _ABSENT + _JOINING:
            away = range(first)
            person.notes.append(f"Starts {world.date(first):%Y-%m-%d}")
    if fate > 1 - _TRAVELLING and person.workstation.is_laptop:
        trip = org.outside.uplink(dice, "business")
        person.notes.append(f"Travelling ({trip.country}) {dates}")
    if person.is_leaving:
        last_day = world.date(world.setting.days + dice.integer(1, 20))
        person.notes.append(f"Leaves {last_day:%Y-%m-%d}")
    for day in range(world.setting.days):
        is_workday = day in workdays
        if day in away or not (is_workday or dice.chance(0.06)):
            continue
        start = world.moment(day, arrives + dice.uniform(-0.4, 0.4) + 2 * (not is_workday))
        hours = dice.uniform(7.5, 10.5) if is_workday else dice.uniform(1, 3)
        place: Place = "home" if dice.chance(at_home) or not is_workday else "office"
        uplink = person.computer.uplink if place == "home" else org.uplink
        assert uplink
        if trip and day in stretch:
            place, uplink = "travel", trip
        person.shifts.append(Shift(start, start + hours * HOUR, place, uplink))
    # Remote Desktop from home starts a session of its own.
    is_remote = any(shift.place != "office" for shift in person.shifts)
    person.logs_off |= is_remote and not person.workstation.is_laptop


def _seat(world: World, dice: Dice, person: Person, shift: Shift, address: str) -> None:
    station, account, desks = person.workstation, person.account, world.desks[person]
    deed = Deed("the start of a working day", clearance=account)
    s = Session(world, dice, deed, shift.start, account, station, shift.uplink, pause=8)
    if shift.place != "office" and not station.is_laptop:
        s.record(events.Lease(s.at - 900, station, address, is_new=False))
        home = Session.outside(world, dice, deed, shift.start, account, person.computer)
        s = remote.remote_desktop(_dial_in(home, person, shift), station.name, account.name)
        remote_visit, s = s, s.copy()
        remote_visit.at = shift.end
    else:
        if shift.place == "office":
            s.record(events.Lease(s.at - 20, station, address, station.address(s.at) != address))
            station.leases.append((s.at - 20, address))
        else:
            tunnel = _dial_in(s, person, shift)
            station.leases.append((shift.start - 20, tunnel.address))
        _log_on_at_console(s, person, shift)
    assert s.logon and s.shell
    s.process = launch(s, "outlook.exe", s.shell)
    if dice.chance(person.clumsiness / 2):
        online.sign_in_refused(s, account.name, "Office 365")
    method = dice.pick(("Previously satisfied", "Previously satisfied", "Mobile app notification"))
    signed = online.sign_in(s, account.name, "Office 365", method)
    assert signed.sign_in
    desks.append(Desk(signed.at + 5, shift.end, s.logon, s.shell, signed.sign_in))


def _dial_in(s: Session, person: Person, shift: Shift) -> Session:
    if s.dice.chance(person.clumsiness):
        remote.vpn_refused(s, person.account.name)
    tunnel = remote.vpn(s, person.account.name)
    s.at, working = tunnel.at, tunnel.copy()
    tunnel.at = shift.end
    return working


def _log_on_at_console(s: Session, person: Person, shift: Shift) -> None:
    desks = s.world.desks[person]
    kind = "console" if person.logs_off or not desks else "unlock"
    for _ in range(4):
        if not s.dice.chance(person.clumsiness):
            break
        remote.check(s, s.account, "tgt", has_failed=True)
        s.record(events.Logon(s.think(), s.machine, s.account, kind, failure="password"))
    s.think()
    remote.check(s, s.account, "tgt")
    logon = s.record(events.Logon(s.tick(), s.machine, s.account, kind))
    if kind == "unlock":
        s.logon, s.shell = desks[-1].logon, desks[-1].explorer
        return
    remote.settle(s, logon)
    remote.open_desktop(s)
    if person.logs_off:
        s.record(events.Logoff(shift.end + HOUR * s.dice.uniform(0.3, 0.5), s.machine, logon))
