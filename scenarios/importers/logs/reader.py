"""Turns log files, or records, into a SIEM's database."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import apsw

from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.query import open_database
from blueteam_env.evidence.siem.schema import LONG_VALUES
from blueteam_env.scenarios.importers.logs import wrappers
from blueteam_env.scenarios.importers.logs.records import Numbered, Record, Skipped, read_records
from blueteam_env.scenarios.importers.logs.sources import shape_of
from blueteam_env.scenarios.importers.logs.store import LONGEST_VALUE, Batch, Store, as_json
from blueteam_env.scenarios.importers.logs.times import Clock
from blueteam_env.scenarios.importers.source import GIB, Progress, each_file, no_progress
from blueteam_env.scenarios.siem.recorded import RecordedCase

MAX_EVENTS = 10_000_000
MAX_BYTES = 32 * GIB  # of each file, unpacked
_HELD_ROWS = 5000
_REMEMBERED_SHAPES = 5000
_SEVERITIES = {1: "high", 2: "medium"}
_BARE_GUID = re.compile(r"[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}")
_GARBLED = "has characters that could not be read; if it is not UTF-8, save it so"
_FORMATS = "EVTX, JSON events, or a Zeek log with its #separator line"


@dataclass(frozen=True)
class Imported:
    """A database that was written, with what a brief may tell of it.

    Attributes:
        sources: Each table's number of events.
    """

    database: Path
    case: RecordedCase
    sources: dict[str, int]
    skipped: Skipped
    warnings: list[str]

    @property
    def events(self) -> int:
        return sum(self.sources.values())


def import_files(
    paths: Sequence[Path],
    database: Path,
    *,
    zone: tzinfo | None = None,
    progress: Progress = no_progress,
) -> Imported:
    """Write the events of files, or of the files in folders, to a new database.

    `zone` is that of times that name none.
    """
    with closing(_Reader(database, zone)) as reader:
        for path in files_in(paths):
            for name, stream in each_file(path, limit=MAX_BYTES, progress=progress):
                skip, garbled = (
                    partial(reader.skipped.note, name),
                    partial(reader.garbled.add, name),
                )
                reader.read(name, read_records(stream, skip, garbled))
        return reader.finish()


def import_records(records: Iterable[Record], database: Path, name: str = "records") -> Imported:
    """The same for records that are already parsed. Those of no known kind go to table `name`."""
    with closing(_Reader(database, None)) as reader:
        reader.read(name, enumerate(records, start=1))
        return reader.finish()


def files_in(paths: Sequence[Path]) -> list[Path]:
    """Each file once. Of a folder's, those that are hidden or empty are left out."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = [
            each for each in sorted(path.rglob("[!.]*")) if each.is_file() and each.stat().st_size
        ]
        if path.is_dir() and not inside:
            raise InputError(f"{path} holds no files")
        for each in inside or [path]:
            found.setdefault(each.resolve(), each)
    return list(found.values())


class _Layout:
    """How to make rows of the records that have one shape, and values of the same types."""

    def __init__(self, fields: Sequence[str], types: Sequence[type], clock: Clock) -> None:
        shape = shape_of(fields)
        self.shape, self.types = shape, types
        kinds = [each for each in shape.kinds if types[each] not in (list, dict)]
        self.kind: Callable[[list[Any]], Any] = itemgetter(*kinds) if kinds else lambda _: ()
        self.hosts = [each for each in shape.hosts if types[each] is str]
        self.default_host: str | None = shape.rules.get("default_host")
        self.clocks = [(each, self._clock(each, clock)) for each in shape.times]
        self._unread = clock.unread
        self.routes: dict[Any, _Route] = {}
        self.is_unnamed = shape.source in ("get_winevent", "fluent_bit") and not any(
            each.startswith("EventData") for each in fields
        )

    def _clock(self, place: int, clock: Clock) -> Callable[[list[Any]], str]:
        name, utc = self.shape.names[place], self.shape.place("timestamp")
        if name == "EventTime" and utc is not None:
            received = self.shape.place("EventReceivedTime") or place
            return lambda row: clock.read_beside(row[place], row[received], row[utc])
        is_utc = name in ("UtcTime", "eventTime") or self.shape.source == "windows_xml"
        return lambda row: clock.read(row[place], is_utc=is_utc)

    def time(self, values: list[Any]) -> str | None:
        for place, read in self.clocks:
            try:
                return read(values)
            except ValueError:
                if values[place]:
                    self._unread[str(self.shape.names[place])] += 1
        return None

    def host(self, values: list[Any]) -> str | None:
        for place in self.hosts:
            if host := values[place]:
                return str(host)
        return self.default_host


