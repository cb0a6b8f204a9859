"""Grades a packet investigation."""

from collections.abc import Mapping
from dataclasses import dataclass

from blueteam_env.graders.grade import Lure


@dataclass(frozen=True)
class PacketKey:
    """The attack campaigns in a capture. Packets are frame numbers, counted from 1."""

    sessions: Mapping[str, frozenset[int]]
    session_roles: Mapping[str, str]  # each session's pattern
    entry_point: int | None  # the first malicious packet; None in a clean capture
    entry_connection: frozenset[int]  # any of these is a correct entry point
    techniques: tuple[str, ...] = ()
    lure: Lure | None = None
    lure_packets: frozenset[int] = frozenset()  # those of the innocent whom the lure blames
