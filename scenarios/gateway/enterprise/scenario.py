"""The log of a site, and what the brief may tell."""

from dataclasses import dataclass

from pydantic import BaseModel

from blueteam_env.graders.gateway_enterprise import EnterpriseKey
from blueteam_env.scenarios.scenario import SqlScenario

LOG, HIDDEN = ".sqlite", ".hidden"  # the suffixes of its databases


class Case(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """Attributes:
    about: The site, the span of its log and any alerts.
    rows: How many each table has.
    attacks: The ids of the attackers' requests in the log, at the levels that give feedback.
    """

    about: str
    rows: dict[str, int]
    attacks: tuple[int, ...] | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class EnterpriseScenario(SqlScenario[EnterpriseKey]):
    case: Case
