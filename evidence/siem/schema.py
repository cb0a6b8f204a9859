"""The tables, their columns, and what each column means."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

STAMP = ("event_id", "time", "host")  # the first columns of every event table
EVENTS = "events"  # the view that spans them
LONG_VALUES = "long_values"  # a table of imported logs


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    meaning: str


@dataclass(frozen=True)
class Table:
    """One source's records, or a list that the organisation keeps.

    Attributes:
        is_context: It says how things stand, like the asset list, and holds no events.
        main: The columns that an analyst needs most.
    """

    name: str
    about: str
    is_context: bool
    columns: tuple[Column, ...]
    main: tuple[str, ...]

    @property
    def definition(self) -> str:
        """Text compares without case, as the names of Windows machines and accounts do."""
        columns = [
            f'"{each.name}" {each.type}'
            + (" PRIMARY KEY" if each.name == "event_id" else "")
            + (" COLLATE NOCASE" if each.type == "TEXT" else "")
            for each in self.columns
        ]
        return f"CREATE TABLE {self.name} ({', '.join(columns)})"


Schema = Mapping[str, Table]
_SIEM = Path(__file__).parent / "data" / "tables.toml"


@cache
def tables(file: Path = _SIEM) -> Schema:
    """A SIEM's tables, or those of another file of the same form."""
    document = tomllib.loads(file.read_text("utf-8"))
    return {name: _table(name, entry, document) for name, entry in document["tables"].items()}


def _table(name: str, entry: dict[str, Any], common: dict[str, Any]) -> Table:
    is_context, main = entry.get("context", False), entry["main"].split()
    names = [*(() if is_context else STAMP), *main, *entry.get("more", "").split()]
    meanings = common["meanings"] | entry["meanings"]
    types = dict.fromkeys(f"{common['integers']} {entry.get('integers', '')}".split(), "INTEGER")
    types |= dict.fromkeys(common["reals"].split(), "REAL")
    columns = tuple(Column(each, types.get(each, "TEXT"), meanings[each]) for each in names)
    return Table(name, entry["about"], is_context, columns, tuple(main))
