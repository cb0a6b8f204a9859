"""An intrusion to contain, and how a generated one comes from the cache on disk."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blueteam_env.graders.siem_contain import ContainKey, Plan
from blueteam_env.scenarios.disk_cache import kept
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.scenario import Case, SiemScenario


class Handover(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """What the agent is told of the footholds.

    Attributes:
        named: What removes the one that the lead names.
        done: What has been done already. That takes care of any foothold that has no trail.
    """

    named: Plan = Plan.model_construct()
    done: Plan = Plan.model_construct()


@dataclass(frozen=True, kw_only=True, eq=False)
class ContainScenario(SiemScenario[ContainKey]):
    handover: Handover
    costs: dict[str, dict[str, int]]


class Incident(BaseModel, defer_build=True):
    """All of a scenario but its tables."""

    case: Case
    handover: Handover
    costs: dict[str, dict[str, int]]
    key: ContainKey


def generate(tier: str, draw: Draw, attributes: Mapping[str, Any]) -> ContainScenario:
    incident = kept(_build, Incident, draw, attributes)
    return ContainScenario(
        tier=tier,
        database=incident.path.with_suffix(".sqlite"),
        max_steps=attributes["max_steps"],
        restore=incident.restore,
        **dict(incident.content),
    )


def _build(attributes: dict[str, Any], draw: Draw, path: Path) -> Incident:
    from blueteam_env.scenarios.siem.contain.generator import build
    from blueteam_env.scenarios.siem.contain.levels import Level

    return build(Level(**attributes), draw, path.with_suffix(".sqlite"))
