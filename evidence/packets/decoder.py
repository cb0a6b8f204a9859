"""Turns captured frames into packets. No frame is dropped, so numbers stay Wireshark's."""

import struct
from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple

from blueteam_env.evidence.packets.links import mac_addresses, network_layer
from blueteam_env.evidence.packets.record import (
    ARP,
    FRAGMENT_OFFSET,
    ICMP,
    ICMPV6,
    IPV4,
    IPV6,
    MORE_FRAGMENTS,
    NO_TRANSPORT,
    TCP,
    UDP,
    Frame,
    Headers,
    Packet,
)
from blueteam_env.evidence.packets.tunnels import carried
from blueteam_env.evidence.packets.wire import IPV4_HEADER, TCP_HEADER, UDP_HEADER

_IPV6_HEADER = struct.Struct("!IHBB16s16s")
_IPV6_FRAGMENT, _AUTHENTICATION = 44, 51
_IPV6_EXTENSIONS = (0, 43, _IPV6_FRAGMENT, _AUTHENTICATION, 60)
_BEFORE_TRANSPORT = {IPV4: (_AUTHENTICATION,), IPV6: (_AUTHENTICATION, 60)}
_ICMP_ERRORS = {ICMP: (3, 4, 5, 11, 12), ICMPV6: (1, 2, 3, 4)}
_MAX_UNFINISHED, _MAX_FRAGMENTS = 1024, 256
_MAX_TUNNELS = 4


class _Datagram(NamedTuple):
    src: str
    dst: str
    ttl: int
    ip_id: int
    first_protocol: int
    protocol: int  # after any extension headers
    ip_length: int
    fragment: int
    body: bytes
    missing: int


class Decoder:
    """Decodes the frames of one capture, in order.

    As in Wireshark, a fragmented datagram shows its transport on the frame that completes it.
    """

    def __init__(self) -> None:
        self._unfinished: dict[tuple[str, str, int, int], dict[int, _Datagram]] = {}

    def decode(self, frame: Frame) -> Packet:
        """The frame's packet, or the innermost one if it is a tunnel's."""
        packet = self._outermost(frame)
        if packet.protocol == TCP:
            return packet
        nested = [packet]
        while len(nested) <= _MAX_TUNNELS and (within := carried(nested[-1])):
            inner = self._outermost(within)
            if inner.headers.ip_protocol == NO_TRANSPORT and inner.headers.ether_type != ARP:
                break
            nested.append(inner)
        if len(nested) == 1:
            return packet
        headers = nested[-1].headers._replace(nested=tuple(nested))
        return nested[-1]._replace(read_headers=headers, frame=frame)

    def _outermost(self, frame: Frame) -> Packet:
        ether_type, start, vlans = network_layer(frame)
        body = frame.data[start:]
        datagram = _datagram(ether_type, body, frame.length - start)
        if datagram is None:
            return Packet(
                frame.time_ns // 1000, *mac_addresses(frame), NO_TRANSPORT, 0, 0, body, 0,
                read_headers=Headers(ether_type, vlans), frame=frame,
            )  # fmt: skip
        if datagram.fragment & (MORE_FRAGMENTS | FRAGMENT_OFFSET) and not datagram.missing:
            datagram = self._reassembled(datagram)
        else:
            datagram = _by_itself(datagram)
        return _packet(datagram, ether_type, vlans, frame)

    def _reassembled(self, fragment: _Datagram) -> _Datagram:
        key = fragment.src, fragment.dst, fragment.ip_id, fragment.protocol
        pieces = self._unfinished.pop(key, {})
        pieces.setdefault((fragment.fragment & FRAGMENT_OFFSET) * 8, fragment)
        body = bytearray()
        for offset, piece in sorted(pieces.items()):
            if offset > len(body):
                break
            body += piece.body[len(body) - offset :]
            if not piece.fragment & MORE_FRAGMENTS:
                return fragment._replace(body=bytes(body))
        if len(pieces) < _MAX_FRAGMENTS:
            self._unfinished[key] = pieces
        if len(self._unfinished) > _MAX_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        return fragment._replace(protocol=NO_TRANSPORT)


def _by_itself(datagram: _Datagram) -> _Datagram:
    """Without reassembly, only the first fragment has a transport header."""
    if datagram.fragment & FRAGMENT_OFFSET:
        return datagram._replace(protocol=NO_TRANSPORT)
    return datagram


