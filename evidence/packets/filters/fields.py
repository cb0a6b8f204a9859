"""Every field that a filter can name."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from operator import attrgetter
from typing import Any

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.conversations import SEQUENCE_SPACE, Conversation, has_stream
from blueteam_env.evidence.packets.filters import histories
from blueteam_env.evidence.packets.filters.columns import (
    Field,
    address,
    application,
    header,
    layers,
    protocol,
)
from blueteam_env.evidence.packets.filters.values import (
    BOOLEAN,
    BYTES,
    DATE,
    INTEGER,
    IPV4_ADDRESS,
    IPV6_ADDRESS,
    TEXT,
    TIME,
    Kind,
)
from blueteam_env.evidence.packets.protocols.http import HEADER_FIELDS
from blueteam_env.evidence.packets.record import (
    ACK,
    DONT_FRAGMENT,
    FRAGMENT_OFFSET,
    MAX_802_3_LENGTH,
    MORE_FRAGMENTS,
    UDP,
    Packet,
)
from blueteam_env.evidence.packets.wire import frame_of, segment_of

_SRC, _DST = attrgetter("src"), attrgetter("dst")
_SRC_PORT, _DST_PORT = attrgetter("src_port"), attrgetter("dst_port")
_PAYLOAD = attrgetter("payload")
_TCP_FLAGS = ("fin", "syn", "reset", "push", "ack", "urg", "ece", "cwr")


def _wire(start: int = 0, end: int | None = None) -> Callable[[Packet], bytes | None]:
    """Reads a frame's bytes. A quoted packet has no frame of its own."""
    return lambda p: None if _is_quoted(p) else frame_of(p).data[start:end]


def _is_quoted(packet: Packet) -> bool:
    return packet.read_headers is not None and packet.frame is None


def _number(start: int, end: int) -> Callable[[Packet], int | None]:
    """Reads a number from a payload that is long enough."""
    return lambda p: int.from_bytes(p.payload[start:end]) if len(p.payload) >= end else None


def _ether_type(packet: Packet) -> int | None:
    value = int.from_bytes(packet.frame.data[12:14]) if packet.frame else packet.headers.ether_type
    return value if value > MAX_802_3_LENGTH else None


def _tcp(kind: Kind, read: Callable[[Packet], Any]) -> Field:
    return header(kind, "tcp", lambda p: read(p) if has_stream(p) else None)


def _flag(bit: int) -> Field:
    return _tcp(BOOLEAN, lambda p: p.flags >> bit & 1)


def _in_stream(layer: str, read: Callable[[Conversation, Packet], int | None]) -> Field:
    return Field(
        INTEGER,
        lambda capture: (
            (number, read(capture.conversation(number), packet))
            for number, packet in layers(capture, layer)
            if has_stream(packet)
        ),
    )


def _udp_streams(capture: Capture) -> Iterator[tuple[int, int | None]]:
    for number in dict.fromkeys(number for number, _ in layers(capture, "udp")):
        conversation = capture.conversation(number)
        yield from ((number, each) for each in (conversation.tunnels or {}).get(number, ()))
        if conversation.protocol == UDP:
            yield number, conversation.stream


def _card_bit(offset: int, bit: int) -> Field:
    read = _wire(offset, offset + 1)
    return header(BOOLEAN, "eth", lambda p: int.from_bytes(read(p) or b"") >> bit & 1)


def _versions(capture: Capture) -> Iterator[tuple[int, int]]:
    for version, layer in ((4, "ip"), (6, "ipv6")):
        yield from ((number, version) for number, _ in layers(capture, layer))


def _relative_seq(stream: Conversation, packet: Packet) -> int:
    base = 0 if _is_quoted(packet) else stream.initial_seq[stream.from_client(packet)]
    return (packet.seq - base) % SEQUENCE_SPACE


def _relative_ack(stream: Conversation, packet: Packet) -> int:
    is_relative = packet.flags & ACK and not _is_quoted(packet)
    base = stream.initial_seq[not stream.from_client(packet)] if is_relative else 0
    return (packet.ack - base) % SEQUENCE_SPACE


def _since_first(capture: Capture) -> Iterator[tuple[int, int]]:
    for number, packet in enumerate(capture.packets, 1):
        yield number, packet.time_ns - capture.packets[0].time_ns


def _since_previous(capture: Capture) -> Iterator[tuple[int, int]]:
    for number, (before, packet) in enumerate(pairwise(capture.packets[:1] + capture.packets), 1):
        yield number, packet.time_ns - before.time_ns


