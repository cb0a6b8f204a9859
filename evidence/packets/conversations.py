"""Sorts packets into conversations, and numbers TCP and UDP streams as Wireshark does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from blueteam_env.evidence.packets.record import ACK, SYN, TCP, UDP, Packet

SEQUENCE_SPACE = 1 << 32
_WELL_KNOWN_PORTS = 1024


@dataclass(eq=False, slots=True)
class Conversation:
    """A TCP connection, a UDP exchange, or the packets of another protocol between two hosts.

    An ICMP error belongs to the stream that it quotes.
    """

    protocol: int
    stream: int | None  # Wireshark's tcp.stream or udp.stream
    client: str
    client_port: int
    server: str
    server_port: int
    numbers: list[int] = field(default_factory=list)
    size: int = 0  # of all frames, on the wire
    sent: int = 0  # bytes of payload from the client
    received: int = 0
    initial_seq: dict[bool, int] = field(default_factory=dict)  # by `from_client`
    tunnels: dict[int, list[int]] | None = None  # the UDP streams that carried a frame, by number

    def from_client(self, packet: Packet) -> bool:
        return packet.src_port == self.client_port and packet.src == self.client


def stream_layer(packet: Packet) -> Packet:
    """The packet, or the one that it quotes if that one is part of a stream."""
    quoted = packet.read_headers and packet.read_headers.quoted
    return quoted if quoted and has_stream(quoted) else packet


def has_stream(packet: Packet) -> bool:
    cut = packet.read_headers and packet.read_headers.ports_only
    return packet.protocol in (TCP, UDP) and not cut


def conversation_of_each(packets: Sequence[Packet]) -> Iterator[Conversation]:
    """Each packet's conversation, which is complete once the last packet has had its turn."""
    latest: dict[tuple[int, str, int, str, int], Conversation] = {}
    streams = {TCP: count(), UDP: count()}

    def find(packet: Packet) -> Conversation:
        _, src, dst, protocol, src_port, dst_port = packet[:6]
        numbered = has_stream(packet)
        # Packets outside streams are kept apart by what their headers say that they carry.
        kind = protocol if numbered else ~(packet.headers.ether_type << 9 | protocol & 0x1FF)
        found = latest.get((kind, src, src_port, dst, dst_port))
        if found is None or (packet.flags & SYN and _starts_afresh(found, packet)):
            found = _opened_by(packet, next(streams[protocol]) if numbered else None)
            latest[kind, src, src_port, dst, dst_port] = found
            latest[kind, dst, dst_port, src, src_port] = found
        return found

    for number, frame in enumerate(packets, 1):
        outer = frame.read_headers.nested[:-1] if frame.read_headers else ()
        carriers = [find(each).stream for each in outer if each.protocol == UDP] if outer else ()
        packet = stream_layer(frame)
        found = find(packet)
        _add(found, number, frame, packet)
        if carriers:
            found.tunnels = found.tunnels or {}
            found.tunnels[number] = [each for each in carriers if each is not None]
        yield found


def _starts_afresh(conversation: Conversation, syn: Packet) -> bool:
    seq = syn.seq % SEQUENCE_SPACE
    return conversation.initial_seq.get(conversation.from_client(syn), seq) != seq


def _opened_by(packet: Packet, stream: int | None) -> Conversation:
    sender, receiver = (packet.src, packet.src_port), (packet.dst, packet.dst_port)
    if packet.flags & SYN:
        is_reply = bool(packet.flags & ACK)
    else:
        is_reply = packet.src_port < _WELL_KNOWN_PORTS <= packet.dst_port
    client, server = (receiver, sender) if is_reply else (sender, receiver)
    return Conversation(packet.protocol, stream, *client, *server)


def _add(conversation: Conversation, number: int, frame: Packet, packet: Packet) -> None:
    conversation.numbers.append(number)
    conversation.size += frame.length
    from_client = conversation.from_client(packet)
    if packet is frame and from_client:
        conversation.sent += packet.payload_size
    elif packet is frame:
        conversation.received += packet.payload_size
    initial = conversation.initial_seq
    if packet.protocol == TCP and len(initial) < 2:
        initial.setdefault(from_client, (packet.seq - (not packet.flags & SYN)) % SEQUENCE_SPACE)
        if packet.flags & ACK:
            initial.setdefault(not from_client, (packet.ack - 1) % SEQUENCE_SPACE)
