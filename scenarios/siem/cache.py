"""Gives a generated hunt from the cache on disk, which builds it if need be."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blueteam_env.graders.siem import HuntKey
from blueteam_env.scenarios.disk_cache import kept
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.scenario import Case, HuntScenario


class _Hunt(BaseModel, defer_build=True):
    case: Case
    key: HuntKey


def generate(tier: str, draw: Draw, attributes: Mapping[str, Any]) -> HuntScenario:
    hunt = kept(_build, _Hunt, draw, attributes)
    return HuntScenario(
        tier=tier,
        key=hunt.content.key,
        case=hunt.content.case,
        database=hunt.path.with_suffix(".sqlite"),
        max_steps=attributes["max_steps"],
        restore=hunt.restore,
    )


def _build(attributes: dict[str, Any], draw: Draw, path: Path) -> _Hunt:
    from blueteam_env.scenarios.siem.generator import build
    from blueteam_env.scenarios.siem.levels import Level

    case, key = build(Level(**attributes), draw, path.with_suffix(".sqlite"))
    return _Hunt(case=case, key=key)
