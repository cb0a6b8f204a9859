"""The bytes of a packet as they were, or would have been, on the wire."""

import struct
from functools import lru_cache
from ipaddress import IPv4Address

from blueteam_env.evidence.packets.record import (
    ETHERNET,
    ICMP,
    IPV4,
    MIN_FRAME_LENGTH,
    TCP,
    UDP,
    Frame,
    Packet,
)

IPV4_HEADER = struct.Struct("!BBHHHBBH4s4s")
TCP_HEADER = struct.Struct("!HHIIBBHHH")
UDP_HEADER = struct.Struct("!HHHH")
_MAC_PREFIX = b"\x52\x54\x00"
_ROUTER_MAC = _MAC_PREFIX + b"\x12\x35\x02"
_CHECKSUM_AT = {TCP: 16, UDP: 6, ICMP: 2}


def frame_of(packet: Packet) -> Frame:
    """The frame that was captured, or else one built from the packet's fields."""
    if packet.frame:
        return packet.frame
    (src_mac, src), (dst_mac, dst) = _addresses(packet.src), _addresses(packet.dst)
    headers = packet.headers
    ip_header = IPV4_HEADER.pack(
        0x45, 0, headers.ip_length, packet.ip_id & 0xFFFF, headers.fragment, packet.ttl,
        packet.protocol, 0, src, dst,
    )  # fmt: skip
    parts = (
        dst_mac,
        src_mac,
        IPV4.to_bytes(2),
        _summed(ip_header, 10),
        _segment(packet, src + dst),
    )
    data = b"".join(parts).ljust(MIN_FRAME_LENGTH, b"\0")
    return Frame(packet.time_ns, ETHERNET, len(data), data)


def segment_of(packet: Packet) -> bytes:
    """A TCP or UDP header, with its checksum left at zero, and the payload."""
    ports = packet.src_port, packet.dst_port
    if packet.protocol == UDP:
        return UDP_HEADER.pack(*ports, 8 + packet.payload_size & 0xFFFF, 0) + packet.payload
    if packet.protocol != TCP:
        return packet.payload
    numbers = packet.seq & 0xFFFFFFFF, packet.ack & 0xFFFFFFFF
    words = 5 + len(packet.options) // 4
    header = TCP_HEADER.pack(*ports, *numbers, words << 4, packet.flags & 0xFF, packet.window, 0, 0)
    return header + packet.options + packet.payload


def _segment(packet: Packet, addresses: bytes) -> bytes:
    segment = segment_of(packet)
    if packet.protocol not in _CHECKSUM_AT:
        return segment
    pseudo_header = int.from_bytes(addresses) + packet.protocol + len(segment)
    covered = 0 if packet.protocol == ICMP else pseudo_header
    return _summed(segment, _CHECKSUM_AT[packet.protocol], covered, packet.protocol == UDP)


def _summed(data: bytes, at: int, covered: int = 0, never_zero: bool = False) -> bytes:
    """`data` with its Internet checksum written at an offset."""
    before, after = data[:at], data[at + 2 :]
    # 2**16 is 1 modulo 0xFFFF, so one division adds up all the 16-bit words.
    total = int.from_bytes(before + after + bytes(len(data) % 2)) + covered
    checksum = -total % 0xFFFF or 0xFFFF * never_zero
    return before + checksum.to_bytes(2) + after


@lru_cache(maxsize=4096)
def _addresses(ip: str) -> tuple[bytes, bytes]:
    """A host's MAC and IP addresses. Everyone outside is behind the one router."""
    address = IPv4Address(ip)
    mac = _MAC_PREFIX + address.packed[1:] if address.is_private else _ROUTER_MAC
    return mac, address.packed
