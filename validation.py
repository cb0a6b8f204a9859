"""Turns pydantic's reports into one short line."""

from pydantic import ValidationError

_SHOWN = 4


def explain(error: ValidationError) -> str:
    """Name each bad field and its fault, without echoing the input."""
    faults = [
        f"{'.'.join(str(part)[:40] for part in fault['loc']) or 'value'}: "
        + fault["msg"].removeprefix("Value error, ")
        for fault in error.errors(include_input=False, include_url=False)
    ]
    more = f"; and {len(faults) - _SHOWN} more" if len(faults) > _SHOWN else ""
    return "; ".join(faults[:_SHOWN]) + more
