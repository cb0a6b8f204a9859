"""A level is a row of named attributes. The ten built-in ones are in data/levels.toml."""

from typing import Literal

from pydantic import Field

from blueteam_env.world.traffic import Visitors


class Level(Visitors, frozen=True):
    """Attributes:
    lead: The alert that opens the case. It is `true` unless the capture is clean, or, if `mixed`,
        as often false. With `none` there is no alert.
    max_steps: The agent's budget.
    """

    lead: Literal["true", "mixed", "none"]
    max_steps: int = Field(ge=20, le=1000)
    # So that a capture stays within the packets that a scenario may have.
    machines: int = Field(ge=10, le=120)
    days: int = Field(ge=1, le=5)
    events: int = Field(ge=2000, le=50_000)
    errands: int = Field(ge=0, le=200)
    projects: int = Field(ge=0, le=40)
    # These belong to sensors and twins that a tap has none of.
    twins: Literal[0] = 0
    gaps: Literal[0] = 0
    skew: Literal[0] = 0
