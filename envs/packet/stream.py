"""A conversation as a dialogue."""

from collections.abc import Iterator

from blueteam_env.envs.packet.flows import flow_record, flow_row
from blueteam_env.envs.packet.models import FollowedStream, StreamTurn
from blueteam_env.envs.packet.paging import check_offset, fitting, page
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.conversations import Conversation
from blueteam_env.evidence.packets.record import TCP, UDP, packet_id
from blueteam_env.evidence.packets.summaries import info, spoken
from blueteam_env.evidence.packets.text import escaped, is_text, preview, shortened, strings

_PAGE_CHARACTERS, _PAGE_TURNS = 3000, 60
_CLIENT_LENGTH, _SERVER_LENGTH, _SEQUEL_LENGTH = 900, 400, 100
_LEGEND = "> client, < server: id, seconds in, bytes, data (inspect_packet shows what ... cuts)"


def follow(capture: Capture, flow: Conversation, offset: int) -> tuple[FollowedStream, str]:
    """A page of the dialogue, structured and as text."""
    numbers = capture.derived(_speaking, flow)
    check_offset(offset, len(numbers), "packets with data")
    turns = list(_turns(capture, flow, numbers[offset : offset + _PAGE_TURNS]))
    rows = fitting(map(_row, turns), _PAGE_CHARACTERS)
    record = flow_record(capture, flow)
    stream = FollowedStream(
        flow=record, offset=offset, total_turns=len(numbers), turns=turns[: len(rows)]
    )
    heading = flow_row(record.model_copy(update={"request": "", "reply": ""}))
    return stream, page(
        [heading, _LEGEND if rows else "No data was sent."], rows, offset, len(numbers)
    )


def _speaking(capture: Capture, flow: Conversation) -> list[int]:
    """The packets with a payload, less TCP's retransmissions."""
    firsts: dict[object, int] = {}
    for number in flow.numbers:
        packet = capture.packet(number)
        if packet.payload:
            segment = (flow.from_client(packet), packet.seq, packet.payload_size)
            firsts.setdefault(segment if packet.protocol == TCP else number, number)
    return list(firsts.values())


def _turns(capture: Capture, flow: Conversation, numbers: list[int]) -> Iterator[StreamTurn]:
    start, server_has_floor = capture.seconds(flow.numbers[0]), False
    for number in numbers:
        packet = capture.packet(number)
        from_client = flow.from_client(packet)
        # The rest of a long reply says little, and would crowd out the next request.
        reply_length = _SEQUEL_LENGTH if server_has_floor else _SERVER_LENGTH
        server_has_floor = not from_client
        yield StreamTurn(
            packet_id=packet_id(number),
            from_client=from_client,
            time=round(capture.seconds(number) - start, 6),
            size=packet.payload_size,
            text=_words(capture, number, _CLIENT_LENGTH if from_client else reply_length),
        )


def _words(capture: Capture, number: int, limit: int) -> str:
    packet, messages = capture.packet(number), capture.messages(number)
    if packet.protocol not in (TCP, UDP) or (packet.protocol == UDP and spoken(messages)):
        return shortened(info(capture, number), limit)
    if is_text(packet.payload):
        return escaped(packet.payload, limit)
    label = spoken(messages) or preview(packet.payload, limit)
    found = escaped(b" | ".join(strings(packet.payload)), limit)
    return shortened(f"[{label}] {found}".rstrip(), limit)


def _row(turn: StreamTurn) -> str:
    arrow = ">" if turn.from_client else "<"
    return f"{arrow} {turn.packet_id} +{turn.time:.2f} {turn.size}B {turn.text}"
