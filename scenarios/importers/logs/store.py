"""Holds rows on disk as they are read, and then writes them in order of time, with their ids."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Any

import apsw
import orjson

from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.database import fill
from blueteam_env.evidence.siem.query import quoted
from blueteam_env.evidence.siem.schema import LONG_VALUES, STAMP, Column, Table, tables
from blueteam_env.scenarios.importers.logs.sources import catalogue

MAX_COLUMNS = 1000
MAX_TABLES = 200
LONGEST_VALUE = 8000  # bytes; a query can read no longer one
_SURELY_SHORT = LONGEST_VALUE // 4  # characters
_MAIN_COLUMNS = 12
_RESTS = Table(
    LONG_VALUES,
    catalogue()["about"][LONG_VALUES],
    is_context=True,
    columns=(
        Column("event", "INTEGER", "The event's event_id."),
        Column("field", "TEXT", "The column whose value goes on here."),
        Column("part", "INTEGER", "The column holds part 1."),
        Column("text", "TEXT", "That part."),
    ),
    main=("event", "field", "part", "text"),
)


@dataclass(eq=False)
class Batch:
    """Rows that wait to be written. Each is its number as read, its time, its host, its values."""

    table: str
    columns: Sequence[str]
    types: Sequence[type]
    rows: list[list[Any]] = field(default_factory=list)


@dataclass
class _Held:
    """A table so far. Columns are known by their names in lower case."""

    names: dict[str, str] = field(default_factory=dict)
    types: defaultdict[str, set[type]] = field(default_factory=lambda: defaultdict(set))
    filled: Counter[str] = field(default_factory=Counter)
    rows: int = 0


class Store:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._connection = apsw.Connection(str(scratch), statementcachesize=512)
        self._connection.execute(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = 16384; BEGIN; "
            "CREATE TABLE rests (number, field, part, text)"
        ).fetchall()
        self._held: dict[str, _Held] = {}
        self.cut = 0

    def close(self) -> None:
        self._connection.close(force=True)
        self._scratch.unlink(missing_ok=True)

    def write(self, batch: Batch) -> None:
        self._make_room(batch)
        # As first spelt, because SQLite knows the case of ASCII letters only.
        spelt = [self._held[batch.table].names[each.lower()] for each in batch.columns]
        names = ", ".join(map(quoted, ("event_id", "time", "host", *spelt)))
        marks = ", ".join("?" * (len(batch.columns) + 3))
        insert = f"INSERT INTO held_{batch.table} ({names}) VALUES ({marks})"
        rows = batch.rows
        texts = [2, *(place for place, kind in enumerate(batch.types, start=3) if kind is str)]
        for place in texts:
            if max(map(len, filter(None, map(itemgetter(place), rows))), default=0) > _SURELY_SHORT:
                self._cut(rows, place, ("host", *spelt)[place - 2])
        before = self._connection.total_changes()
        try:
            self._connection.executemany(insert, rows)
        except (OverflowError, UnicodeError):
            left = rows[self._connection.total_changes() - before :]
            self._connection.executemany(insert, ([*map(_storable, row)] for row in left))
        batch.rows.clear()

    def _make_room(self, batch: Batch) -> None:
        if batch.table not in self._held:
            if len(self._held) == MAX_TABLES:
                raise InputError(f"the logs need more than the limit of {MAX_TABLES} tables")
            self._connection.execute(f"CREATE TABLE held_{batch.table} (event_id, time, host)")
        held = self._held.setdefault(batch.table, _Held())
        held.rows += len(batch.rows)
        for name, kind in zip(batch.columns, batch.types, strict=True):
            if (key := name.lower()) not in held.names:
                if len(held.names) == MAX_COLUMNS:
                    raise InputError(
                        f"the table {batch.table} needs more than the limit of {MAX_COLUMNS} "
                        f"columns, such as {name}; remove the fields whose names never repeat"
                    )
                held.names[key] = name
                self._connection.execute(f"ALTER TABLE held_{batch.table} ADD {quoted(name)}")
            if kind is not type(None):
                held.types[key].add(kind)
                held.filled[key] += len(batch.rows)

    def _cut(self, rows: list[list[Any]], place: int, column: str) -> None:
        for row in rows:
            if len(row[place] or "") > _SURELY_SHORT:
                row[place], *rest = _parts(row[place])
                parts = [(row[0], column, *each) for each in enumerate(rest, start=2)]
                self._connection.executemany("INSERT INTO rests VALUES (?, ?, ?, ?)", parts)
                self.cut += bool(rest)

    def counts(self) -> dict[str, int]:
        """Each table's rows, in the order in which the generated tasks list their tables."""
        names = [*(name for name in tables() if name in self._held), *sorted(self._held)]
        return {name: self._held[name].rows for name in names}

    def schema(self) -> dict[str, Table]:
        """Every generated table, so that a query for one never fails, and those that were added."""
        own = {name: _table(name, self._held[name]) for name in self.counts()}
        return {**tables(), **own, **({LONG_VALUES: _RESTS} if self.cut else {})}

    def finish(self, database: Path) -> None:
        """Write the database. Ids follow time, and then the order in which records were read."""
        execute, schema = self._connection.execute, self.schema()
        target = apsw.Connection(str(database))
        fill(target, {}, schema)
        target.close()
        execute("COMMIT; ATTACH ? AS final", (str(database),))
        execute("PRAGMA final.journal_mode = OFF; PRAGMA final.synchronous = OFF").fetchall()
        spans = " UNION ALL ".join(
            f"SELECT {place} AS place, rowid AS row, event_id AS number, time FROM held_{name}"
            for place, name in enumerate(self._held)
        )
        execute("BEGIN")
        in_order = f"SELECT place, row, number FROM ({spans}) ORDER BY time, number"
        execute(f"CREATE TABLE ids AS {in_order}")
        execute("CREATE INDEX by_table ON ids (place)")
        for place, (name, held) in enumerate(self._held.items()):
            names = ["time", "host", *map(quoted, held.names.values())]
            execute(
                f"INSERT INTO final.{name} (event_id, {', '.join(names)}) "
                f"SELECT ids.rowid, {', '.join(f'held.{each}' for each in names)} FROM ids "
                f"CROSS JOIN held_{name} held ON held.rowid = ids.row "
                f"WHERE ids.place = {place} ORDER BY ids.rowid"
            )
        if self.cut:
            execute(
                f"INSERT INTO final.{LONG_VALUES} SELECT ids.rowid, field, part, text "
                "FROM ids CROSS JOIN rests USING (number) ORDER BY 1, 2, 3"
            )
        execute("COMMIT; DETACH final")


