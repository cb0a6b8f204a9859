"""The dials of a simulation."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

Share = Annotated[float, Field(ge=0, le=1)]


class Setting(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """How large a world is, how careful its intruders are, and how well it is watched.

    Attributes:
        machines: Workstations and servers.
        days: The length of the logs.
        events: About how many records the sensors write.
        steps: About how many techniques the intruders use, all together.
        hops: How often an intruder moves to another machine, service or account.
        stealth: At 0 an intruder uses known tools from one address. At 1 it uses built-in ones,
            changes its address and its names, and hides in change windows.
        dead_ends: Moves that an intruder tries and that fail.
        second_intruder: The chance of two unrelated intruders.
        twins: Honest look-alikes for each step, on the same machines and accounts where they fit.
        errands: Honest look-alikes of other techniques, anywhere.
        projects: Honest chains of steps, over several machines and accounts.
        likeness: The share of look-alikes that use the very commands that an intruder would.
            Their tickets also grow fewer and vaguer with it.
        gaps: The share of Windows machines without Sysmon.
        loss: The share of records that are dropped.
        skew: The most seconds by which a machine's clock is off.
        churn: Whether laptops get another address each day.
    """

    machines: int = Field(ge=10, le=400)
    days: int = Field(ge=1, le=14)
    events: int = Field(ge=2000, le=1_000_000)
    steps: int = Field(ge=3, le=60)
    hops: int = Field(ge=0, le=12)
    stealth: Share
    dead_ends: int = Field(ge=0, le=5)
    second_intruder: Share
    twins: float = Field(ge=0, le=10)
    errands: int = Field(ge=0, le=2000)
    projects: int = Field(ge=0, le=200)
    likeness: Share
    gaps: Share
    loss: float = Field(ge=0, le=0.2)
    skew: float = Field(ge=0, le=120)
    churn: bool

    @model_validator(mode="after")
    def _has_time_to_move(self) -> Self:
        if self.hops > 3 * self.days:
            raise ValueError(f"{self.hops} hops need at least {-(-self.hops // 3)} days")
        return self
