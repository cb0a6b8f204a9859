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
Queries = list[tuple[str, dict[str, Any]]]
_QUERIES = "siem/data/trails.toml"
_BLANK = re.compile(r"\{(\w+)(?::(bare|-?\d+))?(?::(\d+))?\}")
_MACRO = re.compile(r"<(\w+)>")
_ALIKE = 2  # of one step's rows of one kind, so many are pivoted from
_COLUMNS = ("event_id", "time", "host", "source", "account", "address", "what", "n")
_PAGES = 2  # of one query
_MOST_CLEARED = 25  # twins, by one query


@dataclass(eq=False)
class _Query:
    sql: str
    why: str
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
    more: str | None = None,
) -> Trail:
    """A trail of at most `budget` queries, to as many of the steps as can be reached.

    Args:
        deeds: Whose deed each event was, in the order of their ids.
        sample: The intruders' rows and the small tables that pivots join to. A pivot is tried on
            these first, which is quick, and on the database only if it finds something new.
        lead: The alert that opens the case.
        more: A data file with a task's own general queries and pivots, which are tried first.
    """
    pivots = (queries("pivots", more) if more else []) + queries("pivots")
    search = _Search(database, deeds, sample, steps, pivots)
    search.explore(lead, (queries("hunts", more) if more else []) + queries("hunts"))
    return _Pruner(search).trail(budget)


@cache
def queries(kind: str, file: str = _QUERIES) -> Queries:
    """The "hunts" or the "pivots": each one's SQL, and its entry in the data file."""
    return [(_select(each), each) for each in table(file)[kind]]


def _select(entry: Mapping[str, Any]) -> str:
    """One query over several tables, whose rows all get the same columns."""
    facts = table(_QUERIES)
    parts = [
        f"SELECT event_id, time, host, '{name}' source, {facts['columns'][name]} "
        f"FROM {name} e WHERE {test}"
        for name, test in entry["where"].items()
    ]
    order = "abs(event_id - {event_id})" if "from" in entry else "n, event_id"
    sql = (
        "SELECT * FROM (SELECT min(event_id) event_id, substr(time, 1, 19) time, host, source, "
        "account, address, substr(what, 1, 70) what, count(*) n "
        f"FROM ({' UNION ALL '.join(parts)}) "
        f"GROUP BY {entry.get('group', '<alike>')}) ORDER BY {order}"
    )
    return expanded(sql)


def expanded(sql: str) -> str:
    """A query with its macros written out."""
    for _ in range(2):  # a macro may use another
        sql = _MACRO.sub(lambda found: table(_QUERIES)["macros"][found[1]], sql)
    return sql


def _applies(pivot: Mapping[str, Any], row: Row) -> bool:
    return row["source"] in pivot["from"].split() and all(
        row[column] is not None and re.search(pattern, row[column])
        for column, pattern in pivot.get("only", {}).items()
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


def _matches(*arguments: Any) -> bool:
    pattern, text = arguments
    return re.search(pattern, str(text), re.IGNORECASE) is not None


class _Search:
    def __init__(
        self,
        database: Path,
        deeds: Sequence[Deed],
        sample: Rows,
        steps: Sequence[Deed],
        pivots: Queries,
    ) -> None:
        self.deeds, self.steps, self._pivots = deeds, steps, pivots
        self.queries: list[_Query] = []
        self._database = database
        self._sample = apsw.Connection(":memory:")
        self._sample.create_scalar_function("regexp", _matches)
        fill(self._sample, sample)
        self._unfound = set(steps)
        self._seen: set[int] = set()
        self._alike: Counter[tuple[Any, ...]] = Counter()
        self._tried: set[str] = set()
        self._frontier: deque[tuple[Row, _Query | None]] = deque()

    def deed_of(self, row: Row) -> Deed:
        return self.deeds[int(row["event_id"]) - 1]

    def explore(self, lead: Row | None, hunts: Queries) -> None:
        if lead and self.deed_of(lead).intruder is not None:
            self._frontier.append(
                (lead | {"source": "alerts", "address": None, "what": lead["detail"]}, None)
            )
        self._follow()
        for place, (sql, hunt) in enumerate(hunts):
            if self._unfound:
                self._read(_Query(sql, hunt["why"], None, hunt=place))
                self._follow()
        self._sample.close()

    def _follow(self) -> None:
        while self._frontier and self._unfound:
            row, shown_by = self._frontier.popleft()
            for template, pivot in self._pivots:
                if _applies(pivot, row) and (sql := filled(template, row)) not in self._tried:
                    self._tried.add(sql)
                    if pivot.get("needs_all") or self._promises(sql):
                        self._read(_Query(sql, pivot["why"], shown_by))

    def _promises(self, sql: str) -> bool:
        return any(
            self._is_news(dict(zip(_COLUMNS, each, strict=True)))
            for each in self._sample.execute(sql)
        )

    def _kind(self, row: Row) -> tuple[Any, ...]:
        return self.deed_of(row), row["source"], row["host"], row["account"], row["address"]

    def _is_news(self, row: Row) -> bool:
        is_intruders = self.deed_of(row).intruder is not None
        return (
            is_intruders
            and row["event_id"] not in self._seen
            and self._alike[self._kind(row)] < _ALIKE
        )

    def _read(self, query: _Query) -> None:
        """Run it, and read on while rows are left out."""
        sql, shown = query.sql, 0
        for _ in range(_PAGES):
            try:
                result = run_query(self._database, query.sql)
            except ActionError:  # past a limit, in a world far larger than the built-in levels'
                return
            query.rows = result.records()
            self._take(query)
            shown += len(result.rows)
            if len(result.rows) == result.total:
                return
            query = _Query(f"{sql} LIMIT -1 OFFSET {shown}", "Read the rows left out.", query)

    def _take(self, query: _Query) -> None:
        self.queries.append(query)
        for row in query.rows:
            if self._is_news(row):
                self._seen.add(row["event_id"])
                self._alike[self._kind(row)] += 1
                self._unfound.discard(self.deed_of(row))
                self._frontier.append((row, query))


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
            if (deed := self._search.deed_of(row)).technique
            and deed.intruder is None
            and deed not in cleared
            and (query.hunt is not None or deed.technique in alike)
        ]
        cleared.update(deed for deed, _ in twins)
        clearing = table(_QUERIES)["clearing"]
        on_file = [row for deed, row in twins if isinstance(deed.clearance, Ticket | Software)]
        if rows := on_file[:_MOST_CLEARED]:
            tests = (
                " OR ".join(dict.fromkeys(filled(each, row) for row in rows))
                for each in clearing["each"]
            )
            yield Hop(sql=clearing["sql"].format(*tests), why=clearing["why"], after=place)
