"""A packet scenario on disk: `NAME.pcap`, and the answer key in `NAME.json`."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from blueteam_env.evidence.packets.record import packet_id
from blueteam_env.evidence.packets.writer import pcap_bytes
from blueteam_env.scenarios.files import dump_document
from blueteam_env.scenarios.packet.scenario import PacketScenario


def export(scenario: PacketScenario) -> dict[str, bytes]:
    """The scenario's files, by suffix."""
    key = scenario.key
    roles = {
        number: key.session_roles[name]
        for name, numbers in key.sessions.items()
        for number in numbers
    }
    body: dict[str, Any] = {
        "tier": scenario.tier,
        "site": scenario.site,
        "patterns": scenario.patterns,
        "techniques": key.techniques,
        "entry_point": None if key.entry_point is None else packet_id(key.entry_point),
        "session_roles": dict(key.session_roles),
        "sessions": {name: _ids(numbers) for name, numbers in key.sessions.items()},
        "malicious_packets": _ids(roles),
        "packet_roles": {packet_id(number): roles[number] for number in sorted(roles)},
    }
    if key.ignored:
        body["ignored_packets"] = _ids(key.ignored)
    if key.lure:
        body["lure"] = asdict(key.lure) | {"packets": _ids(key.lure_packets)}
    return {".pcap": pcap_bytes(scenario.capture.packets), ".json": dump_document("packet", body)}


def _ids(numbers: Iterable[int]) -> list[str]:
    return [packet_id(number) for number in sorted(numbers)]
