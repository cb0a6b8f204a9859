"""Turns pydantic's reports into one short line."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

_SHOWN = 4


def explain(error: ValidationError) -> str:
    """Name each bad field and its fault, without echoing the input."""
    return describe_faults(error.errors(include_input=False, include_url=False))


def describe_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    """The same, for the list that FastAPI keeps in place of the error."""
    lines = [
        f"{'.'.join(str(part)[:40] for part in fault['loc']) or 'value'}: "
        + fault["msg"].removeprefix("Value error, ")
        for fault in faults[:_SHOWN]
    ]
    more = f"; and {len(faults) - _SHOWN} more" if len(faults) > _SHOWN else ""
    return "; ".join(lines) + more
