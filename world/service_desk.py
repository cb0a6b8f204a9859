"""How tickets are asked for, and how an intruder comes by one that names it.

A task switches this on by calling it, once the world has been simulated.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from blueteam_env.world.actions import online
from blueteam_env.world.actor import Step
from blueteam_env.world.dice import Dice
from blueteam_env.world.footholds import Foothold
from blueteam_env.world.founding import outside_device
from blueteam_env.world.organisation import HOUR, Person
from blueteam_env.world.projects import outside_projects
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import Session
from blueteam_env.world.simulation import History
from blueteam_env.world.state import Deed, Ticket, World
from blueteam_env.world.techniques import techniques
from blueteam_env.world.tickets import file_ticket, origin_remark
from blueteam_env.world.wordlists import table

_BY_MAIL = 0.85  # of honest tickets. The others are asked for in person
_EXPIRED = 0.5  # of the tickets that name an intruder. The others it asked for itself
_EXTENDED = 0.6  # of those that have expired, at its own request
_FROM_A_LIKE_DOMAIN = 0.3  # of its requests. The others come from a stolen mailbox
_LIKE_ENDINGS = ("-mail", "-group", "-hq", "s")
_WHERE_IT_LEADS = re.compile(r"[.] (Has a free hand|May look up|Needs \S+;|The files go|Upload to)")
_ONLINE = {"office": "stolen_sign_in", "aws": "stolen_cloud_key"}


def take_requests(history: History, dice: Dice, cover: float) -> dict[Ticket, Ticket]:
    """Have tickets asked for by mail, and some of them extended.

    Args:
        cover: The chance that a ticket names a place from which an intruder comes.

    Returns:
        Each extension, with the ticket that it extends, for `cite_numbers`.
    """
    world, extensions, forged = history.world, dict[Ticket, Ticket](), dict[Ticket, int]()
    granted = {
        deed.clearance: None
        for deed in world.provenance.values()
        if isinstance(deed.clearance, Ticket)
        and deed.technique
        and "outside" in techniques()[deed.technique].where
    }
    for ticket in granted:
        _hand_to_the_desk(world, dice, ticket)
        if dice.chance(_EXPIRED * cover):
            extensions[_extend(world, dice, ticket)] = ticket
    for number, intrusion in enumerate(history.intrusions):
        for origin, steps in _stretches(intrusion.places, intrusion.steps):
            if dice.chance(cover):
                ticket = _grant(world, dice, origin, steps)
                if not dice.chance(_EXPIRED):
                    forged[ticket] = number
                elif dice.chance(_EXTENDED):
                    extensions[extension := _extend(world, dice, ticket)] = ticket
                    forged[extension] = number
                else:
                    _expire(dice, ticket)
    for ticket in list(world.tickets):
        if ticket in forged or dice.chance(_BY_MAIL):
            _request(world, dice, ticket, forged.get(ticket))
    return extensions


def cite_numbers(extensions: Mapping[Ticket, Ticket]) -> None:
    """Tickets have no numbers until the history is concluded."""
    for extension, ticket in extensions.items():
        extension.summary += f". Extends {ticket.number}"


def _expire(dice: Dice, ticket: Ticket) -> None:
    """Move it back, so that it ends before the work that it names begins."""
    earlier = (ticket.ends - ticket.starts + HOUR * dice.uniform(3, 30)) // 1800 * 1800
    ticket.starts, ticket.ends = ticket.starts - earlier, ticket.ends - earlier


def _extend(world: World, dice: Dice, ticket: Ticket) -> Ticket:
    extension = replace(ticket, summary=dice.pick(table("data/projects.toml")["extensions"]))
    world.tickets.append(extension)
    _expire(dice, ticket)
    return extension


def _hand_to_the_desk(world: World, dice: Dice, ticket: Ticket) -> None:
    """Access is asked for by whoever needs it or answers for it, and granted by the help desk.

    The grant says where it comes from, and not where it will lead.
    """
    ticket.summary = _WHERE_IT_LEADS.split(ticket.summary)[0]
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
    summary += origin_remark(dice, origin.place, account, device)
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
