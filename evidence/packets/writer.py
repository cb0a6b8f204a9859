"""Writes capture files. The same packets always give the same bytes."""

import struct
from collections.abc import Iterable, Iterator, Sequence

from blueteam_env.evidence.packets.record import ETHERNET, Frame, Packet
from blueteam_env.evidence.packets.wire import frame_of

PCAP_MICROSECONDS, PCAP_NANOSECONDS = 0xA1B2C3D4, 0xA1B23C4D
SECTION_BLOCK, INTERFACE_BLOCK, ENHANCED_PACKET_BLOCK = 0x0A0D0D0A, 1, 6
BYTE_ORDER_MAGIC = 0x1A2B3C4D
TIME_RESOLUTION_OPTION = 9
SNAP_LENGTH = 262_144


def pcap_bytes(packets: Iterable[Packet]) -> bytes:
    """A pcap file; or pcapng, if the frames have several link types, which pcap cannot hold."""
    frames = [frame_of(packet) for packet in packets]
    link_types = sorted({frame.link_type for frame in frames}) or [ETHERNET]
    parts = _pcap(frames, link_types[0]) if len(link_types) == 1 else _pcapng(frames, link_types)
    return b"".join(parts)


def _pcap(frames: Sequence[Frame], link_type: int) -> Iterator[bytes]:
    fine = any(frame.time_ns % 1000 for frame in frames)
    magic, tick = (PCAP_NANOSECONDS, 1) if fine else (PCAP_MICROSECONDS, 1000)
    yield struct.pack("<IHHiIII", magic, 2, 4, 0, 0, SNAP_LENGTH, link_type)
    for frame in frames:
        seconds, nanoseconds = divmod(frame.time_ns, 10**9)
        yield struct.pack("<4I", seconds, nanoseconds // tick, len(frame.data), frame.length)
        yield frame.data


def _pcapng(frames: Sequence[Frame], link_types: Sequence[int]) -> Iterator[bytes]:
    yield _block(SECTION_BLOCK, struct.pack("<IHHq", BYTE_ORDER_MAGIC, 1, 0, -1))
    nanoseconds = struct.pack("<HHB3x4x", TIME_RESOLUTION_OPTION, 1, 9)
    for link_type in link_types:
        yield _block(INTERFACE_BLOCK, struct.pack("<HxxI", link_type, SNAP_LENGTH) + nanoseconds)
    for frame in frames:
        interface, time = link_types.index(frame.link_type), divmod(frame.time_ns, 1 << 32)
        header = struct.pack("<5I", interface, *time, len(frame.data), frame.length)
        yield _block(ENHANCED_PACKET_BLOCK, header + frame.data)


def _block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    length = (len(body) + 12).to_bytes(4, "little")
    return kind.to_bytes(4, "little") + length + body + length
