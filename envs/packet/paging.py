"""Keeps a listing within its share of the agent's context, and says how to get the rest."""

from collections.abc import Iterable

from blueteam_env.errors import ActionError

_MAX_CHARACTERS = 15_000


def fitting(rows: Iterable[str], budget: int = _MAX_CHARACTERS) -> list[str]:
    """The first rows that fit in `budget` characters; always at least one."""
    kept: list[str] = []
    for row in rows:
        budget -= len(row) + 1
        if kept and budget < 0:
            break
        kept.append(row)
    return kept


def check_offset(offset: int, total: int, things: str) -> None:
    if offset and offset >= total:
        raise ActionError(f"offset {offset} is past the end; there are {total} {things}")


def page(heading: Iterable[str], rows: list[str], offset: int, total: int) -> str:
    end = offset + len(rows)
    more = [f"[{total - end} more: repeat with offset={end}]"] if end < total else []
    return "\n".join([*heading, *rows, *more])
