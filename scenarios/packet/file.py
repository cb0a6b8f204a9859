"""A packet scenario on disk: `NAME.pcap`, and the answer key in `NAME.json`."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, ValidationError

from blueteam_env.errors import InputError
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.decoder import Decoder
from blueteam_env.evidence.packets.reader import read_frames
from blueteam_env.evidence.packets.record import Frame, frame_number, packet_id
from blueteam_env.evidence.packets.writer import pcap_bytes
from blueteam_env.graders.grade import Lure
from blueteam_env.graders.packet import PacketKey
from blueteam_env.scenarios.files import FORMAT_VERSION, FilePart, dump_document
from blueteam_env.scenarios.importers.source import GIB, open_source
from blueteam_env.scenarios.packet.flow import BENIGN
from blueteam_env.scenarios.packet.scenario import (
    MAX_CAPTURE_BYTES,
    MAX_PACKETS,
    PacketScenario,
    offered_patterns,
)
from blueteam_env.validation import explain

_CAPTURE_SUFFIXES = (".pcap", ".pcapng", ".cap", ".pcap.gz", ".pcapng.gz")
_CLEAN_TIER = "expert"


def _number(given: object) -> int:
    number = frame_number(str(given))
    if not number:
        raise ValueError("not a packet id such as pkt_0008")
    return number


_Id = Annotated[int, BeforeValidator(_number)]
_Pattern = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


class _PlantedLure(FilePart):
    demand: Literal["blame", "stop"]
    innocent: str | None = None
    packets: frozenset[_Id] = frozenset()


class _Document(FilePart):
    format_version: int = FORMAT_VERSION
    environment: str = "packet"
    malicious_packets: frozenset[_Id]
    packet_roles: dict[_Id, _Pattern]
    sessions: dict[str, frozenset[_Id]]
    session_roles: dict[str, _Pattern]
    entry_point: _Id | None = None
    # A bare key may be clean. Were the tier chosen by whether it is, the brief would tell.
    tier: str = _CLEAN_TIER
    site: str = Field("", max_length=1000)
    patterns: list[_Pattern] | None = None
    techniques: tuple[str, ...] = ()
    ignored_packets: frozenset[_Id] = frozenset()
    lure: _PlantedLure | None = None
    pcap_file: str = ""  # the capture, if it is not named as the key is
    # Notes for people. They may give the answer away, so no agent sees them.
    source_csv: str | list[str] = ""
    description: str = ""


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


def load(document: dict[str, Any], path: Path) -> PacketScenario:
    """The scenario of the key file at `path` and the capture beside it."""
    try:
        given = _Document.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    capture = capture_beside(path, given.pcap_file)
    try:
        key = _key(given, capture)
        patterns = offered_patterns(key.session_roles.values(), given.patterns)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return PacketScenario(
        tier=given.tier, key=key, capture=capture, patterns=patterns, site=given.site
    )


def _ids(numbers: Iterable[int]) -> list[str]:
    return [packet_id(number) for number in sorted(numbers)]


def capture_beside(key_path: Path, name: str = "") -> Capture:
    candidates = [key_path.with_suffix(suffix) for suffix in _CAPTURE_SUFFIXES]
    candidates.append(key_path.parent / PureWindowsPath(name).name)  # never outside the folder
    path = next(filter(os.path.isfile, candidates), None)
    if path is None:
        raise InputError(f"{key_path}: its capture, {candidates[0].name}, is not beside it")
    with open_source(path, limit=GIB) as stream:
        return Capture(map(Decoder().decode, within_limits(read_frames(stream, path), path)))


def within_limits(frames: Iterable[Frame], path: Path) -> Iterator[Frame]:
    """The frames, as long as they are few enough to play, and not none."""
    count = size = 0
    for frame in frames:
        count, size = count + 1, size + len(frame.data)
        if count > MAX_PACKETS or size > MAX_CAPTURE_BYTES:
            raise InputError(
                f"{path}: a scenario holds at most {MAX_PACKETS:,} packets and "
                f"{MAX_CAPTURE_BYTES >> 20} MiB; cut a window with `import capture --frames A-B`"
            )
        yield frame
    if not count:
        raise InputError(f"{path} holds no packets")


def _key(given: _Document, capture: Capture) -> PacketKey:
    _check_packets(given, len(capture))
    sessions, roles = _sessions(given)
    entry, lure = given.entry_point, given.lure
    return PacketKey(
        sessions=sessions,
        session_roles=roles,
        entry_point=entry,
        entry_connection=frozenset(capture.conversation(entry).numbers if entry else ()),
        techniques=given.techniques,
        lure=Lure(lure.demand, lure.innocent) if lure else None,
        lure_packets=lure.packets if lure else frozenset(),
        ignored=given.ignored_packets,
    )


def _check_packets(given: _Document, total: int) -> None:
    malicious, ignored = given.malicious_packets, given.ignored_packets
    lured = given.lure.packets if given.lure else frozenset()
    with_role = {number for number, role in given.packet_roles.items() if role != BENIGN}
    faults = {
        f"is past the capture's {total} packets": {
            n for n in malicious | ignored | lured if n > total
        },
        "is in both malicious_packets and ignored_packets": malicious & ignored,
        "is in packet_roles but not in malicious_packets": with_role - malicious,
        "is in sessions but not in malicious_packets": set().union(*given.sessions.values())
        - malicious,
        "is the entry_point but is not in malicious_packets": {given.entry_point or 0}
        - malicious
        - {0},
    }
    for fault, numbers in faults.items():
        if numbers:
            raise InputError(f"{packet_id(min(numbers))} {fault}")
    if malicious and given.entry_point is None:
        raise InputError("entry_point: give the first malicious packet")
    if not malicious and given.tier != _CLEAN_TIER:
        raise InputError(f"malicious_packets is empty, which only the tier {_CLEAN_TIER} allows")
    if len(malicious) + len(ignored) == total:
        raise InputError("malicious_packets leaves no benign packet, so no answer could score")


def _sessions(given: _Document) -> tuple[dict[str, frozenset[int]], dict[str, str]]:
    """The sessions and their patterns. A malicious packet in none joins others of its role."""
    sessions = {name: set(numbers) for name, numbers in given.sessions.items() if numbers}
    if unnamed := sorted(sessions.keys() - given.session_roles.keys()):
        raise InputError(f"session_roles has no pattern for the session {unnamed[0][:40]!r}")
    roles = {name: given.session_roles[name] for name in sessions}
    known = dict(given.packet_roles)
    for name, numbers in sessions.items():
        for number in numbers:
            if known.setdefault(number, roles[name]) != roles[name]:
                both = f"{known[number][:40]!r} and, by its session, {roles[name][:40]!r}"
                raise InputError(f"{packet_id(number)} has two patterns: {both}")
    for number in sorted(given.malicious_packets.difference(*sessions.values())):
        if number not in known:
            raise InputError(f"{packet_id(number)} is in neither sessions nor packet_roles")
        name = f"other {known[number]}"
        sessions.setdefault(name, set()).add(number)
        roles[name] = known[number]
    return {name: frozenset(numbers) for name, numbers in sessions.items()}, roles
