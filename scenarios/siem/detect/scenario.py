"""The evidence of siem/detect, and how the cache on disk gives it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blueteam_env.graders.siem_detect import Answers, DetectKey
from blueteam_env.scenarios.disk_cache import kept
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.scenario import Case, SiemScenario

VISIBLE, HIDDEN = ".sqlite", ".hidden"  # the suffixes of its databases


@dataclass(frozen=True, kw_only=True, eq=False)
class DetectScenario(SiemScenario[DetectKey]):
    note: str  # what the rule must detect


class Built(BaseModel, defer_build=True):
    case: Case
    note: str
    answers: Answers


def generate(tier: str, draw: Draw, attributes: Mapping[str, Any]) -> DetectScenario:
    entry = kept(_build, Built, draw, attributes)
    built = entry.content
    return DetectScenario(
        tier=tier,
        key=DetectKey(built.answers, entry.path.with_suffix(HIDDEN), entry.restore),
        case=built.case,
        note=built.note,
        database=entry.path.with_suffix(VISIBLE),
        max_steps=attributes["max_steps"],
        restore=entry.restore,
    )


def _build(attributes: dict[str, Any], draw: Draw, path: Path) -> Built:
    from blueteam_env.scenarios.siem.detect.generator import build
    from blueteam_env.scenarios.siem.detect.levels import Level

    return build(Level(**attributes), draw, path)
