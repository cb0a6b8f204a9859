"""One incident at a gateway: the verbs, and the rules written with them."""

from collections.abc import Iterable, Sequence
from typing import Any

from blueteam_env.envs.episode import Episode
from blueteam_env.envs.gateway import text
from blueteam_env.envs.gateway.models import Count, RequestRecord, TrafficQuery
from blueteam_env.envs.gateway.records import query_record, request_records
from blueteam_env.envs.models import Review
from blueteam_env.envs.verbs import verb
from blueteam_env.evidence.gateway.gateway import Gateway
from blueteam_env.evidence.gateway.groups import GroupBy, largest
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.rules import (
    AddressBlock,
    AgentBlock,
    PatternBlock,
    RateLimit,
    Rule,
    parse_network,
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
_PAGE_SIZE = 8
_REVIEW_LINES = 4


class GatewayEpisode(Episode[GatewayScenario]):
    """Watch live traffic, and block the attack in it."""

    def __init__(self, scenario: GatewayScenario) -> None:
        super().__init__(scenario)
        self.gateway = Gateway(scenario.traffic)
        self._verdicts: dict[Rule, set[int]] = {}
        self._potential: float | None = 0.0
        self._active_rules: list[str] = []
        self._query: TrafficQuery | None = None
        self._recent: list[RequestRecord] = []
        self._recorded = 0

    def brief(self) -> str:
        return f"You defend a web application's gateway. {self.scenario.alert} {GOAL} {GRADING}"

    def opening(self) -> str:
        return text.overview(self.scenario.traffic)

    @verb(read_only=True, slow=True)
    def query_traffic(
        self,
        group_by: GroupBy = "ip",
        regex_pattern: str | None = None,
        target_ip: str | None = None,
        target_user_agent: str | None = None,
        status_code: Count | None = None,
        blocked: bool | None = None,
        last: Count | None = None,
        offset: Count = 0,
    ) -> str:
        """Count all traffic so far in groups, largest first, with an example of each.

        Args:
            group_by: network is the /24, endpoint is the path with * for ids, parameter is each
                name=value of the query, and request lists single requests with their ids and times.
            regex_pattern: Only requests that this regex would block.
            target_ip: Only requests from this address or CIDR range.
            target_user_agent: Only requests with exactly this User-Agent.
            status_code: Only requests that got this status.
            blocked: Only requests that a rule blocked (true) or that got through (false).
            last: Look only at this many of the latest requests.
            offset: How many groups to skip.
        """
        filters: list[Rule] = []
        if regex_pattern is not None:
            filters.append(PatternBlock(regex_pattern))
        if target_ip is not None:
            filters.append(AddressBlock(parse_network(target_ip)))
        if target_user_agent is not None:
            filters.append(AgentBlock(target_user_agent))
        requests = self.gateway.search(filters, last)
        if status_code is not None:
            requests = [each for each in requests if each.status_code == status_code]
        if blocked is not None:
            requests = [each for each in requests if bool(each.blocked_by) == blocked]
        page = largest(requests, group_by, _PAGE_SIZE, offset)
        self._query = query_record(page, len(requests))
        return text.listing(page) if group_by == "request" else text.groups(page, len(requests))

    @verb(aliases=("block_ip",))
    def add_rate_limit(self, target_ip: str, max_requests: Count | None = None) -> str:
        """Block an address or range outright, or limit how often each client in it may ask.

        Args:
            target_ip: An address or a CIDR range.
            max_requests: Requests allowed per client in any 60 seconds. Leave it out to block.
        """
        network = parse_network(target_ip)
        if max_requests is None:
            return self._add(AddressBlock(network))
        return self._add(RateLimit(network, max_requests))

    @verb()
    def block_user_agent(self, target_user_agent: str) -> str:
        """Block requests with exactly this User-Agent.

        Args:
            target_user_agent: The whole header, in its own letter case.
        """
        return self._add(AgentBlock(target_user_agent))

    @verb(slow=True)
    def write_custom_middleware(self, regex_pattern: str) -> str:
        """Block requests in whose path?query a regex is found, as sent or URL-decoded once.

        Args:
            regex_pattern: RE2 syntax. Case is ignored.
        """
        return self._add(PatternBlock(regex_pattern))

    @verb()
    def remove_rule(self, rule_id: str) -> str:
        """Take a rule out of force.

        Args:
            rule_id: Such as r1.
        """
        rule_id = rule_id.strip().partition(" ")[0]  # a whole line of `active_rules` will do
        rule = self.gateway.remove(rule_id)
        self._rules_changed()
        return f"Removed {rule_id}: {_brief(rule)}"

    @verb()
    def submit_report(self) -> str:
        """End the episode, and have the rules in place graded."""
        self.submitted = True
        return f"Submitted. Rules in place: {', '.join(self.gateway.rules) or 'none'}."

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
            missed += [f"A right rule: {_brief(rule)}" for rule in key.rules]
        wrongly_accused = _by_endpoint(key.hidden_requests, blocked - key.malicious, "blocked")
        if not key.malicious and self.gateway.rules:
            wrongly_accused.append("There was no attack, so no rule was needed.")
        return Review(missed=missed, wrongly_accused=wrongly_accused)

    def _add(self, rule: Rule) -> str:
        rule_id = self.gateway.add(rule)
        self._rules_changed()
        return f"Added {rule_id}: {_brief(rule)}"

    def _rules_changed(self) -> None:
        self._potential = None
        self._active_rules = [f"{name} {_brief(rule)}" for name, rule in self.gateway.rules.items()]

    def _blocked(self) -> set[int]:
        blocked: set[int] = set()
        for rule in self.gateway.rules.values():
            if rule not in self._verdicts:
                self._verdicts[rule] = self.scenario.key.blocked_by([rule])
            blocked |= self._verdicts[rule]
        return blocked


def _brief(rule: Rule) -> str:
    """Every observation repeats the rules, so an absurdly long user agent is cut."""
    described = str(rule)
    return described if len(described) <= 1100 else f"{described[:1100]}..."


def _by_endpoint(requests: Sequence[Request], positions: Iterable[int], fate: str) -> list[str]:
    page = largest([requests[each] for each in sorted(positions)], "endpoint", _REVIEW_LINES)
    return [f"Requests to {group.key[:200]} {fate}: {group.requests}" for group in page.groups]
