"""A scenario as files: NAME.pcap and NAME.sqlite, which hold nothing of the key, and NAME.json.

A generated one comes from the cache on disk, which builds it if need be.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError, model_validator

from blueteam_env.errors import InputError
from blueteam_env.evidence.packets.writer import pcap_bytes
from blueteam_env.graders.packet_enterprise import EnterpriseKey
from blueteam_env.scenarios.disk_cache import kept
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.files import FilePart, dump_document
from blueteam_env.scenarios.packet.enterprise.scenario import Case, EnterpriseScenario, stages
from blueteam_env.scenarios.packet.file import capture_beside
from blueteam_env.validation import explain


class _Built(BaseModel, defer_build=True):
    case: Case
    key: EnterpriseKey


class _File(FilePart):
    format_version: int | None = None
    environment: str | None = None
    tier: str
    max_steps: int | None = None
    case: Case
    answer_key: EnterpriseKey

    @model_validator(mode="after")
    def _can_be_graded(self) -> Self:
        key = self.answer_key
        groups = [*key.campaigns.values(), *(each.connections for each in key.honest)]
        if unknown := sorted(key.campaigns.keys() - stages().keys()):
            raise ValueError(f"{unknown[0]!r:.40} is none of the tags {', '.join(stages())}")
        if not all(groups) or sum(map(len, groups)) != len(key.weights):
            raise ValueError("each campaign and honest activity needs connections of its own")
        if bool(key.campaigns) != bool(key.entries):
            raise ValueError("give both campaigns and intrusions with entries, or neither")
        if any(each.hop not in range(len(key.trail)) for each in key.intrusions):
            raise ValueError("an intrusion's hop is not in the trail")
        return self


def generate(tier: str, draw: Draw, attributes: Mapping[str, Any]) -> EnterpriseScenario:
    built = kept(_build, _Built, draw, attributes)
    if not built.path.with_suffix(".pcap").exists():  # the cache let it go just then
        built.restore()
    return EnterpriseScenario(
        tier=tier,
        key=built.content.key,
        case=built.content.case,
        capture=capture_beside(built.path),
        patterns=tuple(stages()),
        database=built.path.with_suffix(".sqlite"),
        max_steps=attributes["max_steps"],
        restore=built.restore,
    )


def _build(attributes: dict[str, Any], draw: Draw, path: Path) -> _Built:
    from blueteam_env.scenarios.packet.enterprise.generator import build
    from blueteam_env.scenarios.packet.enterprise.levels import Level

    case, key = build(Level(**attributes), draw, path)
    return _Built(case=case, key=key)


def export(scenario: EnterpriseScenario) -> dict[str, bytes]:
    body = {
        "tier": scenario.tier,
        "max_steps": scenario.max_steps,
        "case": scenario.case.model_dump(),
        "answer_key": scenario.key.model_dump(mode="json"),
    }
    return {
        ".json": dump_document("packet", body),
        ".pcap": pcap_bytes(scenario.capture.packets),
        ".sqlite": scenario.present().read_bytes(),
    }


def load(document: dict[str, Any], path: Path) -> EnterpriseScenario:
    try:
        file = _File.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    database, capture = path.absolute().with_suffix(".sqlite"), capture_beside(path)
    if not database.is_file():
        raise InputError(f"{path} needs its tables beside it, in {database.name}")
    key, firsts = file.answer_key, {each.numbers[0] for each in capture.conversations}
    if strays := (key.weights.keys() | key.entries) - firsts:
        raise InputError(f"{path}: frame {min(strays)} is not the first of a connection")
    return EnterpriseScenario(
        tier=file.tier,
        key=key,
        case=file.case,
        capture=capture,
        patterns=tuple(stages()),
        database=database,
        max_steps=file.max_steps,
    )
