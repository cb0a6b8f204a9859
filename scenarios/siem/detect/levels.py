"""A level is a row of named attributes. The ten built-in ones are in data/levels.toml."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from blueteam_env.scenarios.levels import level_rows
from blueteam_env.world.setting import Setting, Share


class Level(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """Attributes:
    max_steps: The agent's budget.
    machines: Workstations and servers.
    days: The length of the visible logs. One hidden day follows them.
    events: About how many records ordinary life gives, the hidden day included.
    errands: Honest work that looks like other attacks.
    rule: Whether the behaviour is a `single` event, needs a `correlation`, or may be `either`.
    is_count_stated: The note gives the number that makes a burst. If not, its case shows it.
    instances: On the hidden day.
    near_misses: Honest actions on the hidden day that fall just short of the behaviour.
    approvals: Those for the behaviour that are in force on the hidden day.
    uses: About how often each is used on that day.
    mimicry: The share of instances that break only one term of an approval.
    indirection: The share of terms that must be looked up in a list, or in the earlier days.
    changes: The share of approvals that are new or amended. There are half as many void ones.
    provisos: The share of approvals that hold only at some hours, and of groups with an exception.
    moves: The share of the teams, machines, programs and partners named that a notice changes.
    precedents: The share of approvals that do not name the work, but cite an event of it.
    other_approvals: Those for other work.
    disguise: The share of Windows actions that run a renamed copy of their tool.
    """

    max_steps: int = Field(ge=5, le=1000)
    machines: int = Field(ge=16, le=400)
    days: int = Field(ge=1, le=4)
    events: int = Field(ge=2000, le=300_000)
    errands: int = Field(ge=0, le=500)
    rule: Literal["single", "either", "correlation"]
    is_count_stated: bool
    instances: int = Field(ge=20, le=40)
    near_misses: int = Field(ge=0, le=100)
    approvals: int = Field(ge=1, le=48)
    uses: int = Field(ge=3, le=80)
    mimicry: Share
    indirection: Share
    changes: Share
    provisos: Share
    moves: Share
    precedents: Share
    other_approvals: int = Field(ge=0, le=400)
    disguise: Share

    @property
    def setting(self) -> Setting:
        """A well-watched world with no intruder of its own."""
        return Setting(
            machines=self.machines,
            days=self.days + 1,
            events=self.events,
            **dict.fromkeys(("hops", "stealth", "dead_ends", "second_intruder", "twins"), 0),
            **dict.fromkeys(("errands", "projects", "gaps", "loss", "skew"), 0),
            steps=3,
            likeness=self.mimicry,
            churn=False,
        )


def rows() -> dict[str, dict[str, Any]]:
    return level_rows("detect", "siem/detect/data/levels.toml")
