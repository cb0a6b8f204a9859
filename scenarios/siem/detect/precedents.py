"""Approvals by precedent. Such a ticket does not say what the work is, but cites an event of it.

Only the logs tell whether it is for the behaviour, and what "the same program" or site is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from blueteam_env.scenarios.siem.detect.approvals import Approval, Office
from blueteam_env.scenarios.siem.detect.behaviours import Behaviour, Term
from blueteam_env.scenarios.siem.detect.levels import Level
from blueteam_env.scenarios.siem.detect.staging import Occurrence
from blueteam_env.scenarios.siem.detect.terms import WORDING
from blueteam_env.scenarios.wordlists import table
from blueteam_env.world.dice import Dice
from blueteam_env.world.events import CloudCall, Event, OfficeOperation, Process
from blueteam_env.world.organisation import DAY, HOUR, Account
from blueteam_env.world.state import Ticket, World

_OTHERS_FOR_EACH = 3  # precedents of other work


@dataclass(frozen=True)
class Precedent:
    """The ticket's summary has `{event}` until events have their ids."""

    ticket: Ticket
    event: Event
    is_of_behaviour: bool


def cite_precedents(
    world: World,
    dice: Dice,
    level: Level,
    behaviour: Behaviour,
    office: Office,
    approvals: Sequence[Approval],
    occurrences: Sequence[Occurrence],
) -> Iterator[Precedent]:
    """Reword some approvals, and file more for everyday work."""
    used = sorted((each for each in occurrences if each.is_approved), key=lambda e: -e.main.at)
    firsts = {each.ticket: each for each in used if each.day < level.days}
    able = [each for each in approvals if each.ticket in firsts and office.is_as_granted(each)]
    chosen = dice.sample(able, min(len(able), round(level.precedents * level.approvals)))
    for approval in chosen:
        (terms,) = approval.so_far
        clauses = [
            _same(behaviour, name)
            if len(clause.values) == 1
            and name != "when"
            and all(each[name] == clause for each in approval.ahead)
            else clause.text
            for name, clause in terms.items()
        ]
        yield _cite(dice, approval.ticket, firsts[approval.ticket].main, clauses, is_own=True)
    everyday = _everyday(world, behaviour.place, office.dawn - 4 * HOUR)
    for event in dice.sample(everyday, min(len(everyday), _OTHERS_FOR_EACH * len(chosen))):
        names = dice.sample([each for each in behaviour.terms if each != "target"], 2)
        ticket = office.file("", event.at, office.dawn + dice.integer(8, 200) * DAY)
        yield _cite(dice, ticket, event, [_same(behaviour, each) for each in names], is_own=False)


def _cite(
    dice: Dice, ticket: Ticket, event: Event, clauses: list[str], *, is_own: bool
) -> Precedent:
    ticket.summary = dice.pick(table(WORDING)["precedent"]).replace("{terms}", "; ".join(clauses))
    ticket.starts = event.at // 1800 * 1800 + 1800
    return Precedent(ticket, event, is_own)


def _same(behaviour: Behaviour, term: Term) -> str:
    noun = behaviour.aim and behaviour.aim.noun
    return str(table(WORDING)["same"][term]).format(to=behaviour.to, noun=noun)


def _everyday(world: World, place: str, until: float) -> list[Event]:
    """The routine events of people and services, in the behaviour's own table."""
    kind = {"aws": CloudCall, "office": OfficeOperation}.get(place, Process)
    return [
        event
        for event, deed in world.provenance.items()
        if type(event) is kind
        and isinstance(deed.clearance, Account)
        and deed.technique is None
        and world.start <= event.at < until
        and (kind is not Process or (event.machine.os == place and event.machine.role != "outside"))
    ]
