"""Rules whose condition is an SQLite expression over a request's columns."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from blueteam_env.errors import ActionError
from blueteam_env.evidence.gateway.groups import Look, Page
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.rules import (
    WINDOW_SECONDS,
    AgentBlock,
    Network,
    PatternBlock,
    RateLimit,
    Rule,
)
from blueteam_env.evidence.siem.schema import Schema, tables

Per = Literal["address", "session", "account", "fingerprint"]
MAX_LENGTH = 4000
# What a gateway does not know when a request arrives, and what only numbers the log's rows.
UNSEEN = ("status", "bytes", "event_id", "time")
_COUNTED_BY = {"address": "ip", "session": "session", "account": "account", "fingerprint": "ja4"}
_MILLISECONDS = "CAST(round((julianday(time) - 2440587.5) * 86400000) AS INTEGER)"


def schema() -> Schema:
    return tables(Path(__file__).parent / "data" / "tables.toml")


@dataclass(frozen=True)
class ExpressionRule:
    """Refuses what matches; or, with `max_requests`, what is over that in any 60 s."""

    expression: str
    per: Per = "address"
    max_requests: int | None = None

    def __str__(self) -> str:
        condition = " ".join(self.expression.split())
        if self.max_requests is None:
            return f"block {condition}"
        return f"limit to {self.max_requests} a minute per {self.per}: {condition}"

    def action(self) -> dict[str, Any]:
        action = {"action_type": "add_rule", "expression": self.expression}
        if self.max_requests is None:
            return action
        return action | {"action": "limit", "per": self.per, "max_requests": self.max_requests}


def translated(rule: Rule) -> ExpressionRule:
    """One of the older verbs' rules, as an expression that refuses the same requests."""
    if isinstance(rule, AgentBlock):
        return ExpressionRule(f"user_agent = {literal(rule.user_agent)} COLLATE BINARY")
    if isinstance(rule, PatternBlock):
        tests = (
            f"path || coalesce('?' || {column}, '') REGEXP {literal(rule.source)}"
            for column in ("query_string", "decoded_query")
        )
        return ExpressionRule(" OR ".join(tests))
    limit = rule.max_requests if isinstance(rule, RateLimit) else None
    return ExpressionRule(_within(rule.network), max_requests=limit)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _within(network: Network) -> str:
    if network.version != 4:
        return f"ip = {literal(str(network))}"  # the site has no IPv6
    if network.num_addresses == 1:
        return f"ip = '{network.network_address}'"
    whole = network.prefixlen // 8
    prefix = "".join(f"{octet}." for octet in network.network_address.packed[:whole])
    low, high = (each.packed[whole] for each in (network[0], network[-1]))
    octet = f"CAST(substr(ip, {len(prefix) + 1}) AS INTEGER)"
    return f"ip LIKE '{prefix}%'" + f" AND {octet} BETWEEN {low} AND {high}" * (high - low < 255)


def check(database: Path, expression: str) -> None:
    """Refuse anything but one expression over what a gateway knows of one request."""
    import apsw

    from blueteam_env.evidence.siem.query import all_rows

    if len(expression) > MAX_LENGTH:
        raise ActionError(
            f"the expression has {len(expression)} characters; the limit is {MAX_LENGTH}"
        )

    def objection(action: int, table: Any, column: Any) -> str | None:
        if action == apsw.SQLITE_READ and column in UNSEEN:
            return f"a rule judges a request as it arrives, so it cannot use {', '.join(UNSEEN)}"
        if action == apsw.SQLITE_SELECT:
            selects.append(action)
        if selects[1:] or (action == apsw.SQLITE_READ and table != "requests"):
            return "a rule sees one request, so it has no subquery; write the values in it"
        return None

    # No text can close both the bracket and the CASE, so none can reach beyond the condition.
    for condition in (f"({expression}\n)", f"CASE WHEN {expression}\nTHEN 1 END"):
        selects: list[int] = []
        all_rows(database, f"SELECT 1 FROM requests WHERE {condition} LIMIT 0", objection)


def refused_by(database: Path, rule: ExpressionRule, restarts: Sequence[int] = ()) -> list[int]:
    """The ids of the requests that a rule refuses.

    Args:
        restarts: The ids, in order, at which another stream begins, and limits start from nothing.

    Raises:
        ActionError: The expression is not allowed, fails on a request, or is too much work.
    """
    from blueteam_env.evidence.siem.query import all_rows

    check(database, rule.expression)
    matching = f"FROM requests WHERE ({rule.expression}\n) ORDER BY event_id"
    if rule.max_requests is None:
        return [each for (each,) in all_rows(database, f"SELECT event_id {matching}")]
    columns = f"event_id, {_MILLISECONDS}, {_COUNTED_BY[rule.per]}"
    matches = all_rows(database, f"SELECT {columns} {matching}")
    streams = groupby(matches, key=lambda row: bisect_right(restarts, row[0]))
    return [each for _, stream in streams for each in _over_limit(stream, rule.max_requests)]


def _over_limit(matches: Iterable[tuple[int, int, str | None]], limit: int) -> list[int]:
    """Refused requests do not count, nor do those that have nothing to be counted by."""
    admitted: defaultdict[str, deque[int]] = defaultdict(deque)
    refused = []
    for event_id, now, client in matches:
        if client is None:
            continue
        times = admitted[client]
        while times and times[0] <= now - 1000 * WINDOW_SECONDS:
            times.popleft()
        if len(times) < limit:
            times.append(now)
        else:
            refused.append(event_id)
    return refused


def look_at(
    database: Path, look: Look, where: str, rules: Mapping[str, ExpressionRule]
) -> tuple[Page, int]:
    """`query_traffic` on a log. It shows as it would have been with these rules in place."""
    from blueteam_env.evidence.siem.query import all_rows

    refusals: dict[int, tuple[int, str]] = {}
    for rule_id, rule in reversed(list(rules.items())):  # so that the oldest rule answers
        status = 403 if rule.max_requests is None else 429
        refusals |= dict.fromkeys(refused_by(database, rule), (status, rule_id))
    columns = f"{_MILLISECONDS} / 1000.0, ip, method, path, coalesce(query_string, ''), user_agent"
    if look.last is not None:
        where += f" AND event_id > (SELECT max(event_id) FROM requests) - {look.last}"
    rows = all_rows(database, f"SELECT event_id, status, {columns} FROM requests WHERE {where}")
    return look.at(
        [Request(str(row[0]), *row[2:], *refusals.get(row[0], (row[1], None))) for row in rows]
    )
