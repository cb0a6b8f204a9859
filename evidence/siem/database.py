"""Writes rows to an SQLite database."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import apsw

from blueteam_env.evidence.siem.schema import EVENTS, tables

Rows = Mapping[str, Iterable[Sequence[Any]]]  # by table, with values in the columns' order


def write_database(path: Path, rows: Rows) -> None:
    """Make a new file with every table, and the view that spans the events."""
    connection = apsw.Connection(str(path))
    try:
        connection.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF").fetchall()
        fill(connection, rows)
    finally:
        connection.close()


def fill(connection: apsw.Connection, rows: Rows) -> None:
    with connection:
        for table in tables().values():
            connection.execute(table.definition)
            marks = ", ".join("?" * len(table.columns))
            insert = f"INSERT INTO {table.name} VALUES ({marks})"
            connection.executemany(insert, rows.get(table.name, ()))
        spans = [
            f"SELECT event_id, time, host, '{table.name}' AS source FROM {table.name}"
            for table in tables().values()
            if not table.is_context
        ]
        connection.execute(f"CREATE VIEW {EVENTS} AS {' UNION ALL '.join(spans)}")
