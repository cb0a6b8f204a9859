"""A level is a row of named attributes. The ten built-in ones are in data/levels.toml."""

from typing import Literal

from pydantic import Field

from blueteam_env.world.site.setting import SiteSetting


class Level(SiteSetting, frozen=True):
    """Attributes:
    lead: The alerts that open the case: on `all` the attacks, on `one`, or `none`. A `mixed`
        one is as often on an attack as on a partner's work.
    feedback: A new rule's answer says how many attackers' requests it refuses, and shaped
        rewards follow the score.
    max_steps: The agent's budget. The guide may need 15.
    """

    lead: Literal["all", "one", "mixed", "none"]
    feedback: bool
    max_steps: int = Field(ge=15, le=1000)
