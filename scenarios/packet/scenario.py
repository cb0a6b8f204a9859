"""A capture with its answer key."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from blueteam_env.errors import InputError
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.graders.packet import PacketKey
from blueteam_env.scenarios.scenario import Scenario

K = TypeVar("K")
PATTERNS = (
    "ddos",
    "web_bruteforce",
    "web_xss",
    "web_sql_injection",
    "dos_hulk",
    "dos_goldeneye",
    "dos_slowloris",
    "dos_slowhttptest",
    "heartbleed",
    "port_scan",
    "ssh_bruteforce",
    "dns_tunnel",
    "c2_beacon",
    "exfiltration",
)
OWN_TIER = "hard"  # whose step budget a user's own capture gets
MAX_PACKETS, MAX_CAPTURE_BYTES = 200_000, 256 << 20
_PATTERN_NAME = re.compile(r"\w[\w.-]{0,39}")
_MAX_PATTERNS = 30


@dataclass(frozen=True, kw_only=True, eq=False)
class CaptureScenario(Scenario[K]):
    capture: Capture
    patterns: tuple[str, ...] = PATTERNS  # the tags that the brief offers
    site: str = ""  # what the brief says of the network, such as its inside ranges


@dataclass(frozen=True, kw_only=True, eq=False)
class PacketScenario(CaptureScenario[PacketKey]):
    pass


def offered_patterns(used: Iterable[str], listed: Iterable[str] | None = None) -> tuple[str, ...]:
    """The tags for a brief: those listed, or else the built-in ones, and any others in use."""
    patterns = tuple(dict.fromkeys([*(listed or PATTERNS), *sorted(used)]))
    for name in patterns:
        if name == "benign" or not _PATTERN_NAME.fullmatch(name):
            raise InputError(
                f"{name[:50]!r} cannot name an attack pattern: use one word of up to 40 letters, "
                "digits, '_', '.' and '-', other than 'benign'"
            )
    if len(patterns) > _MAX_PATTERNS:
        raise InputError(f"there are {len(patterns)} patterns; the limit is {_MAX_PATTERNS}")
    return patterns
