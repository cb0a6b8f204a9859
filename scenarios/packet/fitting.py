"""Fits a dialogue to the packet counts that a flow meter recorded."""

from collections.abc import Sequence

from blueteam_env.evidence.packets.record import ACK, SYN
from blueteam_env.scenarios.packet.dialogue import (
    HALF_OPEN,
    REFUSED,
    SECOND,
    Dialogue,
    Message,
    from_client,
    from_server,
)
from blueteam_env.scenarios.packet.flow import Flow
from blueteam_env.scenarios.packet.transport import ACK_FROM, MSS

PACKET_CAP = 64  # of one row, both directions together
LARGEST_SEGMENT = 64_000  # sensors behind segmentation offload record segments this large
_SMALLEST_PIECE = 200  # a protocol's first line or header stays in one segment


def capped(flow: Flow, cap: int = PACKET_CAP) -> Flow:
    """The row with at most `cap` packets, its bytes cut in proportion and its duration kept."""
    total = flow.forward_packets + flow.backward_packets
    backward = flow.backward_packets
    if total > cap:
        backward = min(cap - 1, max(backward * cap // total, min(backward, 1)))
    forward = min(total, cap) - backward

    def cut(size: int | None, kept: int, packets: int) -> int | None:
        return size and min(max(size, 0) * kept // max(packets, 1), kept * LARGEST_SEGMENT)

    return flow._replace(
        duration_us=max(flow.duration_us, 0),
        forward_packets=forward,
        backward_packets=backward,
        forward_bytes=cut(flow.forward_bytes, forward, flow.forward_packets),
        backward_bytes=cut(flow.backward_bytes, backward, flow.backward_packets),
    )


def fit_datagrams(dialogue: Dialogue, forward: int, backward: int) -> list[Message]:
    """The first so many messages in each direction."""
    left = [backward, forward]
    kept = []
    for message in dialogue.messages:
        if left[message.forward]:
            left[message.forward] -= 1
            kept.append(message)
    return kept


def fit_segments(dialogue: Dialogue, forward: int, backward: int) -> list[Message]:
    """Exactly so many segments in each direction, or the fewest that still show the attack.

    The counts are spent in this order: the SYNs, the messages, the close, cutting messages to the
    segment size, acknowledgements, cutting them finer, and acknowledgements on an idle line.
    """
    if not dialogue.telling and (forward < 2 or not backward):
        return _never_established(dialogue, forward, backward)
    spare = [backward - 1, forward - 1]  # indexed by `forward`

    def afford(side: bool, wanted: int = 1) -> int:
        granted = max(0, min(wanted, spare[side]))
        spare[side] -= granted
        return granted

    messages: list[Message] = []
    for message in dialogue.messages:
        needed = -(-len(message.data) // LARGEST_SEGMENT)
        if spare[message.forward] < needed and len(messages) >= dialogue.telling:
            break
        spare[message.forward] -= needed
        messages.append(message)
    established = [ACK_FROM[True]] * afford(True)
    ending = _affordable_prefix(dialogue.ending, spare)
    pieces = [-(-len(message.data) // LARGEST_SEGMENT) for message in messages]

    def cut_to(size: int) -> None:
        for position, message in enumerate(messages):
            wanted = -(-len(message.data) // size) - pieces[position]
            pieces[position] += afford(message.forward, wanted)

    cut_to(MSS)
    acks = [afford(not m.forward, count) for m, count in zip(messages, pieces, strict=True)]
    cut_to(2 * _SMALLEST_PIECE)
    script = [*HALF_OPEN, *established]
    for message, count, acknowledged in zip(messages, pieces, acks, strict=True):
        script += _cut(message, count, acknowledged)
    return script + [ACK_FROM[True]] * spare[True] + [ACK_FROM[False]] * spare[False] + ending


def _never_established(dialogue: Dialogue, forward: int, backward: int) -> list[Message]:
    """SYNs sent again and again, which the server ignores, refuses or answers in vain."""
    retries = [from_client(SYN, SECOND)] * (forward - 1)
    if backward == 1 and tuple(dialogue.opening) != HALF_OPEN:
        return [REFUSED[0], *retries, REFUSED[1]]
    return [HALF_OPEN[0], *retries, *[from_server(SYN | ACK, SECOND)] * backward]


def _affordable_prefix(ending: Sequence[Message], spare: list[int]) -> list[Message]:
    kept = []
    for segment in ending:
        if spare[segment.forward] < 1:
            break
        spare[segment.forward] -= 1
        kept.append(segment)
    return kept


def _cut(message: Message, count: int, acks: int) -> list[Message]:
    """The message in `count` even pieces, with `acks` acknowledgements spread among them."""
    forward, data, pause_us, flags = message
    script = []
    for piece in range(count):
        part = data[piece * len(data) // count : (piece + 1) * len(data) // count]
        script.append(Message(forward, part, 0 if piece else pause_us, flags))
        if (piece + 1) * acks // count > piece * acks // count:
            script.append(ACK_FROM[not forward])
    return script
