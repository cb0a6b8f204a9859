"""A user's imported logs, and what is learnt of them once, when they become a background."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw

from blueteam_env.evidence.siem.schema import Column, tables
from blueteam_env.scenarios import wordlists
from blueteam_env.scenarios.importers.logs.sources import catalogue

Row = dict[str, Any]
Samples = Mapping[str, Sequence[Row]]  # by kind
_SAMPLE = 2000  # rows of each kind


def facts() -> dict[str, Any]:
    return wordlists.table("siem/background/data/fitting.toml")


def kind_of(table: str, row: Row) -> str:
    """Such as `security 4624`, or `zeek_conn`."""
    number = row.get("EventID")
    return table if number is None else f"{table} {number}"


def machine_name(host: str) -> str:
    """As generated tasks write a Windows machine's: `ws7.corp.example` is `WS7`."""
    return re.sub(r"[^\w-]", "_", host.partition(".")[0]).upper()


def is_windows(table: str) -> bool:
    return table.startswith(("security", "system", "sysmon_", "powershell", "windows_"))


def kept_columns(connection: apsw.Connection, table: str) -> list[Column]:
    """A table that gets added rows loses the collector's own fields, which they would lack."""
    found = [
        Column(name, declared.split()[0], "")
        for name, declared in connection.execute(
            "SELECT name, type FROM pragma_table_info(?)", (table,)
        )
    ]
    if table not in tables():
        return found
    own, dull = tables()[table].columns, catalogue()["envelope"]["columns"].lower().split()
    return [*own, *(each for each in found[len(own) :] if each.name.lower() not in dull)]


def samples_of(database: Path, names: Sequence[str]) -> Samples:
    """Rows of each kind, from all over the recording, of the tables that generated tasks have."""
    samples: defaultdict[str, list[Row]] = defaultdict(list)
    with closing(apsw.Connection(str(database), apsw.SQLITE_OPEN_READONLY)) as connection:
        for table in filter(tables().__contains__, names):
            columns = [each.name for each in kept_columns(connection, table)]
            kind = "EventID" if "EventID" in columns else "NULL"
            listed = ", ".join(f'"{each}"' for each in columns)
            for values in connection.execute(
                f"SELECT {listed} FROM {table} WHERE event_id IN (SELECT event_id FROM ("
                f"SELECT event_id, row_number() OVER (PARTITION BY {kind} "
                f"ORDER BY event_id * 2654435761 % 4294967296) n FROM {table}) "
                f"WHERE n <= {_SAMPLE})"
            ):
                row = dict(zip(columns, values, strict=True))
                samples[kind_of(table, row)].append(row)
    return samples


def rows_in(samples: Samples, pattern: str) -> list[Row]:
    """Those of the kinds that match."""
    return [row for kind, rows in samples.items() if re.fullmatch(pattern, kind) for row in rows]
