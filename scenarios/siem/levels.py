"""A level is a row of named attributes. The ten built-in ones are in data/levels.toml."""

from typing import Any, Literal

from pydantic import Field

from blueteam_env.scenarios.levels import level_rows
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


def rows() -> dict[str, dict[str, Any]]:
    return level_rows("hunt", "siem/data/levels.toml")
