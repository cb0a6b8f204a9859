"""How tickets are asked for, and how an intruder comes by one that names it.

A task switches this on by calling it, once the world has been simulated.
"""

import re
from collections.abc import Iterator, Sequence

from blueteam_env.world.actions import online
from blueteam_env.world.actor import Step
from blueteam_env.world.dice import Dice
from blueteam_env.world.footholds import Foothold
from blueteam_env.world.founding import outside_device
from blueteam_env.world.organisation import HOUR, Person
from blueteam_env.world.projects import grant_remarks, lending_remark, outside_projects
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import Session
from blueteam_env.world.simulation import History
from blueteam_env.world.state import Deed, Ticket, World
from blueteam_env.world.techniques import techniques
from blueteam_env.world.tickets import file_ticket

_BY_MAIL = 0.85  # of honest tickets. The others are asked for in person
_EXPIRED = 0.3  # of the tickets that name an intruder. The others it asked for itself
_FROM_A_LIKE_DOMAIN = 0.3  # of its requests. The others come from a stolen mailbox
_LIKE_ENDINGS = ("-mail", "-group", "-hq", "s")
_ONLINE = {"office": "stolen_sign_in", "aws": "stolen_cloud_key"}


def take_requests(history: History, dice: Dice, cover: float) -> None:
    """Have tickets asked for by mail. `cover` is the chance that one names an intruder's origin."""
    world = history.world
    granted = {
        deed.clearance: None
        for deed in world.provenance.values()
        if isinstance(deed.clearance, Ticket)
        and deed.technique
        and "outside" in techniques()[deed.technique].where
    }
    for ticket in granted:
        _hand_to_the_desk(world, dice, ticket)
    forged: dict[Ticket, int] = {}
    for number, intrusion in enumerate(history.intrusions):
        for origin, steps in _stretches(intrusion.places, intrusion.steps):
            if dice.chance(cover):
                ticket = _grant(world, dice, origin, steps)
                if dice.chance(_EXPIRED):
                    earlier = (
                        (ticket.ends - steps[0].at + HOUR * dice.uniform(4, 40)) // 1800 * 1800
                    )
                    ticket.starts, ticket.ends = ticket.starts - earlier, ticket.ends - earlier
                else:
                    forged[ticket] = number
    for ticket in list(world.tickets):
        if ticket in forged or dice.chance(_BY_MAIL):
            _request(world, dice, ticket, forged.get(ticket))


def _hand_to_the_desk(world: World, dice: Dice, ticket: Ticket) -> None:
    """Access is asked for by whoever needs it or answers for it, and granted by the help desk."""
    if f" {ticket.requester}" not in ticket.summary.replace("(", " "):
        ticket.requester = ticket.assignee
    helpers = [each.account.name for each in world.org.team("helpdesk", "sysadmin")]
    ticket.assignee = dice.pick([each for each in helpers if each != ticket.requester] or helpers)


def _stretches(
    places: Sequence[Foothold], steps: Sequence[Step]
) -> Iterator[tuple[Foothold, list[Step]]]:
    """Each place that was reached from the internet, with the steps taken there and beyond."""

    def root(place: Foothold) -> Foothold:
        return root(place.base) if place.base else place

    for origin in places:
        if origin.base is None and origin.door and "insider" not in origin.facts:
            spots = {(each.machine, each.account) for each in places if root(each) is origin}
            if taken := [s for s in steps if (s.spot.machine, s.spot.account) in spots]:
                yield origin, taken


def _grant(world: World, dice: Dice, origin: Foothold, steps: Sequence[Step]) -> Ticket:
    """A ticket in the very words of those that honest work from outside has."""
    device, account, session = origin.session.device, origin.account, origin.session.copy()
    assert device
    session.dice, session.at = dice, steps[-1].at
    if origin.place in _ONLINE:
        teams, stories = "sysadmin", techniques()[_ONLINE[origin.place]].twin.stories
    else:
        kind = dice.pick(outside_projects(origin.place, is_supplier=account.kind == "supplier"))
        teams, stories = kind["by"], kind["stories"]
    summary = Performance(session, login=account.name, **origin.blanks).fill(dice.pick(stories))
    summary += grant_remarks(dice, [each.spot for each in steps], device)
    summary += lending_remark(dice, [each.spot.account for each in steps])
    is_own = account.owner and origin.place != "windows"
    asker = account.owner if is_own else dice.pick(world.org.team(*teams.split()))
    assert asker
    ticket = file_ticket(session, asker, steps[0].spot.host, steps[0].at - HOUR, summary)
    ticket.requester = ticket.assignee = asker.account.name
    _hand_to_the_desk(world, dice, ticket)
    return ticket


def _request(world: World, dice: Dice, ticket: Ticket, intruder: int | None) -> None:
    """The mail that opened a ticket, unless that was before the logs begin."""
    org = world.org
    account = org.accounts.get(ticket.requester)
    person = account.owner if account else None
    desks = [d for d in world.desks[person] if d.start + HOUR < ticket.starts] if person else []
    if not person or not desks:
        if intruder is not None:  # or it would pass for one that was asked for in person
            world.tickets.remove(ticket)
        return
    desk = desks[-1]
    at = dice.uniform(desk.start, min(desk.end, ticket.starts - HOUR / 2))
    mail = (
        f"{ticket.assignee}@{org.domain}",
        f"Request: {re.split(r'[.] | [(]', ticket.summary)[0]}",
    )
    if intruder is None:
        deed = Deed("A ticket is asked for", clearance=desk.logon)
        online.send(Session.at_desk(world, dice, deed, desk, at), *mail)
    else:
        _forge(world, dice, person, at, intruder, *mail)


def _forge(
    world: World, dice: Dice, person: Person, at: float, intruder: int, to: str, subject: str
) -> None:
    deed = Deed("A ticket is asked for in another's name", _ONLINE["office"], intruder)
    device = outside_device(dice, world.org.outside.uplink(dice, "home", world.org.uplink.country))
    session = Session.outside(world, dice, deed, at, person.account, device)
    if dice.chance(_FROM_A_LIKE_DOMAIN):
        name, _, ending = world.org.domain.partition(".")
        sender = f"{person.account.name}@{name}{dice.pick(_LIKE_ENDINGS)}.{ending}"
        online.deliver(session, sender, to, subject)
    else:
        online.send(online.sign_in(session, person.account.name, "OfficeHome"), to, subject)