def _datagram(ether_type: int, data: bytes, wire_length: int) -> _Datagram | None:
    if ether_type == IPV4 and len(data) >= IPV4_HEADER.size and 0x45 <= data[0] <= 0x4F:
        return _ipv4(data, wire_length)
    if ether_type == IPV6 and len(data) >= _IPV6_HEADER.size and data[0] >> 4 == 6:
        return _ipv6(data, wire_length)
    return None


def _ipv4(data: bytes, wire_length: int) -> _Datagram:
    first, _, length, ip_id, fragment, ttl, protocol, _, src, dst = IPV4_HEADER.unpack_from(data)
    length = length or wire_length  # segmentation offload leaves it at zero
    missing = max(0, min(length, wire_length) - len(data))
    body = data[(first & 15) * 4 : length]
    return _Datagram(
        _address(src),
        _address(dst),
        ttl,
        ip_id,
        protocol,
        protocol,
        length,
        fragment,
        body,
        missing,
    )


def _ipv6(data: bytes, wire_length: int) -> _Datagram:
    _, length, first_protocol, ttl, src, dst = _IPV6_HEADER.unpack_from(data)
    at, protocol, ip_id, fragment = _IPV6_HEADER.size, first_protocol, 0, 0
    end = at + length if length else wire_length
    while protocol in _IPV6_EXTENSIONS and at + 8 <= len(data) and not fragment:
        following, size, place, identifier = struct.unpack_from("!BBHI", data, at)
        if protocol == _IPV6_FRAGMENT:
            size, ip_id, fragment = 0, identifier, place >> 3 | MORE_FRAGMENTS * (place & 1)
        at += 8 + size * (4 if protocol == _AUTHENTICATION else 8)
        protocol = following
    missing = max(0, min(end, wire_length) - len(data))
    return _Datagram(
        _address(src), _address(dst), ttl, ip_id, first_protocol, protocol, length, fragment,
        data[at:end], missing,
    )  # fmt: skip


def _packet(
    datagram: _Datagram, ether_type: int, vlans: tuple[int, ...], frame: Frame | None
) -> Packet:
    src, dst, ttl, ip_id, first_protocol, protocol, ip_length, fragment, body, missing = datagram
    src_port = dst_port = flags = seq = ack = window = size = 0
    options, quoted = b"", None
    if protocol in (TCP, UDP) and len(body) < 4:
        protocol = NO_TRANSPORT
    elif protocol == TCP:
        header = TCP_HEADER.unpack_from(body.ljust(TCP_HEADER.size, b"\0"))
        src_port, dst_port, seq, ack, words, flags, window, _, _ = header
        size = max(TCP_HEADER.size, (words >> 4) * 4)
        options = body[TCP_HEADER.size : size].ljust(size - TCP_HEADER.size, b"\0")
        flags |= (words & 15) << 8
    elif protocol == UDP:
        size = UDP_HEADER.size
        src_port, dst_port, length, _ = UDP_HEADER.unpack_from(body.ljust(size, b"\0"))
        if length >= size:
            body, missing = body[:length], max(0, length - len(body))
    elif protocol in _BEFORE_TRANSPORT[ether_type] and len(body) >= 8:
        return _packet(_past_extensions(datagram, ether_type), ether_type, vlans, frame)
    elif frame and body and body[0] in _ICMP_ERRORS.get(protocol, ()):
        quoted = _quoted(ether_type, body[8:])
    missing = max(0, missing - max(0, size - len(body)))
    ports_only = protocol == TCP and len(body) < 16
    headers = Headers(
        ether_type, vlans, first_protocol, ip_length, fragment, missing, ports_only, quoted
    )
    return Packet(
        frame.time_ns // 1000 if frame else 0, src, dst, protocol, src_port, dst_port, body[size:],
        ttl, ip_id, flags, seq, ack, window, options, headers, frame,
    )  # fmt: skip


def _past_extensions(datagram: _Datagram, ether_type: int) -> _Datagram:
    """Skips the headers that are fragmented along with the transport, so show only once whole."""
    at, protocol, body = 0, datagram.protocol, datagram.body
    while protocol in _BEFORE_TRANSPORT[ether_type] and at + 8 <= len(body):
        protocol, at = body[at], at + 8 + body[at + 1] * (4 if protocol == _AUTHENTICATION else 8)
    return datagram._replace(protocol=protocol, body=body[at:])


def _quoted(ether_type: int, data: bytes) -> Packet | None:
    datagram = _datagram(ether_type, data, len(data))
    return None if datagram is None else _packet(_by_itself(datagram), ether_type, (), None)


@lru_cache(maxsize=4096)
def _address(packed: bytes) -> str:
    return str(ip_address(packed))
