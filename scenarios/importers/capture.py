"""Turns a user's capture into a packet scenario."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from blueteam_env.errors import InputError
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.decoder import Decoder
from blueteam_env.evidence.packets.reader import PRIVATE_LINK_TYPE, read_frames
from blueteam_env.evidence.packets.record import (
    ARP,
    ETHERNET,
    ICMP,
    ICMPV6,
    IPV4,
    NO_TRANSPORT,
    TCP,
    UDP,
    Frame,
    Packet,
)
from blueteam_env.evidence.packets.tunnels import tunnel_of
from blueteam_env.scenarios.importers.source import GIB, Progress, each_file, no_progress
from blueteam_env.scenarios.packet.file import within_limits

SIZE_LIMIT = 64 * GIB
_TRANSPORTS = {TCP: "tcp", UDP: "udp", ICMP: "icmp", ICMPV6: "icmp"}
_COUNTED = (
    "packets",
    "ip_packets",
    "ipv4",
    "ipv6",
    "tcp",
    "udp",
    "icmp",
    "arp",
    "vlan_tagged",
    "truncated",
)
_WINDOW = re.compile(r"\s*([0-9]{1,12})\s*-\s*([0-9]{0,12})\s*")


class Window(NamedTuple):
    """Frames `first` to `last`, both included and counted from 1."""

    first: int = 1
    last: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Window":
        found = _WINDOW.fullmatch(text)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise InputError(
                f"--frames takes A-B with 1 <= A <= B, such as 5000-9999, not {text[:40]!r}"
            )
        return cls(int(found[1]), int(found[2]) if found[2] else None)

    def warnings(self, count: int) -> list[str]:
        """What to tell a user whose window held `count` frames."""
        end, notes = self.first + count - 1, []
        if self.last and end < self.last:
            notes.append(f"the capture ends at frame {end}, before the window does")
        if self.first > 1:
            notes.append(
                f"frames {self.first}-{end} become 1-{count}, as in a file cut by editcap; frame "
                "and stream numbers in filters count from the window's start"
            )
        return notes


class Survey(NamedTuple):
    counts: dict[str, int]
    warnings: list[str]


def read_capture(
    paths: Sequence[Path], window: Window, progress: Progress = no_progress
) -> Capture:
    """The window's packets, which must be few enough to play."""
    frames = within_limits(_frames(paths, window, progress), paths[0])
    return Capture(map(Decoder().decode, frames))


def survey(paths: Sequence[Path], window: Window, progress: Progress = no_progress) -> Survey:
    """The window's counts. No packet is kept, so it may be of any size."""
    return count(map(Decoder().decode, _frames(paths, window, progress)))


def count(packets: Iterable[Packet]) -> Survey:
    """Each packet counts under its outermost IP version and transport."""
    tally = Counter(kind for packet in packets for kind in _kinds(packet))
    counts = {kind: tally.pop(kind, 0) for kind in _COUNTED}
    return Survey(counts, [f"{number} frames {remark}" for remark, number in tally.items()])


def _kinds(innermost: Packet) -> Iterator[str]:
    """What a packet counts as, and a remark where Wireshark may see more in it than filters do."""
    packet = (innermost.headers.nested or (innermost,))[0]
    headers = packet.headers
    yield "packets"
    if headers.ip_protocol != NO_TRANSPORT:
        yield from ("ip_packets", "ipv4" if headers.ether_type == IPV4 else "ipv6")
    if packet.protocol in _TRANSPORTS:
        yield _TRANSPORTS[packet.protocol]
    if headers.ether_type == ARP:
        yield "arp"
    if headers.vlans:
        yield "vlan_tagged"
    if packet.frame and len(packet.frame.data) < packet.frame.length:
        yield "truncated"
    if packet.frame and packet.frame.is_mistimed:
        yield "have a time before 1970 or after 2106, and are given that of a neighbouring frame"
    if packet.protocol == TCP:
        return
    link_type = packet.frame.link_type if packet.frame else ETHERNET
    if tunnel := tunnel_of(innermost):
        yield f"are in a tunnel ({tunnel.name}) and not opened: filters see the outer headers only"
    elif not headers.ether_type and link_type not in (ETHERNET, PRIVATE_LINK_TYPE):
        yield f"of link type {link_type} could not be decoded, so they count as not IP"


def _frames(paths: Sequence[Path], window: Window, progress: Progress) -> Iterator[Frame]:
    """Files follow one another, as those of a rotated capture do. Reading stops with the window."""
    number = 0
    for path in paths:
        for name, stream in each_file(path, limit=SIZE_LIMIT, progress=progress):
            wanted = None if window.last is None else window.last - number
            for frame in islice(read_frames(stream, name), wanted):
                number += 1
                if number >= window.first:
                    yield frame
    if not number:
        raise InputError(f"{paths[0]} holds no packets")
    if number < window.first:
        raise InputError(f"--frames starts at {window.first}, but there are only {number} frames")
