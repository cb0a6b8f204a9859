"""Writes rows to an SQLite database."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import apsw

from blueteam_env.evidence.siem.schema import EVENTS, Schema, tables

Rows = Mapping[str, Iterable[Sequence[Any]]]  # by table, with values in the columns' order


def write_database(path: Path, rows: Rows, schema: Schema | None = None) -> None:
    """Make a new file with every table, by default a SIEM's, and the view that spans the events."""
    connection = apsw.Connection(str(path))
    try:
        connection.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF").fetchall()
        fill(connection, rows, schema)
    finally:
        connection.close()


def fill(connection: apsw.Connection, rows: Rows, schema: Schema | None = None) -> None:
    schema = schema or tables()
    with connection:
        for table in schema.values():
            connection.execute(table.definition)
            marks = ", ".join("?" * len(table.columns))
            insert = f"INSERT INTO {table.name} VALUES ({marks})"
            connection.executemany(insert, rows.get(table.name, ()))
        spans = [
            f"SELECT event_id, time, host, '{table.name}' AS source FROM {table.name}"
            for table in schema.values()
            if not table.is_context
        ]
        if spans:
            connection.execute(f"CREATE VIEW {EVENTS} AS {' UNION ALL '.join(spans)}")
