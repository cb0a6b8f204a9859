"""One incident at a gateway, in live traffic."""

from collections.abc import Iterable, Sequence
from typing import Any

from blueteam_env.envs.gateway import text
from blueteam_env.envs.gateway.models import RequestRecord
from blueteam_env.envs.gateway.records import request_records
from blueteam_env.envs.gateway.verbs import GatewayVerbs, brief
from blueteam_env.envs.models import Review
from blueteam_env.evidence.gateway.gateway import Gateway
from blueteam_env.evidence.gateway.groups import Look, Page, largest
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.rules import (
    Rule,
)
from blueteam_env.graders.gateway import GatewayAnswer, grade
from blueteam_env.graders.grade import Grade
from blueteam_env.scenarios.gateway.scenario import GatewayScenario

GOAL = (
    "Write rules that block the attack and let everyone else through: customers, offices behind "
    "one address, search crawlers, partners and monitors. Traffic moves on with each step, and a "
    "blocked request shows as 403 or 429."
)
GRADING = (
    "The rules in place at the end are graded on other requests that you never see: the share of "
    "malicious ones blocked, less 5 times the share of legitimate ones blocked, and 0 if that "
    "share is over 10%."
)
RECENT_REQUESTS = 100
_REVIEW_LINES = 4


class GatewayEpisode(GatewayVerbs[GatewayScenario]):
    """Watch live traffic, and block the attack in it."""

    def __init__(self, scenario: GatewayScenario) -> None:
        super().__init__(scenario)
        self.gateway = Gateway(scenario.traffic)
        self._verdicts: dict[Rule, set[int]] = {}
        self._potential: float | None = 0.0
        self._active_rules: list[str] = []
        self._recent: list[RequestRecord] = []
        self._recorded = 0
        self._found: Sequence[Request] = ()

    def brief(self) -> str:
        return f"You defend a web application's gateway. {self.scenario.alert} {GOAL} {GRADING}"

    def opening(self) -> str:
        return text.overview(self.scenario.traffic)

    def advance(self) -> str:
        return text.news(self.gateway.serve())

    def fields(self, *, full: bool, score: float | None) -> dict[str, Any]:
        if not full:
            return {"recent_requests": [], "active_rules": self._active_rules}
        log = self.gateway.log
        if self._recorded < len(log):
            fresh = request_records(log[max(self._recorded, len(log) - RECENT_REQUESTS) :])
            self._recent, self._recorded = (self._recent + fresh)[-RECENT_REQUESTS:], len(log)
        return {
            "recent_requests": self._recent,
            "active_rules": self._active_rules,
            "traffic_query": self._query,
        }

    def extras(self) -> dict[str, Any]:
        """When each client made the requests that this step's query found, for trying a limit."""
        arrivals: dict[str, list[float]] = {}
        for request in self._found:
            arrivals.setdefault(request.ip, []).append(request.timestamp)
        self._found = ()
        return {"arrivals": arrivals}

    def grade(self) -> Grade:
        rules = tuple(self.gateway.rules.values())
        return grade(GatewayAnswer(rules, self._blocked(), self.submitted), self.scenario.key)

    def potential(self) -> float:
        if self._potential is None:
            self._potential = self.grade().score
        return self._potential

    def solution(self) -> list[dict[str, Any]]:
        rules = self.scenario.key.rules
        return [*(rule.action() for rule in rules), {"action_type": "submit_report"}]

    def review(self) -> Review:
        key, blocked = self.scenario.key, self._blocked()
        missed = _by_endpoint(key.hidden_requests, key.malicious - blocked, "got through")
        if missed:
            missed += [f"A right rule: {brief(rule)}" for rule in key.rules]
        wrongly_accused = _by_endpoint(key.hidden_requests, blocked - key.malicious, "blocked")
        if not key.malicious and self.gateway.rules:
            wrongly_accused.append("There was no attack, so no rule was needed.")
        return Review(missed=missed, wrongly_accused=wrongly_accused)

    def _look(self, look: Look) -> tuple[Page, int]:
        self._found = self.gateway.search(look.filters, look.last)
        return look.at(self._found)

    def _remove(self, rule_id: str) -> Rule:
        rule = self.gateway.remove(rule_id)
        self._rules_changed()
        return rule

    def _rule_ids(self) -> Iterable[str]:
        return self.gateway.rules

    def _add(self, rule: Rule) -> str:
        rule_id = self.gateway.add(rule)
        self._rules_changed()
        return f"Added {rule_id}: {brief(rule)}"

    def _rules_changed(self) -> None:
        self._potential = None
        self._active_rules = [f"{name} {brief(rule)}" for name, rule in self.gateway.rules.items()]

    def _blocked(self) -> set[int]:
        blocked: set[int] = set()
        for rule in self.gateway.rules.values():
            if rule not in self._verdicts:
                self._verdicts[rule] = self.scenario.key.blocked_by([rule])
            blocked |= self._verdicts[rule]
        return blocked


def _by_endpoint(requests: Sequence[Request], positions: Iterable[int], fate: str) -> list[str]:
    page = largest([requests[each] for each in sorted(positions)], "endpoint", _REVIEW_LINES)
    return [f"Requests to {group.key[:200]} {fate}: {group.requests}" for group in page.groups]
