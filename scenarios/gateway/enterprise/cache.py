"""Gives a generated scenario from the cache on disk, which builds it if need be."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blueteam_env.graders.gateway_enterprise import Answers, EnterpriseKey
from blueteam_env.scenarios.disk_cache import kept
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.gateway.enterprise.scenario import (
    HIDDEN,
    LOG,
    Case,
    EnterpriseScenario,
)


class _Site(BaseModel, defer_build=True):
    case: Case
    answers: Answers


def generate(tier: str, draw: Draw, attributes: Mapping[str, Any]) -> EnterpriseScenario:
    site = kept(_build, _Site, draw, attributes)
    return EnterpriseScenario(
        tier=tier,
        key=EnterpriseKey(site.content.answers, site.path.with_suffix(HIDDEN), site.restore),
        case=site.content.case,
        database=site.path.with_suffix(LOG),
        max_steps=attributes["max_steps"],
        restore=site.restore,
    )


def _build(attributes: dict[str, Any], draw: Draw, path: Path) -> _Site:
    from blueteam_env.scenarios.gateway.enterprise.generator import build
    from blueteam_env.scenarios.gateway.enterprise.levels import Level

    case, answers = build(Level(**attributes), draw, path)
    return _Site(case=case, answers=answers)