def as_json(value: object) -> str:
    return orjson.dumps(value).decode()


def _storable(value: Any) -> Any:
    """SQLite takes no number of 64 bits or more, and no half of a surrogate pair."""
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 63:
        return str(value)
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _parts(text: str) -> list[str]:
    content, start = text.encode(errors="replace"), 0
    parts: list[str] = []
    while not parts or start < len(content):
        parts.append(content[start : start + LONGEST_VALUE].decode(errors="ignore"))
        start += len(parts[-1].encode())
    return parts


def _table(name: str, held: _Held) -> Table:
    ours = tables().get(name)
    columns = list(ours.columns if ours else tables()["alerts"].columns[: len(STAMP)])
    known = {each.name.lower() for each in columns}
    typed = {c.name: c.type for each in tables().values() for c in each.columns}
    columns += [
        Column(each, "INTEGER" if typed.get(each) == "INTEGER" else _type(held.types[key]), "")
        for key, each in held.names.items()
        if key not in known
    ]
    dull = set(catalogue()["envelope"]["columns"].lower().split())
    main = [each for each in (ours.main if ours else ()) if held.filled[each.lower()]]
    others = [held.names[key] for key, _ in held.filled.most_common() if key not in dull]
    others.sort(key="EventID".__ne__)
    main += [each for each in others if each not in main][: max(0, _MAIN_COLUMNS - len(main))]
    if len(main) < _MAIN_COLUMNS // 3 and "message" in held.names:
        main.append(held.names["message"])
    about = catalogue()["about"].get(name) or (ours.about if ours else name.replace("_", " "))
    return Table(name, about, False, tuple(columns), tuple(main))


def _type(seen: Iterable[type]) -> str:
    kinds = set(seen)
    return "INTEGER" if kinds == {int} else "REAL" if kinds and kinds <= {int, float} else "TEXT"
