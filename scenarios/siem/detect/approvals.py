"""Approvals: tickets that allow a behaviour on some terms, and later tickets that amend them."""

from dataclasses import dataclass, field

from blueteam_env.scenarios.siem.detect.behaviours import behaviours
from blueteam_env.scenarios.siem.detect.levels import Level
from blueteam_env.scenarios.siem.detect.notices import Notice, draw_notices
from blueteam_env.scenarios.siem.detect.terms import WORDING, Drafter, Terms, worded
from blueteam_env.scenarios.wordlists import table
from blueteam_env.world.dice import Dice
from blueteam_env.world.organisation import DAY, HOUR
from blueteam_env.world.state import Ticket, World

_AMENDMENTS = ("new", "replaced", "replaced", "extended", "extended", "restored", "postponed")
_VOID = ("lapsed", "withdrawn", "withdrawn", "refused", "later")


@dataclass(eq=False)
class Approval:
    """Attributes:
    ticket: The first one.
    so_far: The terms in force in the visible days. An act needs to keep to any one entry.
    ahead: Those in force on the hidden day.
    void: Terms that its tickets spell out and that are not in force then, each with the reason.
    """

    ticket: Ticket
    so_far: list[Terms]
    ahead: list[Terms]
    void: list[tuple[Terms, str]] = field(default_factory=list)


