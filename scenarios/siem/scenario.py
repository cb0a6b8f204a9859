"""A hunt's evidence, and what its brief may tell."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from blueteam_env.graders.siem import HuntKey
from blueteam_env.scenarios.scenario import Scenario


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
class HuntScenario(Scenario[HuntKey]):
    """A hunt, whose tables are in a file.

    Attributes:
        max_steps: The budget that it was made for, which its exported file keeps.
        restore: Makes the database again, if it is one that a cache may delete.
    """

    case: Case
    database: Path
    max_steps: int | None = None
    restore: Callable[[], object] | None = None

    def present(self) -> Path:
        """The database, made again if need be."""
        if self.restore and not self.database.exists():
            self.restore()
        return self.database
