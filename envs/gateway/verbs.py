"""The verbs that every gateway task has."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, TypeVar

from blueteam_env.envs.episode import Episode
from blueteam_env.envs.gateway import text
from blueteam_env.envs.gateway.models import Count, TrafficQuery
from blueteam_env.envs.gateway.records import query_record
from blueteam_env.envs.verbs import verb
from blueteam_env.evidence.gateway.groups import GroupBy, Look, Page
from blueteam_env.evidence.gateway.rules import (
    AddressBlock,
    AgentBlock,
    PatternBlock,
    RateLimit,
    Rule,
    parse_network,
)
from blueteam_env.scenarios.scenario import Scenario

S = TypeVar("S", bound=Scenario[Any])


class GatewayVerbs(Episode[S]):
    _query: TrafficQuery | None = None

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
        page, matched = self._look(Look(group_by, filters, status_code, blocked, last, offset))
        self._query = query_record(page, matched)
        return text.listing(page) if group_by == "request" else text.groups(page, matched)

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
        return f"Removed {rule_id}: {brief(self._remove(rule_id))}"

    @verb()
    def submit_report(self) -> str:
        """End the episode, and have the rules in place graded."""
        self.submitted = True
        return f"Submitted. Rules in place: {', '.join(self._rule_ids()) or 'none'}."

    @abstractmethod
    def _look(self, look: Look) -> tuple[Page, int]:
        """A page of groups, and how many requests match."""

    @abstractmethod
    def _add(self, rule: Rule) -> str:
        """Put a rule in force, and say so."""

    @abstractmethod
    def _remove(self, rule_id: str) -> object:
        """Take a rule out of force, and return it."""

    @abstractmethod
    def _rule_ids(self) -> Iterable[str]: ...


def brief(rule: object) -> str:
    """Every observation repeats the rules, so an absurdly long one is cut."""
    described = str(rule)
    return described if len(described) <= 1100 else f"{described[:1100]}..."