def _vlan_ids(capture: Capture) -> Iterator[tuple[int, int]]:
    for number, packet in layers(capture, "vlan"):
        yield from ((number, vlan) for vlan in packet.headers.vlans)


def _transport(name: str) -> dict[str, Field]:
    return {
        name: protocol(BYTES, name, segment_of),
        f"{name}.srcport": header(INTEGER, name, _SRC_PORT),
        f"{name}.dstport": header(INTEGER, name, _DST_PORT),
        f"{name}.port": header(INTEGER, name, _SRC_PORT, _DST_PORT),
        f"{name}.payload": header(BYTES, name, lambda p: p.payload or None),
    }


def _network(name: str, kind: Kind) -> dict[str, Field]:
    return {
        name: protocol(BYTES, name, lambda p: frame_of(p).data if not _is_quoted(p) else b""),
        f"{name}.src": address(kind, name, _SRC),
        f"{name}.dst": address(kind, name, _DST),
        f"{name}.addr": address(kind, name, _SRC, _DST),
        # No name is looked up, so a host is its address as text.
        f"{name}.src_host": header(TEXT, name, lambda p: p.src.encode()),
        f"{name}.dst_host": header(TEXT, name, lambda p: p.dst.encode()),
        f"{name}.host": header(TEXT, name, lambda p: p.src.encode(), lambda p: p.dst.encode()),
    }


def _icmp(name: str) -> dict[str, Field]:
    return {
        name: protocol(BYTES, name, _PAYLOAD),
        f"{name}.type": header(INTEGER, name, _number(0, 1)),
        f"{name}.code": header(INTEGER, name, _number(1, 2)),
    }


_APPLICATION_FIELDS: dict[Kind, tuple[str, ...]] = {
    BYTES: (
        "http", "dns", "mdns", "llmnr", "tls", "ssh", "ftp", "ntp", "ssdp", "tls.record",
        "tls.handshake", "tls.app_data", "tls.alert_message", "tls.change_cipher_spec",
        "tls.heartbeat_message",
    ),
    BOOLEAN: ("http.request", "http.response", "dns.flags.response"),
    TEXT: (
        "http.request.method", "http.request.uri", "http.request.uri.path",
        "http.request.uri.query", "http.request.full_uri", "http.request.version",
        "http.request.line", "http.response.phrase", "http.response.version", "http.response.line",
        "http.file_data", *HEADER_FIELDS.values(), "urlencoded-form.key", "urlencoded-form.value",
        "dns.qry.name", "dns.resp.name", "dns.cname", "dns.ns", "dns.ptr.domain_name", "dns.txt",
        "tls.handshake.extensions_server_name", "ssh.protocol", "tls.handshake.ja3",
        "tls.handshake.ja3_full", "tls.handshake.ja3s", "tls.handshake.ja3s_full",
    ),
    INTEGER: (
        "http.response.code", "http.content_length", "dns.id", "dns.flags.rcode",
        "dns.count.queries", "dns.count.answers", "dns.count.labels", "dns.qry.name.len",
        "dns.qry.type", "dns.resp.type", "dns.resp.ttl", "dns.resp.len", "tls.record.content_type",
        "tls.record.opaque_type", "tls.record.version", "tls.record.length", "tls.handshake.type",
        "tls.handshake.version", "tls.handshake.ciphersuite", "tls.handshake.extension.type",
        "tls.heartbeat_message.type", "tls.heartbeat_message.payload_length",
    ),
    IPV4_ADDRESS: ("dns.a",),
    IPV6_ADDRESS: ("dns.aaaa",),
}  # fmt: skip

