"""Gives a generated triage from the cache on disk, which builds it if need be."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blueteam_env.graders.siem_triage import TriageKey
from blueteam_env.scenarios.disk_cache import kept
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.scenario import Case
from blueteam_env.scenarios.siem.triage.scenario import Alert, TriageScenario


class _Triage(BaseModel, defer_build=True):
    case: Case
    queue: tuple[Alert, ...]
    key: TriageKey


def generate(tier: str, draw: Draw, attributes: Mapping[str, Any]) -> TriageScenario:
    triage = kept(_build, _Triage, draw, attributes)
    return TriageScenario(
        tier=tier,
        key=triage.content.key,
        case=triage.content.case,
        queue=triage.content.queue,
        database=triage.path.with_suffix(".sqlite"),
        max_steps=attributes["max_steps"],
        restore=triage.restore,
    )


def _build(attributes: dict[str, Any], draw: Draw, path: Path) -> _Triage:
    from blueteam_env.scenarios.siem.triage.generator import build
    from blueteam_env.scenarios.siem.triage.levels import Level

    case, queue, key = build(Level(**attributes), draw, path.with_suffix(".sqlite"))
    return _Triage(case=case, queue=queue, key=key)
