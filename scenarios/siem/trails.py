"""Finds a trail to each step: real queries, whose literals all come from rows seen before.

The search knows which rows are the intruder's, as a hunter has to judge. It tries every pivot from
every such row that it has seen, and falls back on the general queries in their fixed order. Then it
keeps only the queries that the steps need, and adds those that a hunter would pay for on the way.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import apsw

from blueteam_env.errors import ActionError
from blueteam_env.evidence.siem.database import Rows, fill
from blueteam_env.evidence.siem.query import run_query
from blueteam_env.graders.siem import Hop, account_name
from blueteam_env.scenarios.wordlists import table
from blueteam_env.world.state import Deed, Software, Ticket

Row = dict[str, Any]
_QUERIES = "siem/data/trails.toml"
_BLANK = re.compile(r"\{(\w+)(?::(bare|-?\d+))?(?::(\d+))?\}")
_ALIKE = 4  # of one step's rows of one kind, so many are pivoted from
_MOST_CLEARED = 25  # twins, by one query


@dataclass(eq=False)
class _Query:
    sql: str
    why: str
    table: str
    source: "_Query | None"
    rows: list[Row] = field(default_factory=list)
    hunt: int | None = None  # its place among the general queries

    def chain(self) -> list["_Query"]:
        return [*(self.source.chain() if self.source else ()), self]


@dataclass(frozen=True)
class Trail:
    """`shown_by` has each step that the trail reaches, with the hop and the event that show it."""

    hops: list[Hop]
    shown_by: dict[Deed, tuple[int, int]]


def find_trail(
    database: Path,
    deeds: Sequence[Deed],
    sample: Rows,
    steps: Sequence[Deed],
    lead: Row | None,
    budget: int,
) -> Trail:
    """A trail of at most `budget` queries, to as many of the steps as can be reached.

    Args:
        deeds: Whose deed each event was, in the order of their ids.
        sample: The intruders' rows and the small tables that pivots join to. A pivot is tried on
            these first, which is quick, and on the database only if it finds something new.
        lead: The alert that opens the case.
    """
    search = _Search(database, deeds, sample, steps)
    search.explore(lead)
    return _Pruner(search).trail(budget)


@cache
def hunts() -> list[tuple[str, str, str]]:
    """The general queries: each one's SQL, reason and table."""
    return [(_select(each), each["why"], each["to"]) for each in table(_QUERIES)["hunts"]]


def _select(entry: Mapping[str, Any]) -> str:
    shown, source = table(_QUERIES)["columns"][entry["to"]], f"{entry['to']} WHERE {entry['where']}"
    if "group" not in entry:
        return f"SELECT event_id, time, host, {shown} FROM {source} ORDER BY 1"
    return (
        f"SELECT min(event_id) AS event_id, time, host, {shown}, count(*) AS n "
        f"FROM {source} GROUP BY {entry['group']} ORDER BY n, 1"
    )


@cache
def _pivots(source: str) -> list[tuple[str, dict[str, Any]]]:
    facts = table(_QUERIES)
    login = "{user}" if source == "vpn" else "{userPrincipalName:bare}"
    return [
        (
            _select(each).replace("{holder}", facts["macros"]["holder"]).replace("{login}", login),
            each,
        )
        for each in facts["pivots"]
        if source in each["from"].split()
    ]


def _applies(pivot: Mapping[str, Any], row: Row) -> bool:
    def matches(column: str, pattern: str) -> bool:
        value = " ".join(map(str, row.values())) if column == "text" else row[column]
        return value is not None and re.fullmatch(pattern, str(value)) is not None

    return all(matches(*each) for each in pivot.get("only", {}).items()) and not any(
        matches(*each) for each in pivot.get("unless", {}).items()
    )


def filled(template: str, row: Row) -> str:
    """A query with a row's values in it, as literals."""

    def literal(blank: re.Match[str]) -> str:
        if blank[1] == "near":
            first, last = (
                f"datetime('{row['time'][:16]}', '{m:+} minutes')"
                for m in (int(blank[2]), int(blank[3]) + 1)
            )
            return f"time BETWEEN {first} AND {last}"
        value = row[blank[1]]
        if not isinstance(value, str):
            return "NULL" if value is None else str(value)
        text = account_name(value).removeprefix("::ffff:") if blank[2] else value
        return "'" + text.replace("'", "''") + "'"

    return _BLANK.sub(literal, template)


