"""A level is a row of named attributes. The ten built-in ones are in data/levels.toml."""

from functools import cache
from typing import Any, Literal

from pydantic import Field

from blueteam_env.scenarios.wordlists import table
from blueteam_env.world.setting import Setting

Lead = Literal["first", "later", "mixed", "none"]


class Level(Setting, frozen=True):
    """Attributes:
    lead: The alert that opens the case. It is on the intruder's `first` step, or on a `later`
        one; or, if `mixed`, as often on a later step as on honest work. With `none` there is
        as often no lead as a false one.
    max_steps: The agent's budget.
    """

    lead: Lead
    max_steps: int = Field(ge=5, le=1000)


@cache
def rows() -> dict[str, dict[str, Any]]:
    """Each level's attributes, by its task's name."""
    data = table("siem/data/levels.toml")
    return {
        f"hunt@{number}": dict(zip(data["columns"], row, strict=True))
        for number, row in enumerate(data["rows"], start=1)
    }