class _Route:
    """The table that some records go to, and what must be done to their values."""

    def __init__(self, layout: _Layout, table: str) -> None:
        columns, types = layout.shape.columns(table), list(layout.types)
        self.changes: list[tuple[int, Callable[[Any], Any]]] = []
        for place, name in enumerate(columns):
            if name and (change := _change(layout.shape.source, table, name, types[place])):
                self.changes.append((place, change))
                types[place] = str
            elif place in layout.shape.escaped and types[place] is str:
                self.changes.append((place, wrappers.unescaped))
        self.dropped = [place for place, name in enumerate(columns) if not name][::-1]
        kept = [(name, kind) for name, kind in zip(columns, types, strict=True) if name]
        self.batch = Batch(table, [name for name, _ in kept], [kind for _, kind in kept])
        self._columns = {name.lower() for name, _ in kept}
        # Sysmon gives every event a UtcTime, and a process's id with its GUID.
        usual = {"utctime", "processid"} if "processguid" in self._columns else {"utctime"}
        is_partial = table.startswith("sysmon_") and not usual <= self._columns
        self.message = layout.shape.place("Message") if is_partial else None

    def missing(self, message: object, record: Record) -> Record:
        """The fields that only Sysmon's message has."""
        return {
            path: value
            for name, value in wrappers.sysmon_fields(str(message)).items()
            if name.lower() not in self._columns and (path := f"EventData.{name}") not in record
        }


def _change(source: str, table: str, column: str, kind: type) -> Callable[[Any], Any] | None:
    """What gives a value the form that it has in generated tasks, whoever collected it."""
    if kind is bool:
        return ("false", "true").__getitem__
    if kind is list and source == "zeek":
        return lambda items: ",".join(map(str, items))
    if kind in (list, dict):
        return as_json
    if (table, column, kind) == ("alerts", "severity", int):
        return lambda level: _SEVERITIES.get(level, "low")
    if source == "windows_xml" and kind is str and column.lower().endswith("guid"):
        return lambda text: f"{{{text}}}" if _BARE_GUID.fullmatch(text) else text
    return None


