"""An incident's files: the capture, and one JSON file that holds the three sources' own."""

import json
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.request import canonical
from blueteam_env.graders.incident import LinksKey
from blueteam_env.scenarios.files import FilePart, dump_document
from blueteam_env.scenarios.gateway import files as gateway_files
from blueteam_env.scenarios.host import files as host_files
from blueteam_env.scenarios.incident.scenario import TIER, IncidentScenario, combine
from blueteam_env.scenarios.packet import file as packet_files
from blueteam_env.validation import explain


class _Key(FilePart):
    first_attacker_ip: str = Field(min_length=1)
    entry_request_id: str
    download_frames: list[int] = Field(min_length=1)
    techniques: list[str] = Field(default=[])


class _Document(FilePart):
    format_version: int = 1
    environment: str = "incident"
    tier: str = Field(TIER, pattern=f"^{TIER}$")
    clock_skew: int = 0
    answer_key: _Key
    packet: dict[str, Any]
    host: dict[str, Any]
    gateway: dict[str, Any]


def load(document: dict[str, Any], path: Path) -> IncidentScenario:
    try:
        given = _Document.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    packet = packet_files.load(given.packet, path)
    host = host_files.load(given.host, path)
    gateway = gateway_files.load(given.gateway, path)
    key = given.answer_key
    if all(each.request_id != key.entry_request_id for each in gateway.traffic.backlog):
        raise InputError(f"{path}: answer_key.entry_request_id is not in the gateway's backlog")
    if not all(1 <= number <= len(packet.capture) for number in key.download_frames):
        raise InputError(f"{path}: answer_key.download_frames names a frame that the capture lacks")
    links = LinksKey(
        canonical(key.first_attacker_ip),
        key.entry_request_id,
        frozenset(key.download_frames),
        tuple(key.techniques),
    )
    return combine((packet, host, gateway), links, given.clock_skew)


def export(scenario: IncidentScenario) -> dict[str, bytes]:
    packet, host, gateway = scenario.parts
    packet_part, links = packet_files.export(packet), scenario.key.links
    body = {
        "tier": scenario.tier,
        "clock_skew": scenario.clock_skew,
        "answer_key": {
            "first_attacker_ip": links.first_attacker_ip,
            "entry_request_id": links.entry_request_id,
            "download_frames": sorted(links.download_packets),
            "techniques": links.techniques,
        },
        "packet": json.loads(packet_part[".json"]),
        "host": json.loads(host_files.export(host)[".json"]),
        "gateway": json.loads(gateway_files.export(gateway)[".json"]),
    }
    return {".pcap": packet_part[".pcap"], ".json": dump_document("incident", body)}
