"""Finds the frame that a tunnel's packet carries."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from blueteam_env.evidence.packets.record import ETHERNET, IPV4, IPV6, TCP, UDP, Frame, Packet

_Place: TypeAlias = tuple[int, int] | None  # the inner frame's link type, and where it starts
_RAW_IP = 101
_LINKS = {IPV4: _RAW_IP, IPV6: _RAW_IP, 0x6558: ETHERNET}  # by EtherType
_ERSPAN_2, _ERSPAN_3 = 0x88BE, 0x22EB
_GTP_PORT, _GTP_DATA = 2152, 255
_WELL_KNOWN_PORTS = 1024


class Tunnel(NamedTuple):
    name: str
    find: Callable[[bytes], _Place] = lambda _: None


def _gre(data: bytes) -> _Place:
    flags, kind = data[0], int.from_bytes(data[2:4])
    if flags & 0x40 or data[1] & 7:  # source routing, or PPTP's version
        return None
    start = 4 + 4 * (flags & 0xB0).bit_count()  # a checksum, a key and a sequence number
    if kind == _ERSPAN_2:  # type I has no sequence number, and no header
        return ETHERNET, start + 8 * bool(flags & 0x10)
    if kind == _ERSPAN_3:
        return ETHERNET, start + 12 + 8 * (data[start + 11] & 1)
    return _LINKS[kind], start


def _geneve(data: bytes) -> _Place:
    return _LINKS[int.from_bytes(data[2:4])], 8 + 4 * (data[0] & 0x3F)


def _gtp(data: bytes) -> _Place:
    if data[0] >> 4 != 3 or data[1] != _GTP_DATA:
        return None
    start = 12 if data[0] & 7 else 8
    while data[0] & 4 and data[start - 1]:  # each header ends with the type of the next
        if not data[start]:
            return None
        start += 4 * data[start]
    return _RAW_IP, start


_BY_PROTOCOL = {
    4: Tunnel("IP in IP", lambda _: (_RAW_IP, 0)),
    41: Tunnel("IP in IP", lambda _: (_RAW_IP, 0)),
    47: Tunnel("GRE", _gre),
    50: Tunnel("ESP"),
    97: Tunnel("EtherIP", lambda _: (ETHERNET, 2)),
    115: Tunnel("L2TP"),
    137: Tunnel("MPLS in IP"),
}
_BY_PORT = {
    1194: Tunnel("OpenVPN"),
    1701: Tunnel("L2TP"),
    _GTP_PORT: Tunnel("GTP-U", _gtp),
    3544: Tunnel("Teredo"),
    4341: Tunnel("LISP"),
    4500: Tunnel("ESP"),
    4754: Tunnel("GRE", _gre),
    4789: Tunnel("VXLAN", lambda _: (ETHERNET, 8)),
    4790: Tunnel("VXLAN", lambda data: ({1: _RAW_IP, 2: _RAW_IP, 3: ETHERNET}[data[3]], 8)),
    5247: Tunnel("CAPWAP"),
    6081: Tunnel("Geneve", _geneve),
    6635: Tunnel("MPLS in UDP"),
    8472: Tunnel("VXLAN"),  # Linux's port, on which Wireshark does not open it either
    37008: Tunnel("TZSP"),
    51820: Tunnel("WireGuard"),
}


def tunnel_of(packet: Packet) -> Tunnel | None:
    """As in Wireshark the lower port is tried first, so a DNS reply to port 4789 is no tunnel."""
    if packet.protocol != UDP:
        return None if packet.protocol == TCP else _BY_PROTOCOL.get(packet.protocol)
    low, high = sorted((packet.src_port, packet.dst_port))
    return None if 0 < low < _WELL_KNOWN_PORTS else _BY_PORT.get(low) or _BY_PORT.get(high)


def carried(packet: Packet) -> Frame | None:
    """The frame within, if the packet is of a tunnel that can be opened."""
    tunnel = tunnel_of(packet)
    try:
        place = tunnel.find(packet.payload) if tunnel else None
    except LookupError:  # the header is cut short, or announces something else
        return None
    if place is None:
        return None
    link_type, start = place
    return Frame(packet.time_ns, link_type, packet.payload_size - start, packet.payload[start:])
