"""Follows alerts back to where their sessions began, with real queries and without the key.

Every literal in a query comes from the queue, or from a row that an earlier query showed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any, Literal

from blueteam_env.scenarios.siem.trails import Row, filled
from blueteam_env.scenarios.wordlists import table

Ask = Callable[[str, str], list[Row]]  # given a query and the reason for it
Origin = Literal["desk", "job", "address", "program"]
_QUERIES = "siem/triage/data/trail.toml"
_USUAL_DELAY = 10  # seconds, between an event and its alert


@dataclass(eq=False)
class Thread:
    """An alert, and what has been found out about it.

    Attributes:
        links: For each machine on the way back, its name and the row that the trace gave there.
        origin: Where its session began. None if the way back was lost.
        papers: If that is an address or a program, what the lists and tickets say of it.
        nearby: Other things that the account did.
    """

    alert: Row
    links: list[tuple[str, Row]] = field(default_factory=list)
    origin: Origin | None = None
    papers: Row | None = None
    nearby: list[Row] = field(default_factory=list)

    @property
    def id(self) -> int:
        return int(self.alert["alert_id"])

    @property
    def is_suspect(self) -> bool:
        return self.standing in ("unnamed", "expired", "forged")

    @property
    def standing(self) -> str | None:
        """What the papers come to: a key of `findings` in the data file."""
        if (row := self.papers) is None:
            return None
        tests = {
            "known": row["device"],
            "listed": row["software"],
            "unnamed": not row["ticket"],
            "unclear": (row["requests"] or 0) > 1,
            "expired": not row["is_open"],
            "granted": not row["request"],
            "requested": row["confirmation"] == row["request"],
            "confirmed": row["confirmation"],
            "called": row["called"],
        }
        return next((name for name, holds in tests.items() if holds), "forged")

    @property
    def way_back(self) -> list[int]:
        """The events through which the session came about, the latest first."""
        shown = (
            row[name]
            for _, row in self.links
            for name in (("start",) if row["program"] else ("logon", "tunnel"))
        )
        return [each for each in shown if each is not None]

    def grounds(self) -> list[str]:
        """The way back, in sentences."""
        lines = [_told(host, row) for host, row in self.links]
        if self.papers:
            lines.append(table(_QUERIES)["findings"][self.standing].format(**self.papers))
        return lines


def trace(ask: Ask, alerts: Iterable[Row], depth: int) -> list[Thread]:
    """Find each alert's origin, at most `depth` machines back, and what vouches for that."""
    threads = [Thread(each) for each in alerts]
    clues: dict[Thread, tuple[Any, ...]] = {each: (*_place(each), _USUAL_DELAY) for each in threads}
    for number in range(depth):
        why = "again" if number else "first"
        clues, asked = {}, clues
        for thread, row in _each(ask, "trace", asked, why):
            host = asked[thread][0]
            thread.links.append((host, row))
            thread.origin = _origin(row)
            if row["holder"] and not thread.origin:
                clues[thread] = (row["holder"], row["time"], host, 0)
    doubtful = {each: _beginning(each) for each in threads if each.origin in ("address", "program")}
    for thread, row in _each(ask, "vouch", doubtful):
        thread.papers = row
    return threads


def look_nearby(ask: Ask, threads: Iterable[Thread]) -> None:
    """Find what else each alert's account did at about that time."""
    for thread, row in _each(ask, "prove", {each: _place(each) for each in threads}):
        thread.nearby.append(row)


def _each(
    ask: Ask, name: str, values: Mapping[Thread, Sequence[Any]], why: str = "why"
) -> list[tuple[Thread, Row]]:
    """Ask one query about all of these threads."""
    if not values:
        return []
    query, threads = table(_QUERIES)[name], {each.id: each for each in values}
    rows = (
        ",".join(filled("{it}", {"it": each}) for each in (thread.id, *given))
        for thread, given in values.items()
    )
    sql = query["sql"].format(",".join(f"({each})" for each in rows))
    return [(threads[row["alert"]], row) for row in ask(sql, query[why])]


def _place(thread: Thread) -> tuple[Any, ...]:
    return thread.alert["host"], thread.alert["time"][:19], thread.alert["account"]


def _origin(row: Row) -> Origin | None:
    if row["program"]:
        return "program"
    if row["remip"] or (row["address"] and ip_address(row["address"]).is_global):
        return "address"
    origins: dict[str, Origin] = {"type 2": "desk", "type 4": "job", "cron": "job"}
    return origins.get(row["how"])


def _beginning(thread: Thread) -> tuple[Any, ...]:
    (host, row), time = thread.links[-1], thread.alert["time"][:16]
    if row["program"]:
        return host, time, row["account"], None, row["program"]
    return None, time, None, row["remip"] or row["address"], None


def _told(host: str, row: Row) -> str:
    if row["program"]:
        return f"On {host} it ran under {row['program']}, which calls out (event {row['start']})."
    if row["remip"]:
        source = f"{row['holder']} at {row['remip']}, through the VPN (event {row['tunnel']})"
    else:
        local = "the desk" if _origin(row) == "desk" else "a scheduled job"
        source = row["holder"] or row["address"] or local
    return f"On {host} it came (event {row['logon']}) from {source}."