class Office:
    """Files approvals. `dawn` is when the hidden day begins."""

    def __init__(self, world: World, dice: Dice, level: Level, drafter: Drafter) -> None:
        self._world, self._dice, self._level, self._drafter = world, dice, level, drafter
        self.dawn = world.moment(level.days, 0)
        self.notices: list[Notice] = []  # those that change the behaviour's approvals
        self._references: list[tuple[Ticket, Ticket]] = []

    def approvals(self) -> list[Approval]:
        """Those for the behaviour, in force or not, and some for work that only looks like it."""
        level, dice, drafter = self._level, self._dice, self._drafter
        changed = round(level.changes * level.approvals)
        fates = [dice.pick(_AMENDMENTS) for _ in range(changed)]
        fates += [""] * (level.approvals - changed) + [
            dice.pick(_VOID) for _ in range(changed // 2)
        ]
        found = [self._approve(drafter, dice.pick(drafter.behaviour.work), each) for each in fates]
        for _ in range(level.other_approvals // 40 + bool(level.other_approvals)):
            terms, work = drafter.terms(), dice.pick(drafter.behaviour.near_work)
            ticket = self._grant(work, terms)
            found.append(Approval(ticket, [], [], [(terms, f"is only to {work}")]))
        self.notices = self._give_notice(drafter, found)
        for approval in found:
            self._heed_notices(approval)
        return found

    def file_others(self) -> None:
        """Approvals of other behaviours, with as many amendments. Their work leaves no record."""
        level, dice, own = self._level, self._dice, self._drafter.behaviour
        others = [each for each in behaviours().values() if each is not own]
        drafters = [
            Drafter(self._world, dice, each, level)
            for each in dice.sample(others, min(len(others), level.other_approvals))
        ]
        filed: dict[Drafter, list[Approval]] = {each: [] for each in drafters}
        for _ in range(level.other_approvals):
            drafter = dice.pick(drafters)
            work = dice.pick(drafter.behaviour.work * 3 + drafter.behaviour.near_work)
            fate = dice.pick(_AMENDMENTS + _VOID[:3]) if dice.chance(level.changes) else ""
            filed[drafter].append(self._approve(drafter, work, fate))
        for drafter, approvals in filed.items():
            # A person's or a machine's move would reach the behaviour's own approvals too.
            self._give_notice(drafter, approvals, only="software")

    def is_as_granted(self, approval: Approval) -> bool:
        """Whether nothing amended it before the visible days."""
        amendments = (ticket for ticket, cited in self._references if cited is approval.ticket)
        return all(each.starts > self._world.start for each in amendments)

    def cross_refer(self) -> None:
        """Once tickets have their numbers, write in those that amendments cite."""
        for ticket, cited in self._references:
            ticket.summary = ticket.summary.replace("{ticket}", cited.number)

    def _give_notice(
        self, drafter: Drafter, approvals: list[Approval], only: str = ""
    ) -> list[Notice]:
        terms = [
            {n: c for n, c in each.items() if c.lookup and only in ("", c.lookup.table)}
            for approval in approvals
            for each in approval.ahead
        ]
        notices = list(draw_notices(self._dice, self._world.org, drafter, terms, self._level.moves))
        for notice in notices:
            ends = self.dawn + self._dice.integer(8, 200) * DAY
            self.file(notice.text, self._last_evening(), ends)
        return notices

    def _heed_notices(self, approval: Approval) -> None:
        before = approval.ahead
        for notice in self.notices:
            approval.ahead = [notice.apply(each) for each in approval.ahead]
        stale = [each for each in before if each not in approval.ahead]
        approval.void += [(each, "a notice has overtaken") for each in stale]

    def _approve(self, drafter: Drafter, work: str, fate: str) -> Approval:
        is_used = drafter is self._drafter and fate not in ("new", "refused", "later")
        terms = drafter.terms(has_history=is_used)
        ticket = self._grant(work, terms, "refused" if fate == "refused" else "granted")
        approval = Approval(ticket, [terms], [terms])
        if fate == "new":
            ticket.starts, approval.so_far = self._last_evening(), []
        elif fate == "lapsed":
            ticket.ends = self._last_evening()
            approval.ahead, approval.void = [], [(terms, "ended the evening before")]
        elif fate == "later":
            ticket.starts = self.dawn + self._dice.integer(1, 6) * DAY + 6 * HOUR
            return Approval(ticket, [], [], [(terms, "has not yet begun")])
        elif fate == "refused":
            return Approval(ticket, [], [], [(terms, "was refused")])
        elif fate:
            self._amend(drafter, approval, fate)
        return approval

    def _amend(self, drafter: Drafter, approval: Approval, fate: str) -> None:
        dice, (terms,) = self._dice, approval.so_far
        # What a program "has always" done must not have changed.
        has_usual = any(each.usual for each in terms.values())
        fixed = [name for name, each in terms.items() if each.usual] + ["through"] * has_usual
        open_terms = [name for name in terms if name not in fixed]
        is_old = not has_usual and dice.chance(0.4)
        at = (
            self._world.start - dice.integer(2, 9) * DAY + 9 * HOUR
            if is_old
            else self._last_evening()
        )
        kind, changed, clauses = "withdrawn", terms, terms
        if open_terms and fate != "withdrawn" and (fate != "restored" or dice.chance(0.5)):
            term = dice.pick(open_terms)
            clauses = {term: drafter.clause(term, terms, is_narrow=len(terms) == 2)}
            if {*clauses[term].values} <= {*terms[term].values}:
                return  # it would change too little to show
            changed = {**terms, **clauses}
            kind = "extended" if fate == "extended" else "replaced"
        elif fate in ("replaced", "extended"):
            return
        if fate == "postponed":
            at = self.dawn + dice.integer(1, 6) * DAY + 6 * HOUR
        amendment = self._follow(approval.ticket, kind, at, clauses)
        if fate == "restored":
            self._follow(amendment, "cancelled", at + HOUR, clauses)
        if fate in ("restored", "postponed"):
            reason = "was cancelled" if fate == "restored" else "has not yet begun"
            approval.void = [(changed, f"has a change that {reason}")] * (kind == "replaced")
            return
        approval.ahead = {"withdrawn": [], "replaced": [changed], "extended": [terms, changed]}[
            kind
        ]
        approval.void = [(terms, f"was {kind}")] * (kind != "extended")
        approval.so_far = approval.ahead if is_old else approval.so_far

    def _grant(self, work: str, terms: Terms, kind: str = "granted") -> Ticket:
        dice = self._dice
        summary = dice.pick(table(WORDING)[kind]).format(work=work, terms=worded(terms))
        starts = self._world.start - dice.integer(10, 120) * DAY + dice.integer(8, 17) * HOUR
        return self.file(summary, starts, self.dawn + dice.integer(8, 200) * DAY)

    def _follow(self, cited: Ticket, kind: str, at: float, clauses: Terms) -> Ticket:
        summary = self._dice.pick(table(WORDING)[kind]).replace("{terms}", worded(clauses))
        ticket = self.file(summary, at, cited.ends)
        self._references.append((ticket, cited))
        return ticket

    def file(self, summary: str, starts: float, ends: float) -> Ticket:
        org, dice = self._world.org, self._dice
        assignee, requester = dice.pick(org.team("sysadmin")), dice.pick(org.people)
        ticket = Ticket("-", assignee.account.name, requester.account.name, starts, ends, summary)
        self._world.tickets.append(ticket)
        return ticket

    def _last_evening(self) -> float:
        """After the last visible day's work."""
        return self.dawn - self._dice.integer(3, 7) * HOUR / 2
