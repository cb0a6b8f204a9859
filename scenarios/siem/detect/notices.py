"""Notices: tickets which say that a person, a machine, a program or a partner is moving.

They take effect on the last visible evening, so the lists do not show them yet. They cite no
approval, and change each one whose words take in what has moved.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from blueteam_env.scenarios.siem.detect.terms import WORDING, Clause, Drafter, Lookup, Terms
from blueteam_env.scenarios.wordlists import table
from blueteam_env.world.dice import Dice
from blueteam_env.world.organisation import Machine, Organisation, Person


@dataclass(frozen=True)
class Notice:
    """`old` leaves what the lookups in `leaves` give, and `new` joins what those in `joins` do.

    Attributes:
        subject: What gives the value, if the notice does not spell it out.
    """

    text: str
    old: str
    new: str
    leaves: tuple[Lookup, ...]
    joins: tuple[Lookup, ...]
    subject: Lookup | None = None

    def apply(self, terms: Terms) -> Terms:
        return {name: self._moved(clause) for name, clause in terms.items()}

    def _moved(self, clause: Clause) -> Clause:
        values = [*clause.values]
        if clause.lookup in self.leaves:
            values = [each for each in values if each != self.old]
        if clause.lookup in self.joins:
            values.append(self.new)
        return replace(clause, values=tuple(values))


def draw_notices(
    dice: Dice, org: Organisation, drafter: Drafter, terms: Sequence[Terms], share: float
) -> Iterator[Notice]:
    """Notices that touch about that share of what the terms name. Nothing moves twice."""
    named = {c.lookup: (name, c) for each in terms for name, c in each.items() if c.lookup}
    moved: set[str] = set()
    for lookup in dice.sample(named, round(share * len(named))):
        term, clause = named[lookup]
        if lookup.table == "software":
            new = drafter.successor(term, clause.values[0])
            text = dice.pick(table(WORDING)["moves"][term]).format(name=lookup.key, new=new)
            yield Notice(text, clause.values[0], new, (lookup,), (lookup,))
            continue
        draw = _transfer if lookup.table == "staff" else _handover
        if (notice := draw(dice, org, lookup)) and notice.old not in moved:
            moved.add(notice.old)
            yield notice


def _transfer(dice: Dice, org: Organisation, lookup: Lookup) -> Notice | None:
    """Somebody joins the team or the post that is named, or leaves it."""

    def posts(person: Person) -> tuple[Lookup, Lookup]:
        return (
            replace(lookup, by="department", key=person.department),
            replace(lookup, by="title", key=person.account.title),
        )

    names = [each.name for each in org.people]
    staff = [p for p in org.people if p.admin or lookup.column == "account"]
    inside = [each for each in staff if lookup in posts(each)]
    outside = [each for each in staff if each.team not in {p.team for p in inside}]
    if not inside or not outside:
        return None
    mover, like = dice.pick(outside), dice.pick(inside)
    mover, like = (like, mover) if inside[1:] and dice.chance(0.3) else (mover, like)
    account = mover.account if lookup.column == "account" else mover.admin
    if not account or names.count(mover.name) > 1:
        return None
    text = dice.pick(table(WORDING)["moves"]["who"]).format(
        name=mover.name,
        old=f"{mover.department} ({mover.account.title})",
        new=f"{like.department} ({like.account.title})",
    )
    subject = replace(lookup, by="name", key=mover.name)
    return Notice(text, account.name, account.name, posts(mover), posts(like), subject)


def _handover(dice: Dice, org: Organisation, lookup: Lookup) -> Notice | None:
    """A machine of the same sort joins the group that is named, or leaves it."""
    groups = {each: Lookup.of_machine(each) for each in org.machines.values() if each.role != "dc"}
    inside = [each for each, group in groups.items() if group == lookup]
    outside = [
        each
        for each, group in groups.items()
        if inside and group != lookup and _sort(each) == _sort(inside[0])
    ]
    sizes = Counter(groups.values())
    outside = [each for each in outside if sizes[groups[each]] > 1]  # none is the last of its kind
    if not outside:
        return None
    mover, like = dice.pick(outside), dice.pick(inside)
    mover, like = (like, mover) if inside[1:] and dice.chance(0.3) else (mover, like)
    text = dice.pick(table(WORDING)["moves"]["where"]).format(
        name=mover.name, old=groups[mover].called, new=groups[like].called
    )
    return Notice(text, mover.name, mover.name, (groups[mover],), (groups[like],))


def _sort(machine: Machine) -> tuple[str, bool, bool]:
    return machine.os, machine.owner is None, machine.is_laptop
