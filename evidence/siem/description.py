"""A table's columns, for an analyst who has not met it."""

from pathlib import Path

from blueteam_env.errors import ActionError
from blueteam_env.evidence.siem.query import columns_of, run_query, unknown_table
from blueteam_env.evidence.siem.schema import EVENTS, tables

_EXAMPLE_LENGTH = 80
_MOST_COLUMNS = 150


def describe_table(path: Path, asked: str) -> str:
    known = columns_of(path)
    name = next((each for each in known if each.lower() == asked.strip().lower()), None)
    if name is None:
        raise ActionError(f"no such table: {asked[:80]}; {unknown_table(asked, known)}")
    table, columns = tables().get(name), known[name][:_MOST_COLUMNS]
    meanings = {each.name: each.meaning for each in (table or tables()["alerts"]).columns}
    meanings["source"] = "The table that holds the event."
    firsts = ", ".join(
        f"(SELECT substr({column}, 1, {_EXAMPLE_LENGTH}) FROM {_quoted(name)} WHERE {column} NOT IN ('', '-'))"
        for column in map(_quoted, columns)
    )
    examples = run_query(path, f"SELECT {firsts}").rows or [[None] * len(columns)]
    about = table.about if table else "every event table's rows" if name == EVENTS else "a table"
    lines = [
        f"{column}: {meanings.get(column, '')}"
        + (f" Example: {example!r}".replace("\\\\", "\\") if example else "")
        for column, example in zip(columns, examples[0], strict=True)
    ]
    return "\n".join([f"{name}: {about}", *lines])


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
