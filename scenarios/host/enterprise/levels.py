"""A level is a row of named attributes. The ten built-in ones are in data/levels.toml."""

from typing import Literal

from pydantic import Field

from blueteam_env.world.host.setting import ServerSetting


class Level(ServerSetting, frozen=True):
    """Attributes:
    lead: The alert that opens the case. It gives the hour of the intruder's `first` arrival, or
        the day on which it `later` fetched its program; or, if `mixed`, as often a day on which
        honest work did. With `none` there is no alert.
    max_steps: The agent's budget.
    """

    lead: Literal["first", "later", "mixed", "none"]
    max_steps: int = Field(ge=5, le=1000)
