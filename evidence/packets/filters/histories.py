"""Fields whose values depend on earlier frames, or on which side is speaking."""

from collections.abc import Iterator

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.conversations import Conversation, has_stream
from blueteam_env.evidence.packets.filters.columns import Field, layers
from blueteam_env.evidence.packets.filters.values import Kind
from blueteam_env.evidence.packets.protocols.pipe import Message
from blueteam_env.evidence.packets.record import SYN, Packet

_END, _NO_OPERATION, _WINDOW_SCALE, _LARGEST_SHIFT = 0, 1, 3, 14
_FTP_PORT = 21
_ARP_REPLY, _ARP_LENGTH = b"\0\2", 28


def tcp_time_deltas(capture: Capture) -> Iterator[tuple[int, int]]:
    latest: dict[Conversation, int] = {}
    for number, stream, _ in _segments(capture):
        time = capture.packet(number).time_ns
        yield number, time - latest.get(stream, time)
        latest[stream] = time


def tcp_windows(capture: Capture) -> Iterator[tuple[int, int]]:
    """A window is scaled as its sender's SYN said, unless the other side's SYN declined."""
    shifts: dict[tuple[Conversation, bool], int | None] = {}
    for number, stream, packet in _segments(capture):
        side = stream.from_client(packet)
        if packet.flags & SYN:
            shifts[stream, side] = _shift(packet.options)
        is_scaled = not packet.flags & SYN and shifts.get((stream, not side), 0) is not None
        yield number, packet.window << (shifts.get((stream, side)) or 0) * is_scaled


def dns_times(capture: Capture) -> Iterator[tuple[int, int]]:
    """From a query to the first response that has its id."""
    for conversation in capture.conversations:
        asked: dict[object, int] = {}
        for number, message in _messages(capture, conversation, "dns", "mdns", "llmnr"):
            fields, packet = dict(message.fields), capture.packet(number)
            if packet.headers.quoted or "dns.id" not in fields:
                continue
            if not fields["dns.flags.response"]:
                asked.setdefault(fields["dns.id"], packet.time_ns)
            elif fields["dns.id"] in asked:
                yield number, packet.time_ns - asked.pop(fields["dns.id"])


def duplicate_addresses(capture: Capture) -> Iterator[tuple[int, int]]:
    """ARP packets that give an address to another card than the first to have it."""
    owners: dict[bytes, bytes] = {}
    for number, packet in layers(capture, "arp"):
        data = packet.payload
        if len(data) < _ARP_LENGTH:
            continue
        for claim in (data[8:18], data[18:28])[: 1 + (data[6:8] == _ARP_REPLY)]:
            card, address = claim[:6], claim[6:]
            is_a_claim = any(address) and any(card) and not card[0] & 1
            if is_a_claim and owners.setdefault(address, card) != card:
                yield number, 1


def ftp(kind: Kind, name: str) -> Field:
    def occurrences(capture: Capture) -> Iterator[tuple[int, int | bytes | None]]:
        for conversation in capture.conversations:
            for number, message in _messages(capture, conversation, "ftp"):
                is_request = capture.packet(number).dst_port == _FTP_PORT
                yield number, _ftp_fields(message.data, is_request).get(name)

    return Field(kind, occurrences)


def _ftp_fields(data: bytes, is_request: bool) -> dict[str, int | bytes | None]:
    """Only a segment's first line has fields."""
    line = b"".join(data.splitlines()[:1])
    if is_request:
        command, _, rest = line.partition(b" ")
        return {"ftp.request.command": command or None, "ftp.request.arg": rest.lstrip() or None}
    has_code = len(line) >= 3 and line[:3].isdigit()
    return {
        "ftp.response.code": int(line[:3]) if has_code else None,
        "ftp.response.arg": line[4 * has_code :] or None,
    }


def _messages(
    capture: Capture, conversation: Conversation, *protocols: str
) -> Iterator[tuple[int, Message]]:
    for number, messages in capture.messages_in(conversation).items():
        yield from ((number, each) for each in messages if each.protocol in protocols)


def _segments(capture: Capture) -> Iterator[tuple[int, Conversation, Packet]]:
    for number, packet in layers(capture, "tcp"):
        if has_stream(packet):
            yield number, capture.conversation(number), packet


def _shift(options: bytes) -> int | None:
    while len(options) >= 3 and options[0] != _END:
        if options[0] == _WINDOW_SCALE:
            return min(options[2], _LARGEST_SHIFT)
        options = options[1 if options[0] == _NO_OPERATION else max(2, options[1]) :]
    return None
