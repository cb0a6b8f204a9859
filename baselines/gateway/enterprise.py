"""Scripted agents for gateway/enterprise. None asks what an attacker could change."""

from functools import partial

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.gateway.blind import one_rule
from blueteam_env.baselines.siem.reading import quoted, select
from blueteam_env.envs.models import Observation

_ABUSED = "(method = 'POST' OR endpoint LIKE '%*' OR query_string NOT NULL)"
_LIBRARY = "ja4 NOT REGEXP '8daaf6152771|5b57614c22b0|a09f3c656075'"
_SIGNS = (
    "network_type = 'hosting'",
    _LIBRARY,
    "http_version = 'HTTP/1.1'",
    "session_ip != ip",
    "session_age > 86400",
    "tls_rtt - tcp_rtt > 50",
    "sec_ch_ua IS NULL AND user_agent LIKE '%Chrome%'",
    "referer IS NULL",
    "idle < 1",
)
_SIGN_COUNT = " + ".join(f"iif({each}, 1, 0)" for each in _SIGNS)
_INJECTION = r"decoded_query REGEXP '--|#|/\*|%27|\w\(|=.*=|union\W+(all\W+)?select'"
_COLUMNS = "network_type country tcp_os ja4 http_version accept_encoding cookies header_order"
_UNAPPROVED = "client_id IS NULL"

_BLOCKS = {
    "block_everyone": "1",
    "block_posts": "method = 'POST'",
    "block_hosting": "network_type = 'hosting'",
    "block_libraries": _LIBRARY,
    "block_injection": f"{_INJECTION} AND {_UNAPPROVED}",
    "block_two_signs": f"{_ABUSED} AND {_SIGN_COUNT} >= 2",
    "block_three_signs": f"{_ABUSED} AND {_SIGN_COUNT} >= 3",
}
_LIMITS = {
    "limit_addresses": ("address", "1", 12),
    "limit_posts": ("session", "method = 'POST'", 2),
    "limit_accounts": ("account", _ABUSED, 3),
    "limit_libraries": ("fingerprint", f"{_ABUSED} AND {_LIBRARY}", 5),
}
BLIND: dict[str, Agent] = {
    **{name: partial(one_rule, "add_rule", expression=test) for name, test in _BLOCKS.items()},
    **{
        name: partial(
            one_rule, "add_rule", expression=test, action="limit", per=per, max_requests=most
        )
        for name, (per, test, most) in _LIMITS.items()
    },
}


def analyst(first: Observation) -> Steps[None]:
    """At each endpoint, blocks the one common sign of a program that goes most with failure."""
    usual = yield from select("SELECT country, count(*) AS n FROM requests GROUP BY 1 ORDER BY -n")
    tests = [*_SIGNS, f"country != {quoted(usual[0]['country'])}"]
    sums = ", ".join(
        f"sum(iif({test}, iif(status >= 400, 2, -1), 0)) AS t{n}" for n, test in enumerate(tests)
    )
    rows = yield from select(
        f"SELECT endpoint, {sums} FROM requests WHERE {_UNAPPROVED} GROUP BY endpoint"
    )
    for row in rows:
        excess, place = max((int(row[f"t{n}"]), -n) for n in range(len(tests)))
        if excess > 30:
            where = f"endpoint = {quoted(row['endpoint'])} AND {_UNAPPROVED} AND {tests[-place]}"
            yield act("add_rule", expression=where)
    yield act("submit_report")


def block_what_fails(columns: str, first: Observation) -> Steps[None]:
    """Blocks each value of these columns, taken together, whose requests to an endpoint fail."""
    value = " || '|' || ".join(f"coalesce({each}, '')" for each in ["endpoint", *columns.split()])
    rows = yield from select(
        f"SELECT {value} AS value, sum(status >= 400) AS failed FROM requests WHERE {_UNAPPROVED} "
        "GROUP BY 1 HAVING failed >= 4 AND failed > 0.35 * count(*) ORDER BY failed DESC, 1"
    )
    for start in range(0, len(rows), 10):
        values = ", ".join(quoted(row["value"]) for row in rows[start : start + 10])
        yield act("add_rule", expression=f"{value} IN ({values})")
    yield act("submit_report")


SHORTCUTS: dict[str, Agent] = {
    name: partial(block_what_fails, columns)
    for name, columns in {
        "failing_addresses": "ip",
        "failing_networks": "network_owner",
        "failing_agents": "user_agent",
        "failing_fingerprints": "ja4",
        "failing_profiles": _COLUMNS,
        "failing_stacks": "network_type ja4 http_version",
    }.items()
}
