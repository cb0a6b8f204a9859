"""A running gateway: rules in force, traffic passing through them, and the log."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import and_

from blueteam_env.errors import ActionError
from blueteam_env.evidence.gateway.pattern import MAX_BREADTH
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.rules import PatternBlock, Rule, Screen
from blueteam_env.evidence.gateway.traffic import Traffic
from blueteam_env.settings import settings

_MAX_TOTAL_BREADTH = 2 * MAX_BREADTH


class Gateway:
    """Serves `traffic` one batch at a time."""

    def __init__(self, traffic: Traffic) -> None:
        self.rules: dict[str, Rule] = {}
        self.log = list(traffic.backlog)
        self._traffic = traffic
        self._coming = iter(range(len(traffic.batches)))
        self._served = [traffic.indexed_backlog]
        self._screens: dict[str, Screen] = {}
        self._rules_added = 0
        self._times_blocked: Counter[str] = Counter()

    def add(self, rule: Rule) -> str:
        """Put a rule in force, and return its id."""
        for rule_id, other in self.rules.items():
            if other == rule:
                raise ActionError(f"that rule is already in place as {rule_id}")
        if len(self.rules) >= settings().max_rules:
            raise ActionError(f"the limit is {settings().max_rules} rules; remove one first")
        # Every rule runs at every step, so together they get little more than one may have.
        if sum(map(_breadth, (rule, *self.rules.values()))) > _MAX_TOTAL_BREADTH:
            raise ActionError(
                f"the regexes in place may have {_MAX_TOTAL_BREADTH} wildcards, classes and "
                "repeated characters between them; remove one first"
            )
        self._rules_added += 1
        rule_id = f"r{self._rules_added}"
        self.rules[rule_id], self._screens[rule_id] = rule, rule.screen()
        return rule_id

    def remove(self, rule_id: str) -> Rule:
        if rule_id not in self.rules:
            known = f"the rules are {', '.join(self.rules)}" if self.rules else "there are no rules"
            raise ActionError(f"no rule has the id {rule_id!r:.40}; {known}")
        del self._screens[rule_id]
        return self.rules.pop(rule_id)

    def serve(self) -> list[Request]:
        """Pass the next batch through the rules. The oldest rule that refuses a request answers."""
        number = next(self._coming, None)
        if number is None:
            return []
        batch = self._traffic.batch(number, self._times_blocked)
        served = list(batch.requests)
        refusals: dict[int, str] = {}
        for rule_id, screen in reversed(self._screens.items()):
            refusals |= dict.fromkeys(screen(batch), rule_id)
        evaders = set()
        for position, rule_id in refusals.items():
            request = served[position]
            served[position] = Request(*request[:7], self.rules[rule_id].status_code, rule_id)
            if evasion := self._traffic.evasions.get(request.request_id):
                evaders.add(evasion.sender)
        self._times_blocked.update(evaders)
        self._served.append(batch)
        self.log += served
        return served

    def search(self, filters: Sequence[Rule], last: int | None = None) -> list[Request]:
        """The logged requests, or the `last` so many, that every one of `filters` would refuse."""
        first = 0 if last is None else max(0, len(self.log) - last)
        if not filters:
            return self.log[first:]
        screens = [rule.screen() for rule in filters]
        found, start = [], 0
        for batch in self._served:
            if start + len(batch.requests) > first:
                positions = reduce(and_, (screen(batch) for screen in screens))
                found += [start + position for position in sorted(positions)]
            start += len(batch.requests)
        return [self.log[position] for position in found if position >= first]


def _breadth(rule: Rule) -> int:
    return rule.pattern.breadth if isinstance(rule, PatternBlock) else 0
