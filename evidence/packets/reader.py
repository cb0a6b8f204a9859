"""Reads pcap and pcapng files one frame at a time."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from blueteam_env.errors import InputError
from blueteam_env.evidence.packets.record import Frame
from blueteam_env.evidence.packets.writer import (
    BYTE_ORDER_MAGIC,
    ENHANCED_PACKET_BLOCK,
    INTERFACE_BLOCK,
    PCAP_MICROSECONDS,
    PCAP_NANOSECONDS,
    SECTION_BLOCK,
    SNAP_LENGTH,
    TIME_RESOLUTION_OPTION,
)

_MAX_BLOCK = 16 << 20
_MAX_WAITING = 1000
_LATEST_NS = (1 << 32) * 10**9
# magic: (nanoseconds in a tick, a record header's layout); the last is Kuznetzov's longer header
_PCAP_KINDS = {
    PCAP_MICROSECONDS: (1000, "4I"),
    PCAP_NANOSECONDS: (1, "4I"),
    0xA1B2CD34: (1000, "4I8x"),
}
_OLD_PACKET_BLOCK, _SIMPLE_PACKET_BLOCK = 2, 3
_PACKET_LAYOUTS = {ENHANCED_PACKET_BLOCK: "5I", _OLD_PACKET_BLOCK: "Hxx4I"}
_NUMBERED_BLOCKS = (9, 0xBAD, 0x40000BAD)  # not packets, but Wireshark gives each a frame number
PRIVATE_LINK_TYPE = 147
_TIME_OFFSET_OPTION = 14


class _DamageError(Exception):
    pass


class _Interface(NamedTuple):
    link_type: int
    ticks_per_second: int
    offset_seconds: int
    snap_length: int


def read_frames(stream: BinaryIO, name: object) -> Iterator[Frame]:
    """The frames of a capture, in the order in which Wireshark numbers them.

    Raises:
        InputError: The file, which the message calls `name`, is no capture or is damaged.
    """
    whole = 0
    try:
        for frame in _retimed(_open(stream, name)):
            whole += 1
            yield frame
    except (_DamageError, struct.error) as error:
        fault = error if isinstance(error, _DamageError) else "has a block that is too short"
        place = f"after frame {whole}; frames 1-{whole} are whole" if whole else "before any frame"
        raise InputError(f"{name} {fault} {place}") from None


def _retimed(frames: Iterator[Frame]) -> Iterator[Frame]:
    """A time that pcap cannot hold becomes that of the frame before, or else of the first good."""
    latest: int | None = None
    waiting: list[Frame] = []
    for frame in frames:
        if 0 <= frame.time_ns < _LATEST_NS:
            latest = frame.time_ns
        else:
            frame = frame._replace(time_ns=latest or 0, is_mistimed=True)
        if latest is None and len(waiting) < _MAX_WAITING:
            waiting.append(frame)
            continue
        while waiting:
            yield waiting.pop(0)._replace(time_ns=latest or 0)
        yield frame
    yield from waiting


def _open(stream: BinaryIO, name: object) -> Iterator[Frame]:
    magic = stream.read(4)
    if not magic:
        raise InputError(f"{name} is empty")
    if int.from_bytes(magic) == SECTION_BLOCK:
        return _pcapng(stream, magic)
    for order in "<>":
        (number,) = struct.unpack(f"{order}I", magic.ljust(4))
        if number in _PCAP_KINDS:
            return _pcap(stream, order, *_PCAP_KINDS[number])
    raise InputError(f"{name} is not a pcap or pcapng capture")


def _pcap(stream: BinaryIO, order: str, tick: int, layout: str) -> Iterator[Frame]:
    link_type = struct.unpack(f"{order}16xI", _exactly(stream, 20))[0] & 0xFFFF
    record = struct.Struct(order + layout)
    while header := stream.read(record.size):
        if len(header) < record.size:
            raise _DamageError("is cut short")
        seconds, ticks, captured, length = record.unpack(header)
        _check_size(captured)
        yield Frame(seconds * 10**9 + ticks * tick, link_type, length, _exactly(stream, captured))


def _pcapng(stream: BinaryIO, magic: bytes) -> Iterator[Frame]:
    interfaces: list[_Interface] = []
    time_ns = 0  # a block without a time of its own gets that of the frame before it
    for order, kind, body in _blocks(stream, magic):
        if kind in _PACKET_LAYOUTS:
            index, high, low, captured, length = struct.unpack_from(
                order + _PACKET_LAYOUTS[kind], body
            )
            link_type, rate, offset, _ = _interface(interfaces, index)
            _check_size(captured, room=len(body) - 20)
            time_ns = (high << 32 | low) * 10**9 // rate + offset * 10**9
            yield Frame(time_ns, link_type, length, body[20 : 20 + captured])
        elif kind == _SIMPLE_PACKET_BLOCK:
            (length,) = struct.unpack_from(f"{order}I", body)
            link_type, _, _, snap_length = _interface(interfaces, 0)
            yield Frame(time_ns, link_type, length, body[4 : 4 + min(length, snap_length)])
        elif kind in _NUMBERED_BLOCKS:
            yield Frame(time_ns, PRIVATE_LINK_TYPE, len(body), body[:SNAP_LENGTH])
        elif kind == INTERFACE_BLOCK:
            interfaces.append(_describe_interface(order, body))
        elif kind == SECTION_BLOCK:
            interfaces = []


def _blocks(stream: BinaryIO, magic: bytes) -> Iterator[tuple[str, int, bytes]]:
    """Each block's byte order, type and body."""
    order, start = "<", magic + stream.read(8)
    while start:
        if len(start) < 12:
            raise _DamageError("is cut short")
        if start.startswith(magic):
            order = ">" if int.from_bytes(start[8:]) == BYTE_ORDER_MAGIC else "<"
        kind, length = struct.unpack_from(f"{order}II", start)
        if not 12 <= length <= _MAX_BLOCK:
            raise _DamageError(f"has a block of an impossible length ({length})")
        rest = start[8:] + _exactly(stream, length - 12 + -length % 4)
        if rest[-4:] != start[4:8]:
            raise _DamageError("has a block whose two lengths differ")
        yield order, kind, rest[:-4]
        start = stream.read(12)


def _describe_interface(order: str, body: bytes) -> _Interface:
    link_type, snap_length = struct.unpack_from(f"{order}HxxI", body)
    rate, offset, at = 10**6, 0, 8
    while at + 4 < len(body):
        code, length = struct.unpack_from(f"{order}HH", body, at)
        if code == TIME_RESOLUTION_OPTION:
            is_binary, exponent = divmod(body[at + 4], 128)
            rate = (2 if is_binary else 10) ** exponent
        elif code == _TIME_OFFSET_OPTION:
            (offset,) = struct.unpack_from(f"{order}q", body, at + 4)
        at += 4 + length + -length % 4
    return _Interface(link_type, rate, offset, min(snap_length or SNAP_LENGTH, SNAP_LENGTH))


def _interface(interfaces: list[_Interface], index: int) -> _Interface:
    if index >= len(interfaces):
        raise _DamageError(f"has a packet from an undescribed interface ({index})")
    return interfaces[index]


def _check_size(captured: int, room: int = SNAP_LENGTH) -> None:
    if captured > room or captured > SNAP_LENGTH:
        raise _DamageError(f"has a frame of an impossible length ({captured})")


def _exactly(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise _DamageError("is cut short")
    return data
