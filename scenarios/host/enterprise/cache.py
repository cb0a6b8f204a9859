"""Gives a generated server from the cache on disk, which builds it if need be."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blueteam_env.graders.host_enterprise import EnterpriseKey
from blueteam_env.scenarios.disk_cache import kept
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.host.enterprise.scenario import Case, EnterpriseScenario


class _Built(BaseModel, defer_build=True):
    case: Case
    key: EnterpriseKey


def generate(tier: str, draw: Draw, attributes: Mapping[str, Any]) -> EnterpriseScenario:
    built = kept(_build, _Built, draw, attributes).content
    return EnterpriseScenario.of(tier, built.case, built.key, attributes["max_steps"])


def _build(attributes: dict[str, Any], draw: Draw, path: Path) -> _Built:
    from blueteam_env.scenarios.host.enterprise.generator import build
    from blueteam_env.scenarios.host.enterprise.levels import Level

    case, key = build(Level(**attributes), draw)
    return _Built(case=case, key=key)
