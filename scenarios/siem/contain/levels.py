"""A level is a row of named attributes. The ten built-in ones are in data/levels.toml."""

from typing import Any, Literal

from pydantic import Field

from blueteam_env.scenarios.levels import level_rows
from blueteam_env.world.setting import Setting, Share


class Level(Setting, frozen=True):
    """Attributes:
    lead: The alert that opens the case names the intruder's `first` foothold, or a `later` one.
    max_steps: The agent's budget.
    backdoors: The chance that an intruder leaves a way back in each place that it reaches.
    spares: The chance that it takes a credential there for which it has no use yet.
    cover: The chance that a ticket names a place from which it comes. Either that has expired, or
        the intruder asked for it in another's name.
    others: Further unrelated intruders, each with all of the `steps` and `hops`.
    """

    lead: Literal["first", "later"]
    max_steps: int = Field(ge=5, le=1000)
    hops: int = Field(ge=1, le=12)
    backdoors: Share
    spares: Share
    cover: Share
    others: int = Field(ge=0, le=3)


def rows() -> dict[str, dict[str, Any]]:
    return level_rows("contain", "siem/contain/data/levels.toml")