class _Reader:
    def __init__(self, database: Path, zone: tzinfo | None) -> None:
        if database.exists():
            raise InputError(f"{database} exists")
        self._database, self._clock = database, Clock(zone)
        self._store = Store(database.with_name(f".{database.name}.unsorted"))
        self._layouts: dict[tuple[Any, ...], _Layout] = {}
        self._waiting: list[Batch] = []
        self._count = self._timeless = self._unnamed = 0
        self._unread: list[str] = []
        self.skipped = Skipped()
        self.garbled: set[str] = set()

    def close(self) -> None:
        self._store.close()

    def read(self, name: str, records: Numbered) -> None:
        self._layouts.clear()  # a table may be named after the file
        before = self._count
        for number, record in records:
            try:
                if type(record) is not dict:
                    self.skipped.note(name, "not a JSON object", number)
                elif wrappers.MARKS.isdisjoint(record):
                    self._add(record, name, number)
                elif wrappers.is_preview(record):
                    self.skipped.note(name, "a preview of a Splunk search's results", number)
                else:
                    for event in wrappers.unwrapped(record):
                        self._add(event, name, number)
            except (RecursionError, TypeError):  # as orjson refuses to write it
                self.skipped.note(name, "nested too deeply", number)
        self._flush()
        if self._count == before:
            self._unread.append(name)

    def _add(self, record: Record, name: str, number: int, told_time: str | None = None) -> None:
        values = [*record.values()]
        layout = self._layouts.get((*record, *map(type, values)))
        if layout is None:
            record = wrappers.flattened(record)
            values, layout = [*record.values()], self._layout_of(record)
        time = told_time or layout.time(values)
        if time is None:
            if layout.shape.source != "other" or not values:
                self.skipped.note(name, "no time that can be read" if values else "empty", number)
                return
            self._timeless += 1
        host = layout.host(values)
        kind = layout.kind(values)
        route = layout.routes.get(kind)
        if route is None:
            route = layout.routes[kind] = _Route(layout, layout.shape.table(values, name))
        if route.message is not None and (more := route.missing(values[route.message], record)):
            self._add(record | more, name, number, told_time=time)
            return
        self._unnamed += layout.is_unnamed
        for place, change in route.changes:
            values[place] = change(values[place])
        for place in route.dropped:
            del values[place]
        self._count += 1
        if not route.batch.rows:
            self._waiting.append(route.batch)
        route.batch.rows.append([self._count, time, host, *values])
        if not self._count % _HELD_ROWS:
            self._flush()

    def _layout_of(self, flat: Record) -> _Layout:
        types = [*map(type, flat.values())]
        key = (*flat, *types)
        if key not in self._layouts:
            if len(self._layouts) >= _REMEMBERED_SHAPES:
                self._layouts.clear()
            self._layouts[key] = _Layout([*flat], types, self._clock)
        return self._layouts[key]

    def _flush(self) -> None:
        if self._count > MAX_EVENTS:
            raise InputError(f"the logs hold more than the limit of {MAX_EVENTS:,} events")
        with _room_on_disk(self._database):
            for batch in self._waiting:
                self._store.write(batch)
        self._waiting.clear()

    def finish(self) -> Imported:
        if not self._count:
            fault = f" ({self.skipped.places[0]})" if self.skipped.places else ""
            raise InputError(f"no event could be read{fault}; give {_FORMATS}")
        with _room_on_disk(self._database):
            self._store.finish(self._database)
        sources = self._store.counts()
        with closing(open_database(self._database)) as connection:
            about = _about(connection, sources)
            rests = f"SELECT count(*) FROM {LONG_VALUES}"
            rows = sources | (
                {LONG_VALUES: connection.execute(rests).get} if self._store.cut else {}
            )
        schema = self._store.schema()
        case = RecordedCase.of(about, rows, {name: schema[name] for name in rows})
        return Imported(self._database, case, sources, self.skipped, self._warnings())

    def _warnings(self) -> list[str]:
        counted = {
            f"values of {name} are no ISO 8601 or Unix time, and were passed over": count
            for name, count in self._clock.unread.items()
        } | {
            "times name no zone, and were taken for UTC; give --timezone if they are local": (
                self._clock.assumed
            ),
            "records of no known kind have no time that can be read": self._timeless,
            "Windows events came without their fields' names, so columns such as TargetUserName "
            "are empty; search their Message, or import the EVTX files": self._unnamed,
            f"values are over {LONGEST_VALUE} bytes, and go on in {LONG_VALUES}": self._store.cut,
        }
        return [
            *(f"skipped {place}" for place in self.skipped.places),
            *(f"{name} holds no event that can be read" for name in self._unread),
            *(f"{name} {_GARBLED}" for name in sorted(self.garbled)),
            *(f"{count:,} {what}" for what, count in counted.items() if count),
        ]


@contextmanager
def _room_on_disk(database: Path) -> Iterator[None]:
    try:
        yield
    except (apsw.FullError, apsw.IOError) as error:
        raise InputError(f"cannot write to {database.parent}: {error}") from None


def _about(connection: apsw.Connection, sources: Iterable[str]) -> str:
    ends = [
        connection.execute(
            f"SELECT time FROM {name} WHERE time NOT NULL ORDER BY event_id {order} LIMIT 1"
        ).get
        for name in sources
        for order in ("ASC", "DESC")
    ]
    times = [each[:19] for each in ends if each]
    span = f" They run from {min(times)} to {max(times)} UTC." if times else ""
    return f"These are an organisation's own logs.{span}"
