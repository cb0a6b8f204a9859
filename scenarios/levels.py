"""Reads a task's built-in levels from its data file."""

from functools import cache
from typing import Any

from blueteam_env.scenarios.wordlists import table


@cache
def level_rows(task: str, file: str) -> dict[str, dict[str, Any]]:
    """Each level's attributes, by names such as `hunt@1`. The file has `columns` and `rows`."""
    data = table(file)
    return {
        f"{task}@{number}": dict(zip(data["columns"], row, strict=True))
        for number, row in enumerate(data["rows"], start=1)
    }
