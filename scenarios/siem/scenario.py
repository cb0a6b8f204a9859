"""A siem task's evidence, and what its brief may tell."""

from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from blueteam_env.graders.siem import HuntKey
from blueteam_env.scenarios.scenario import SqlScenario

K = TypeVar("K")


class Case(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """What the agent is told.

    Attributes:
        about: The organisation and the span of its logs, in a sentence or two.
        rows: How many each table has.
        lead: The alert that opens the case, if there is one.
        is_lead_sure: At this level, a lead is true unless the scenario is clean.
    """

    about: str
    rows: dict[str, int]
    lead: dict[str, str | int] | None = None
    is_lead_sure: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class SiemScenario(SqlScenario[K]):
    case: Case


@dataclass(frozen=True, kw_only=True, eq=False)
class HuntScenario(SiemScenario[HuntKey]):
    """A scenario of siem/hunt."""
