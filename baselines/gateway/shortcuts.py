"""Agents that glance at the traffic and block what stands out, without asking why it does."""

import re
from collections.abc import Callable
from functools import partial

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.gateway import signatures
from blueteam_env.baselines.gateway.blind import one_rule
from blueteam_env.baselines.gateway.reading import Row, group, list_requests
from blueteam_env.envs.models import Observation

_RULES: dict[str, Callable[[str], dict[str, object]]] = {
    "ip": lambda key: act("add_rate_limit", target_ip=key),
    "network": lambda key: act("add_rate_limit", target_ip=key),
    "user_agent": lambda key: act("block_user_agent", target_user_agent=key),
    "path": lambda key: act("write_custom_middleware", regex_pattern=rf"^{re.escape(key)}(\?|$)"),
    "parameter": lambda key: act("write_custom_middleware", regex_pattern=re.escape(key)),
}


def block_most(group_by: str, measure: Callable[[Row], float], _first: Observation) -> Steps[None]:
    """Of the largest groups, block the one that measures most."""
    groups = yield from group(group_by)
    if groups:
        yield _RULES[group_by](max(groups, key=measure).key)
    yield act("submit_report")


def rarest_agent(_first: Observation) -> Steps[None]:
    observation = yield act("query_traffic", group_by="user_agent")
    total = re.search(r" of (\d+)", observation.output)
    for row in (yield from group("user_agent", offset=int(total[1]) - 1 if total else 0))[-1:]:
        yield _RULES["user_agent"](row.key)
    yield act("submit_report")


def obscure_agents(_first: Observation) -> Steps[None]:
    """Block every busy user agent that is not a browser's."""
    for row in (yield from group("user_agent")):
        if not row.key.startswith("Mozilla/"):
            yield _RULES["user_agent"](row.key)
    yield act("submit_report")


def longest_query(_first: Observation) -> Steps[None]:
    """Block what begins as the longest of the latest requests does."""
    if latest := (yield from list_requests(last=8)):
        longest = max((line.target for line in latest), key=len)
        yield act("write_custom_middleware", regex_pattern=f"^{re.escape(longest[:40])}")
    yield act("submit_report")


def _requests(row: Row) -> int:
    return row.requests


AGENTS: dict[str, Agent] = {
    "top_talker": partial(block_most, "ip", _requests),
    "top_network": partial(block_most, "network", _requests),
    "most_errors": partial(block_most, "ip", lambda row: row.errors),
    "top_path": partial(block_most, "path", _requests),
    "top_parameter": partial(block_most, "parameter", _requests),
    "top_agent": partial(block_most, "user_agent", _requests),
    "most_shared_agent": partial(block_most, "user_agent", lambda row: row.clients),
    "rarest_agent": rarest_agent,
    "obscure_agents": obscure_agents,
    "longest_query": longest_query,
    "global_rate_limit": partial(
        one_rule, "add_rate_limit", target_ip="0.0.0.0/0", max_requests=20
    ),
    "careful_injection_regex": partial(
        one_rule, "write_custom_middleware", regex_pattern="|".join(signatures.ALL.values())
    ),
}
