"""A table's columns, for an analyst who has not met it."""

from pathlib import Path

from blueteam_env.errors import ActionError
from blueteam_env.evidence.siem.query import columns_of, quoted, run_query, unknown_table
from blueteam_env.evidence.siem.results import Cell
from blueteam_env.evidence.siem.schema import EVENTS, Schema, tables

_EXAMPLE_LENGTH = 80
_MOST_COLUMNS = 150
_MOST_NAMES = 4000  # characters, of the columns after those
_COLUMNS_A_QUERY = 20  # so that neither the query nor its row is too long


def describe_table(path: Path, asked: str, schema: Schema | None = None) -> str:
    known = columns_of(path)
    name = next((each for each in known if each.lower() == asked.strip().lower()), None)
    if name is None:
        raise ActionError(f"no such table: {asked[:80]}; {unknown_table(asked, known)}")
    table, columns = (schema or tables()).get(name), known[name][:_MOST_COLUMNS]
    # A table that is not one of ours may still have the columns that all event tables have.
    meanings = {each.name: each.meaning for each in (table or tables()["alerts"]).columns}
    meanings["source"] = "The table that holds the event."
    about = table.about if table else "every event table's rows" if name == EVENTS else "a table"
    lines = [f"{name}: {about}"]
    for column, example in zip(columns, _examples(path, name, columns), strict=True):
        shown = f" Example: {example!r}".replace("\\\\", "\\") if example else ""
        lines.append(f"{column}: {meanings.get(column, '')}{shown}")
    if others := known[name][_MOST_COLUMNS:]:
        lines.append(f"And {len(others)} more: {' '.join(others)[:_MOST_NAMES]}")
    return "\n".join(lines)


def _examples(path: Path, table: str, columns: list[str]) -> list[Cell]:
    """Each column's first value that says something."""
    firsts = [
        f"(SELECT substr({column}, 1, {_EXAMPLE_LENGTH}) FROM {quoted(table)} "
        f"WHERE {column} NOT IN ('', '-')) AS c"
        for column in map(quoted, columns)
    ]
    examples: list[Cell] = []
    for start in range(0, len(firsts), _COLUMNS_A_QUERY):
        sql = f"SELECT {', '.join(firsts[start : start + _COLUMNS_A_QUERY])}"
        examples += run_query(path, sql).rows[0]
    return examples
