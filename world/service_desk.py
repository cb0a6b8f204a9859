"""How tickets are asked for, and how an intruder comes by one that names it.

A task switches this on by calling it, once the world has been simulated.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from blueteam_env.world.actions import online
from blueteam_env.world.actor import Step
from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Mail
from blueteam_env.world.footholds import Foothold
from blueteam_env.world.founding import outside_device
from blueteam_env.world.organisation import HOUR
from blueteam_env.world.projects import outside_projects
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import Session
from blueteam_env.world.simulation import History
from blueteam_env.world.state import Deed, Desk, Ticket, World
from blueteam_env.world.techniques import techniques
from blueteam_env.world.tickets import file_ticket, origin_remark
from blueteam_env.world.wordlists import table

_BY_MAIL = 0.85  # of honest tickets. The others are asked for in person
_EXPIRED = 0.5  # of the tickets that name an intruder. The others it asked for itself
_EXTENDED = 0.6  # of those that have expired, at its own request
_FROM_AFAR = 0.5  # of honest requests, wherever intruders may forge some
_CALLED_BACK = 0.35  # of those. The others are confirmed by mail, from the requester's desk
# Of the requests from afar, whoever wrote them:
_FROM_ANOTHER_DOMAIN = 0.3  # the others come from the requester's own mailbox
_CHASED = 0.4  # by a second mail from the same place
_UNANSWERED = 0.4  # unless a call confirmed it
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
    _ask_for_all(world, dice, forged, is_wary=cover > 0)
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


def _ask_for_all(world: World, dice: Dice, forged: Mapping[Ticket, int], *, is_wary: bool) -> None:
    """Where nothing can be forged the desk is not wary, and all requests take one plain form."""
    earlier = len(world.provenance)
    for ticket in list(world.tickets):
        desk = _last_desk(world, ticket)
        if ticket in forged:
            if desk and not _has_a_double(world, ticket):
                _forge(world, dice, ticket, desk, forged[ticket])
            else:  # it would pass for one that was asked for in person, or by another's mail
                world.tickets.remove(ticket)
        elif dice.chance(_BY_MAIL) and desk:
            _request(world, dice, ticket, desk, is_wary=is_wary)
            desk.sign_in.is_kept = is_wary  # it shows that the desk's address is a known one
    # A lost request would clear a forged ticket, and a lost reply would condemn an honest one.
    for event in islice(world.provenance, earlier, None):
        event.is_kept = is_wary


def _last_desk(world: World, ticket: Ticket) -> Desk | None:
    """Where its requester last sat before it opened, unless that was before the logs begin."""
    account = world.org.accounts.get(ticket.requester)
    desks = world.desks[account.owner] if account and account.owner else []
    return next((each for each in reversed(desks) if each.start + HOUR < ticket.starts), None)


def _topic(ticket: Ticket) -> str:
    return re.split(r"[.] | [(]", ticket.summary)[0]


def _has_a_double(world: World, ticket: Ticket) -> bool:
    """Whether the mail about another ticket could be taken for the mail about this one."""
    return any(
        _topic(each) in _topic(ticket) or _topic(ticket) in _topic(each)
        for each in world.tickets
        if each is not ticket
        and (each.requester, each.assignee) == (ticket.requester, ticket.assignee)
    )


def _wording(dice: Dice, kind: str) -> str:
    return str(dice.pick(table("data/projects.toml")["requests"][kind]))


def _request(world: World, dice: Dice, ticket: Ticket, desk: Desk, *, is_wary: bool) -> None:
    """The mail that opened an honest ticket, and what confirms it if it came from afar."""
    at = dice.uniform(desk.start, min(desk.end, ticket.starts - HOUR / 2))
    subject = (_wording(dice, "subjects") if is_wary else "Request: {}").format(_topic(ticket))
    to = f"{ticket.assignee}@{world.org.domain}"
    if not (is_wary and dice.chance(_FROM_AFAR)) or _has_a_double(world, ticket):
        deed = Deed("A ticket is asked for", clearance=desk.logon)
        online.send(Session.at_desk(world, dice, deed, desk, at), to, subject)
        return
    deed = Deed("A ticket is asked for from afar, and confirmed", clearance=ticket)
    _write_from_afar(world, dice, deed, desk, to, subject)
    if dice.chance(_CALLED_BACK):
        ticket.summary += f". {_wording(dice, 'answered')}"
        return
    _call_in_vain(dice, ticket)
    s = Session.at_desk(world, dice, Deed("A request is confirmed", clearance=desk.logon), desk, at)
    reply = (world.org.mailbox(s.account), to, s.uplink.ip, f"RE: {subject}", None, None)
    deed.clearance = s.record(Mail(s.think(), s.machine, *reply))


def _forge(world: World, dice: Dice, ticket: Ticket, desk: Desk, intruder: int) -> None:
    """It differs from an honest request from afar only in that nothing confirms it."""
    deed = Deed("A ticket is asked for in another's name", _ONLINE["office"], intruder)
    subject = _wording(dice, "subjects").format(_topic(ticket))
    _write_from_afar(world, dice, deed, desk, f"{ticket.assignee}@{world.org.domain}", subject)
    _call_in_vain(dice, ticket)


def _call_in_vain(dice: Dice, ticket: Ticket) -> None:
    if dice.chance(_UNANSWERED):
        ticket.summary += f". {_wording(dice, 'unanswered')}"


def _write_from_afar(
    world: World, dice: Dice, deed: Deed, desk: Desk, to: str, subject: str
) -> None:
    """In the name of whoever has that desk, before they come to it, on an unregistered device."""
    org, account = world.org, desk.logon.account
    at = max(world.start, desk.start - HOUR * dice.uniform(0.6, 4))
    network = dice.pick(("home", "home", "business", "mobile"))
    system = dice.pick(("ios", "android")) if network == "mobile" else "windows"
    device = outside_device(dice, org.outside.uplink(dice, network, org.uplink.country), system)
    session = Session.outside(world, dice, deed, at, account, device)
    if dice.chance(_FROM_ANOTHER_DOMAIN):
        name, _, ending = org.domain.partition(".")
        sender = f"{account.name}@{_wording(dice, 'domains').format(name, ending)}"
        write = partial(online.deliver, session, sender)
    else:
        session = online.sign_in(session, account.name, "OfficeHome")
        write = partial(online.send, session)
    write(to, subject)
    if dice.chance(_CHASED):
        session.at += dice.uniform(120, 1500)
        write(to, f"RE: {subject}")
