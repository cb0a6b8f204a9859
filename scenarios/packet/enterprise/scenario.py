"""An enterprise capture with its tables, and what its brief may tell."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from blueteam_env.graders.packet_enterprise import EnterpriseKey
from blueteam_env.scenarios.packet.scenario import CaptureScenario
from blueteam_env.scenarios.scenario import SqlScenario
from blueteam_env.scenarios.wordlists import table


class Case(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """What the agent is told.

    Attributes:
        about: The organisation and the span of its capture, in a sentence or two.
        rows: How many each table has.
        lead: The alert that opens the case, and how far to trust it.
    """

    about: str
    rows: dict[str, int]
    lead: str


@dataclass(frozen=True, kw_only=True, eq=False)
class EnterpriseScenario(CaptureScenario[EnterpriseKey], SqlScenario[EnterpriseKey]):
    case: Case


def stages() -> dict[str, Any]:
    """By the ATT&CK id that is each one's tag."""
    return table("packet/enterprise/data/stages.toml")
