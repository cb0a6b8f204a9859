"""Chooses a conversation's protocol, and feeds it the segments in the order of their bytes."""

from collections.abc import Sequence

from blueteam_env.evidence.packets.conversations import SEQUENCE_SPACE, Conversation, stream_layer
from blueteam_env.evidence.packets.protocols import dns, http, ssh, tls
from blueteam_env.evidence.packets.protocols.pipe import Message, Parser, Pipe, Reading
from blueteam_env.evidence.packets.record import FIN, SYN, TCP, UDP, Packet
from blueteam_env.evidence.packets.text import preview


def _ftp(pipe: Pipe) -> Reading[None]:
    yield from pipe.wait()
    data = pipe.drain()
    pipe.emit(Message("ftp", preview(data, 200), data, []))


# The ports on which Wireshark expects each protocol.
_TCP_PARSERS: dict[int, Parser] = {
    **dict.fromkeys((80, 631, 1900, 2710, 2869, 3128, 3132, 5985, 8080, 8088, 11371), http.parse),
    **dict.fromkeys((443, 465, 636, 853, 993, 995, 5061, 5671, 8883), tls.parse),
    **dict.fromkeys((22, 29418), ssh.parse),
    53: dns.parse,
    21: _ftp,
}
_UDP_PROTOCOLS = {53: "dns", 5353: "mdns", 5355: "llmnr", 123: "ntp", 1900: "ssdp"}
_MAX_HELD = 4096


def dissect(conversation: Conversation, packets: Sequence[Packet]) -> dict[int, list[Message]]:
    """The messages in a conversation's packets, by the number of the frame that completes them."""
    if conversation.stream is None:
        return {}
    dissector = {TCP: _segments, UDP: _datagrams}[conversation.protocol]
    return dissector(conversation, dict(zip(conversation.numbers, packets, strict=True)))


def _datagrams(conversation: Conversation, packets: dict[int, Packet]) -> dict[int, list[Message]]:
    ports = sorted((conversation.server_port, conversation.client_port))
    protocol = _UDP_PROTOCOLS.get(ports[0]) or _UDP_PROTOCOLS.get(ports[1])
    if protocol is None:
        return {}
    return {
        number: [_datagram(protocol, data)]
        for number, packet in packets.items()
        if (data := stream_layer(packet).payload)
    }


def _datagram(protocol: str, data: bytes) -> Message:
    if protocol == "ntp":
        return Message(protocol, "", data, [])
    if protocol != "ssdp":
        return dns.message(data, protocol)
    parsed = Pipe(http.parse, set()).feed(data, cut=True, closed=True)  # SSDP is HTTP over UDP
    return parsed[0]._replace(protocol=protocol) if parsed else Message(protocol, "", data, [])


def _segments(conversation: Conversation, packets: dict[int, Packet]) -> dict[int, list[Message]]:
    segments = {number: packet for number, packet in packets.items() if packet.protocol == TCP}
    opening = next((packet.payload for packet in segments.values() if packet.payload), None)
    parser = opening and _parser_for(conversation, opening)
    if not parser:
        return {}
    notes: set[str] = set()
    directions: dict[bool, _Direction] = {}
    messages = {}
    for number, packet in segments.items():
        side = conversation.from_client(packet)
        if packet.payload and side not in directions:
            directions[side] = _Direction(parser, notes, packet)
        if side in directions and (completed := directions[side].receive(packet)):
            messages[number] = completed
    return messages


def _parser_for(conversation: Conversation, opening: bytes) -> Parser | None:
    for port in (conversation.server_port, conversation.client_port):
        if port in _TCP_PARSERS:
            return _TCP_PARSERS[port]
    if http.looks_like(opening):
        return http.parse
    return tls.parse if tls.looks_like(opening) else None


class _Direction:
    """Reassembles what one side sent. Retransmissions are not dissected again."""

    def __init__(self, parser: Parser, notes: set[str], first: Packet) -> None:
        self._parser, self._notes = parser, notes
        self._pipe = Pipe(parser, notes)
        self._next_seq = _start(first)
        self._held: dict[int, Packet] = {}

    def receive(self, packet: Packet) -> list[Message]:
        ahead = self._ahead(packet)
        if not (packet.payload_size or packet.flags & FIN) and ahead <= max(1, self._pipe.wanted):
            return []
        resume_at = _start(packet)
        if 0 < ahead < self._pipe.wanted:
            rest = packet.payload[self._pipe.wanted - ahead :]
            if tls.looks_like(rest) or http.looks_like(rest):  # the next message need not wait
                resume_at = (self._next_seq + self._pipe.wanted) % SEQUENCE_SPACE
            elif len(self._held) < _MAX_HELD:
                self._held[resume_at] = packet
                return []
        if ahead > 0:  # bytes were lost, and the message under way with them
            self._pipe, self._next_seq = Pipe(self._parser, self._notes), resume_at
            self._held.clear()
        messages = self._feed(packet)
        while self._next_seq in self._held:
            messages += self._feed(self._held.pop(self._next_seq))
        return messages

    def _feed(self, packet: Packet) -> list[Message]:
        repeated = -self._ahead(packet)
        if repeated and repeated >= packet.payload_size:
            return []
        self._next_seq = (_start(packet) + packet.payload_size) % SEQUENCE_SPACE
        cut = packet.payload_size > len(packet.payload)
        return self._pipe.feed(packet.payload[repeated:], cut=cut, closed=bool(packet.flags & FIN))

    def _ahead(self, packet: Packet) -> int:
        half = SEQUENCE_SPACE // 2
        return (_start(packet) - self._next_seq + half) % SEQUENCE_SPACE - half


def _start(packet: Packet) -> int:
    return (packet.seq + bool(packet.flags & SYN)) % SEQUENCE_SPACE
