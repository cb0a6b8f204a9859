"""A level is a row of named attributes. The ten built-in ones are in data/levels.toml."""

from typing import Any, Self

from pydantic import Field, model_validator

from blueteam_env.scenarios.levels import level_rows
from blueteam_env.world.setting import Setting, Share

MAX_ALERTS = 40  # so that the first observation holds them all
# The guide asks what vouches, looks for proofs, may have to read a second page, and reports.
_BESIDES_TRACING = 4


class Level(Setting, frozen=True):
    """Here `steps` and `hops` are those of each intruder.

    Attributes:
        alerts: The length of the queue.
        intruders: How many there are. They have nothing to do with each other.
        depth: The most queries that it takes to follow an alert back to where its session began.
        distance: At 0 any step is as likely to raise an alert. At 1 those that lie several logons
            from their beginning are far likelier.
        cover: The chance that a ticket names a place from which an intruder comes. Either it has
            expired, or the intruder asked for it.
        max_steps: The agent's budget.
    """

    alerts: int = Field(ge=5, le=MAX_ALERTS)
    intruders: int = Field(ge=1, le=8)
    depth: int = Field(ge=1, le=6)
    distance: Share
    cover: Share
    max_steps: int = Field(ge=5, le=1000)
    second_intruder: Share = Field(default=0, le=0, description="Give `intruders` instead.")

    @model_validator(mode="after")
    def _has_room_for_the_guide(self) -> Self:
        if self.max_steps < (least := self.depth + _BESIDES_TRACING):
            raise ValueError(f"a depth of {self.depth} needs max_steps of at least {least}")
        return self


def rows() -> dict[str, dict[str, Any]]:
    return level_rows("triage", "siem/triage/data/levels.toml")
