"""Agents that look but do not reason: each accuses whatever one statistic or filter points at."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.packet.blind import likeliest_pattern
from blueteam_env.baselines.packet.findings import Finding, report
from blueteam_env.baselines.packet.views import Group, among, flows, packet_id, roll_up
from blueteam_env.envs.models import Observation

_ALL = 100  # rows: the most that a page holds
_FIXED_FILTERS = {
    "all_web": "tcp.port in {80, 8080}",
    "all_inbound_web": "http.request && !(ip.src in {10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16})",
    "all_posts": 'http.request.method == "POST"',
    "all_queries": "http.request.uri.query",
    "quotes": 'tcp.payload matches "^(GET|POST) .*(%27|%22)"',
    "keywords": 'tcp.payload matches "(?s)^(GET|POST) .*(select|union|script|alert|pass)"',
    "errors": "http.response.code >= 400",
    "resets": "tcp.flags.reset == 1",
    "not_a_browser": 'tcp.payload matches "^(GET|POST) " && !(frame contains "Accept-Language")',
}


def fixed_filter(selection: str, first: Observation) -> Steps[None]:
    """Accuses every connection in which the filter matches a packet."""
    if (yield from flows(selection, limit=1)):
        yield from report([Finding(likeliest_pattern(first), selection)])
    yield act("submit_report")


def top_client(sort_by: str, where: str, count: int, first: Observation) -> Steps[None]:
    """Accuses the first `count` clients of a ranking."""
    ranked = yield from roll_up("client", where, sort_by=sort_by, limit=count)
    yield from _accuse([each.client for each in ranked], first)


def extreme_request(rank: Callable[[Group], int], first: Observation) -> Steps[None]:
    """Accuses the web client whose row ranks highest."""
    clients = yield from roll_up("client", "http.request", limit=_ALL)
    yield from _accuse([max(clients, key=rank).client] if clients else [], first)


def rarest_user_agent(first: Observation) -> Steps[None]:
    agents = yield from roll_up("user_agent", "http.user_agent", limit=_ALL)
    rarest = min(agents, key=lambda each: (each.clients, each.flows), default=None)
    rows = (yield from flows(f"frame.number == {rarest.first}")) if rarest else []
    yield from _accuse([flow.client for flow in rows], first)


def rarest_ttl(first: Observation) -> Steps[None]:
    ttls = {}
    for each in (yield from roll_up("client", limit=min(first.steps_remaining - 8, 40))):
        seen = yield act("inspect_packet", packet_id=packet_id(each.first))
        ttls[each.client] = tuple(re.findall(r" ttl=(\d+)", seen.output)[:1])
    counts = Counter(ttls.values())
    yield from _accuse(sorted(ttls, key=lambda client: counts[ttls[client]])[:1], first)


def _accuse(clients: list[str], first: Observation) -> Steps[None]:
    if clients:
        yield from report([Finding(likeliest_pattern(first), among("addr", clients))])
    yield act("submit_report")


AGENTS: dict[str, Agent] = {
    "top_talker": partial(top_client, "packets", "", 1),
    "top_five_talkers": partial(top_client, "packets", "", 5),
    "top_web_talkers": partial(top_client, "packets", _FIXED_FILTERS["all_web"], 5),
    "most_connections": partial(top_client, "flows", "", 1),
    "most_sent": partial(top_client, "sent", "", 1),
    "most_failures": partial(
        top_client, "flows", "http.response.code >= 400 || tcp.flags.reset == 1", 1
    ),
    "first_client": partial(top_client, "start", "", 1),
    "last_client": partial(extreme_request, lambda each: each.first),
    "longest_query": partial(extreme_request, lambda each: len(each.request)),
    "rarest_user_agent": rarest_user_agent,
    "rarest_ttl": rarest_ttl,
    **{f"filter_{name}": partial(fixed_filter, each) for name, each in _FIXED_FILTERS.items()},
}