FIELDS: dict[str, Field] = {
    "frame": protocol(BYTES, "frame", _wire()),
    "frame.number": Field(INTEGER, lambda capture: enumerate(range(1, len(capture) + 1), 1)),
    "frame.len": header(INTEGER, "frame", attrgetter("length")),
    "frame.cap_len": header(INTEGER, "frame", lambda p: len(p.frame.data) if p.frame else p.length),
    "frame.time": header(DATE, "frame", attrgetter("time_ns")),
    "frame.time_epoch": header(TIME, "frame", attrgetter("time_ns")),
    "frame.time_relative": Field(TIME, _since_first),
    "frame.time_delta": Field(TIME, _since_previous),
    "eth": protocol(BYTES, "eth", _wire(0, 14)),
    "eth.src": header(BYTES, "eth", _wire(6, 12)),
    "eth.dst": header(BYTES, "eth", _wire(0, 6)),
    "eth.addr": header(BYTES, "eth", _wire(6, 12), _wire(0, 6)),
    "eth.dst.ig": _card_bit(0, 0),
    "eth.dst.lg": _card_bit(0, 1),
    "eth.src.ig": _card_bit(6, 0),
    "eth.src.lg": _card_bit(6, 1),
    "eth.type": header(INTEGER, "eth", _ether_type),
    "vlan": protocol(BYTES, "vlan", _wire(14, 18)),
    "vlan.id": Field(INTEGER, _vlan_ids),
    "arp": protocol(BYTES, "arp", _PAYLOAD),
    "arp.opcode": header(INTEGER, "arp", _number(6, 8)),
    "arp.src.hw_mac": header(BYTES, "arp", lambda p: p.payload[8:14] or None),
    "arp.dst.hw_mac": header(BYTES, "arp", lambda p: p.payload[18:24] or None),
    "arp.duplicate-address-detected": Field(BOOLEAN, histories.duplicate_addresses),
    "arp.src.proto_ipv4": header(IPV4_ADDRESS, "arp", _number(14, 18)),
    "arp.dst.proto_ipv4": header(IPV4_ADDRESS, "arp", _number(24, 28)),
    **_network("ip", IPV4_ADDRESS),
    "ip.version": Field(INTEGER, _versions),
    "ip.ttl": header(INTEGER, "ip", attrgetter("ttl")),
    "ip.id": header(INTEGER, "ip", lambda p: p.ip_id & 0xFFFF),
    "ip.len": header(INTEGER, "ip", attrgetter("headers.ip_length")),
    "ip.proto": header(INTEGER, "ip", attrgetter("headers.ip_protocol")),
    "ip.flags.df": header(BOOLEAN, "ip", lambda p: bool(p.headers.fragment & DONT_FRAGMENT)),
    "ip.flags.mf": header(BOOLEAN, "ip", lambda p: bool(p.headers.fragment & MORE_FRAGMENTS)),
    "ip.frag_offset": header(INTEGER, "ip", lambda p: p.headers.fragment & FRAGMENT_OFFSET),
    **_network("ipv6", IPV6_ADDRESS),
    "ipv6.hlim": header(INTEGER, "ipv6", attrgetter("ttl")),
    "ipv6.plen": header(INTEGER, "ipv6", attrgetter("headers.ip_length")),
    "ipv6.nxt": header(INTEGER, "ipv6", attrgetter("headers.ip_protocol")),
    **_icmp("icmp"),
    **_icmp("icmpv6"),
    **_transport("tcp"),
    "tcp.stream": _in_stream("tcp", lambda stream, _: stream.stream),
    "tcp.len": _tcp(INTEGER, lambda p: None if _is_quoted(p) else p.payload_size),
    "tcp.hdr_len": _tcp(INTEGER, lambda p: 20 + len(p.options)),
    "tcp.flags": _tcp(INTEGER, attrgetter("flags")),
    **{f"tcp.flags.{name}": _flag(bit) for bit, name in enumerate(_TCP_FLAGS)},
    "tcp.window_size_value": _tcp(INTEGER, attrgetter("window")),
    "tcp.window_size": Field(INTEGER, histories.tcp_windows),
    "tcp.time_delta": Field(TIME, histories.tcp_time_deltas),
    "tcp.seq": _in_stream("tcp", _relative_seq),
    "tcp.ack": _in_stream("tcp", _relative_ack),
    "tcp.seq_raw": _tcp(INTEGER, lambda p: None if _is_quoted(p) else p.seq % SEQUENCE_SPACE),
    "tcp.ack_raw": _tcp(INTEGER, lambda p: p.ack % SEQUENCE_SPACE),
    **_transport("udp"),
    "udp.stream": Field(INTEGER, _udp_streams),
    "udp.length": header(INTEGER, "udp", lambda p: 8 + p.payload_size),
    "dns.time": Field(TIME, histories.dns_times),
    "ftp.response.code": histories.ftp(INTEGER, "ftp.response.code"),
    **{
        name: histories.ftp(TEXT, name)
        for name in ("ftp.request.command", "ftp.request.arg", "ftp.response.arg")
    },
    **{
        name: application(kind, name)
        for kind, names in _APPLICATION_FIELDS.items()
        for name in names
    },
}