class _Search:
    def __init__(
        self, database: Path, deeds: Sequence[Deed], sample: Rows, steps: Sequence[Deed]
    ) -> None:
        self.deeds, self.steps = deeds, steps
        self.queries: list[_Query] = []
        self._database = database
        self._sample = apsw.Connection(":memory:")
        fill(self._sample, sample)
        self._unfound = set(steps)
        self._seen: set[int] = set()
        self._alike: Counter[tuple[Any, ...]] = Counter()
        self._tried: set[str] = set()
        self._frontier: deque[tuple[str, Row, _Query | None]] = deque()

    def deed_of(self, row: Row) -> Deed:
        return self.deeds[row["event_id"] - 1]

    def explore(self, lead: Row | None) -> None:
        if lead and self.deed_of(lead).intruder is not None:
            self._frontier.append(("alerts", lead, None))
        self._follow()
        for place, (sql, why, name) in enumerate(hunts()):
            if self._unfound:
                self._run(_Query(sql, why, name, None, hunt=place))
                self._follow()
        self._sample.close()

    def _follow(self) -> None:
        while self._frontier and self._unfound:
            source, row, shown_by = self._frontier.popleft()
            for template, pivot in _pivots(source):
                if _applies(pivot, row) and (sql := filled(template, row)) not in self._tried:
                    self._tried.add(sql)
                    if pivot.get("needs_all") or self._promises(sql, pivot["to"]):
                        self._run(_Query(sql, pivot["why"], pivot["to"], shown_by))

    def _promises(self, sql: str, name: str) -> bool:
        cursor = self._sample.execute(sql)
        return any(
            self._is_news(
                name, dict(zip((c for c, _ in cursor.get_description()), each, strict=True))
            )
            for each in cursor
        )

    def _kind(self, name: str, row: Row) -> tuple[Any, ...]:
        return (
            self.deed_of(row),
            name,
            row["host"],
            row.get("EventID"),
            row.get("errorCode"),
            not row.get("tunnelip"),
        )

    def _is_news(self, name: str, row: Row) -> bool:
        is_intruders = self.deed_of(row).intruder is not None
        return (
            is_intruders
            and row["event_id"] not in self._seen
            and self._alike[self._kind(name, row)] < _ALIKE
        )

    def _run(self, query: _Query) -> None:
        try:
            query.rows = run_query(self._database, query.sql).records()
        except ActionError:  # past a limit, in a world far larger than the built-in levels'
            return
        self.queries.append(query)
        for row in query.rows:
            if self._is_news(query.table, row):
                self._seen.add(row["event_id"])
                self._alike[self._kind(query.table, row)] += 1
                self._unfound.discard(self.deed_of(row))
                self._frontier.append((query.table, row, query))


class _Pruner:
    def __init__(self, search: _Search) -> None:
        self._search = search
        self._shows = {
            query: {
                deed: row["event_id"]
                for row in reversed(query.rows)
                if (deed := search.deed_of(row)) in search.steps
            }
            for query in search.queries
        }

    def trail(self, budget: int) -> Trail:
        """Again and again, add the queries that show the most new steps for their number."""
        kept: set[_Query] = set()
        best = self._walk(kept)
        while options := [
            (len(new) / len(more), -place, more)
            for place, query in enumerate(self._search.queries)
            if (more := self._needed(query) - kept)
            and (new := set().union(*map(self._shows.__getitem__, more)) - best.shown_by.keys())
        ]:
            more = max(options)[2]
            longer = self._walk(kept | more)
            if len(longer.hops) > budget:
                break
            kept, best = kept | more, longer
        return best

    def _needed(self, query: _Query) -> set[_Query]:
        """It, those that it takes its literals from, and the general queries that come first."""
        chain = query.chain()
        last = chain[0].hunt
        earlier = (
            q
            for q in self._search.queries
            if last is not None and q.hunt is not None and q.hunt < last
        )
        return {*chain, *earlier}

    def _walk(self, kept: set[_Query]) -> Trail:
        trail, places, cleared = Trail([], {}), dict[_Query, int](), set[Deed]()
        for query in filter(kept.__contains__, self._search.queries):
            places[query] = place = len(trail.hops)
            trail.hops.append(
                Hop(
                    sql=query.sql,
                    why=query.why,
                    after=places[query.source] if query.source else None,
                )
            )
            for deed, event_id in self._shows[query].items():
                trail.shown_by.setdefault(deed, (place, event_id))
            trail.hops.extend(self._clearings(query, place, cleared))
        return trail

    def _clearings(self, query: _Query, place: int, cleared: set[Deed]) -> Iterator[Hop]:
        """Twins that a general query shows, or that a pivot shows beside a step like them."""
        alike = {deed.technique for deed in self._shows[query]}
        twins = [
            (deed, row)
            for row in query.rows
            if (deed := self._search.deed_of(row)).technique and deed.intruder is None and deed not in cleared
            and (query.hunt is not None or deed.technique in alike)
        ]  # fmt: skip
        cleared.update(deed for deed, _ in twins)
        for name, kind in (("tickets", Ticket), ("software", Software)):
            clearing = table(_QUERIES)["clearings"][name]
            tests = [
                filled(clearing["each"], row)
                for deed, row in twins
                if isinstance(deed.clearance, kind)
            ]
            if tests:
                sql = clearing["sql"].format(
                    " OR ".join(list(dict.fromkeys(tests))[:_MOST_CLEARED])
                )
                yield Hop(sql=sql, why=clearing["why"], after=place)
