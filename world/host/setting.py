"""The dials of a server's simulation."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from blueteam_env.world.setting import Setting, Share

_SITTINGS_A_DAY = 6  # that change the server. No two overlap


class ServerSetting(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """Attributes:
    machines: The organisation's. About one in seven belongs to an engineer with an account here.
    days: The length of the logs.
    software: The share of each package's files that is installed.
    visits: Honest logons a day that only look.
    customers: Visitors to the site, a day.
    sittings: How often the intruder comes.
    breaks: How many of its later sittings begin afresh, with another stolen account from another
        machine. The others come through a key, an account or a page that it left the time before.
    projects: Honest series of sittings, planned as the intruder's is.
    errands: Honest sittings that stand alone.
    stealth: At 0 an intruder guesses a password from outside, and its program is plainly a
        backdoor. At 1 it mostly comes from inside, and its program is like any other.
    likeness: The share of honest work that begins as an intruder's would, and that only a
        ticket or a VPN record clears.
    logs_commands: Whether the server logs every command.
    """

    machines: int = Field(ge=20, le=400)
    days: int = Field(ge=7, le=90)
    software: Share
    visits: float = Field(ge=0, le=60)
    customers: float = Field(ge=1, le=500)
    sittings: int = Field(ge=1, le=8)
    breaks: int = Field(ge=0, le=7)
    projects: int = Field(ge=0, le=80)
    errands: int = Field(ge=0, le=200)
    stealth: Share
    likeness: Share
    logs_commands: bool

    @model_validator(mode="after")
    def _has_time_for_the_work(self) -> Self:
        if self.breaks >= self.sittings:
            raise ValueError("breaks must be fewer than sittings")
        work = (self.projects + 1) * self.sittings + self.errands
        if work > _SITTINGS_A_DAY * self.days:
            raise ValueError(f"{work} sittings need at least {-(-work // _SITTINGS_A_DAY)} days")
        return self

    def of_world(self) -> Setting:
        """Unchecked, since the limit on days is for a world in which every machine is watched."""
        return Setting.model_construct(
            machines=self.machines, days=self.days, stealth=self.stealth, likeness=self.likeness,
            churn=True, gaps=0, loss=0, skew=0, events=0, steps=0, hops=0, dead_ends=0,
            second_intruder=0, twins=0, errands=0, projects=0,
        )  # fmt: skip
