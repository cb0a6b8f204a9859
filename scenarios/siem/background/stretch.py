"""Takes a stretch of a recording's events, and writes it with added rows as one database."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import apsw

from blueteam_env.evidence.siem.database import Rows, fill
from blueteam_env.evidence.siem.query import open_database, quoted
from blueteam_env.evidence.siem.schema import EVENTS, LONG_VALUES, STAMP, Table, tables
from blueteam_env.scenarios.siem.background.profile import Profile, seconds
from blueteam_env.scenarios.siem.background.recording import is_windows, kept_columns, machine_name
from blueteam_env.world.dice import Dice
from blueteam_env.world.organisation import DAY, HOUR
from blueteam_env.world.sensors.log import timestamp

MOST_EVENTS = 250_000  # as many as the largest level has, for which queries' limits were set
_WRITES = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE | apsw.SQLITE_OPEN_URI
_LEAST_SHARE = 0.7  # of the events on the chosen days


@dataclass(frozen=True, slots=True)
class Real:
    """A recorded event. `number` is its id in the recording."""

    number: int
    time: str
    host: str | None
    table: str


@dataclass(frozen=True)
class Stretch:
    """`start` is the midnight, by the office's clock, at which the scenario's days begin."""

    start: float
    events: list[Real]


def take_stretch(dice: Dice, recording: Path, profile: Profile, days: int) -> Stretch:
    """Days around an event drawn at random, so that none falls in a gap of the recording."""
    offset = profile.cast.utc_offset * HOUR
    with closing(open_database(recording)) as connection:

        def ids(where: str, *values: str) -> tuple[int, int]:
            sql = f"SELECT min(event_id), max(event_id) FROM {EVENTS} WHERE {where}"
            first, last = connection.execute(sql, values).get
            return first, last

        drawn = dice.integer(*ids("time NOT NULL"))
        at = seconds(connection.execute(f"SELECT time FROM {EVENTS} WHERE event_id = {drawn}").get)
        day, first, last = (
            int((each + offset) // DAY) for each in (at, profile.first, profile.last)
        )
        # Within a long recording, or around all of a short one.
        earliest, latest = sorted((first, last - days + 1))
        start = dice.integer(max(earliest, day - days + 1), min(latest, day)) * DAY - offset
        low, high = ids("time >= ? AND time < ?", timestamp(start), timestamp(start + days * DAY))
        size = min(MOST_EVENTS, round((high - low + 1) * dice.uniform(_LEAST_SHARE, 1)))
        low = dice.integer(low, high - size + 1)
        rows = connection.execute(
            f"SELECT * FROM {EVENTS} WHERE event_id BETWEEN {low} AND {low + size - 1} ORDER BY 1"
        )
        return Stretch(start, [Real(*each) for each in rows])


def schema_of(recording: Path, profile: Profile) -> dict[str, Table]:
    """Every generated table, and the recording's own, each with the columns that it keeps."""
    schema = dict(tables())
    with closing(open_database(recording)) as connection:
        for name, heading in profile.headings.items():
            columns = tuple(kept_columns(connection, name))
            schema[name] = Table(name, heading.about, heading.is_context, columns, heading.main)
    return schema


def write_merged(
    database: Path,
    recording: Path,
    schema: Mapping[str, Table],
    added: Rows,
    real: Sequence[tuple[int, Real]],
    blanked: Mapping[str, Sequence[str]],
) -> tuple[dict[str, Table], dict[str, int]]:
    """Write both. Returns the tables that have rows, and the number of each one's rows.

    Args:
        real: Each recorded event, after its new id.
        blanked: For a kind of record, the columns that its real rows are to lose.
    """
    with closing(apsw.Connection(str(database), _WRITES)) as connection:
        connection.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF").fetchall()
        fill(connection, added, schema)
        connection.execute("ATTACH ? AS recording", (f"{recording.as_uri()}?immutable=1",))
        connection.execute("BEGIN; CREATE TEMP TABLE ids (number INTEGER PRIMARY KEY, id, host)")
        connection.executemany(
            "INSERT INTO ids VALUES (?, ?, ?)",
            ((each.number, event_id, host_of(each)) for event_id, each in real),
        )
        for name in dict.fromkeys(each.table for _, each in real):
            connection.execute(_copy(schema[name], blanked))
        if LONG_VALUES in schema:
            connection.execute(
                f"INSERT INTO {LONG_VALUES} SELECT id, field, part, text "
                f"FROM recording.{LONG_VALUES} JOIN ids ON number = event"
            )
        connection.execute("COMMIT; DETACH recording")
        counts = {name: connection.execute(f"SELECT count(*) FROM {name}").get for name in schema}
        counts = {name: count for name, count in counts.items() if count}
        return {name: _with_filled_main(connection, schema[name]) for name in counts}, counts


def host_of(event: Real) -> str | None:
    return machine_name(event.host) if event.host and is_windows(event.table) else event.host


def _copy(table: Table, blanked: Mapping[str, Sequence[str]]) -> str:
    lost = {k.partition(" ")[2]: v for k, v in blanked.items() if k.split()[0] == table.name}

    def value(name: str) -> str:
        numbers = [number for number, names in lost.items() if name in names]
        if numbers == [""]:
            return "NULL"
        own = f"e.{quoted(name)}"
        return f"iif(EventID IN ({', '.join(numbers)}), NULL, {own})" if numbers else own

    values = ", ".join(value(each.name) for each in table.columns[len(STAMP) :])
    return (
        f"INSERT INTO main.{table.name} SELECT ids.id, e.time, ids.host, {values} "
        f"FROM ids JOIN recording.{table.name} e ON e.event_id = ids.number"
    )


def _with_filled_main(connection: apsw.Connection, table: Table) -> Table:
    """The opening names no column that is gone or empty."""
    names = [each.name for each in table.columns]
    ours = tables()[table.name].main if table.name in tables() else ()
    main = [
        name
        for name in dict.fromkeys([*ours, *table.main])
        if name in names
        and connection.execute(
            f"SELECT 1 FROM {table.name} WHERE {quoted(name)} NOT NULL LIMIT 1"
        ).get
    ]
    return replace(table, main=tuple(main))
