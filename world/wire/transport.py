"""Carries a dialogue over TCP or UDP: segments, sequence numbers, options and timing.

This is the layer for scripting a connection by hand:

    link = Link(client, ephemeral_port(dice, client), server, 80, start_us)
    packets = tcp(dice, link, Dialogue([ask(request), answer(response)]))
"""

import struct
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from blueteam_env.evidence.packets.record import ACK, FIN, PSH, RST, SYN, TCP, UDP, Packet
from blueteam_env.world.dice import Dice
from blueteam_env.world.internet import Device
from blueteam_env.world.wire.dialogue import Dialogue, Message, from_client, from_server
from blueteam_env.world.wordlists import table

MSS = 1448
ACK_FROM = (from_server(ACK), from_client(ACK))  # indexed by `forward`
_SEGMENTS_PER_ACK = 4
_DRAINED = (from_server(ACK, 500), from_client(ACK, 500))  # the pause makes for a slower line
_MASK = 0xFFFF_FFFF
_MSS_OPTION = b"\x02\x04\x05\xb4"
_timestamps = struct.Struct("!III").pack
_TIMESTAMPS_HEAD = 0x0101080A  # two no-ops, then the option's kind and length


class Link(NamedTuple):
    """A connection's two ends, and when it begins."""

    client: Device
    client_port: int
    server: Device
    server_port: int
    start_us: int
    duration_us: int | None = None  # pauses stretch or shrink to fill it; None leaves them alone
    exact: bool = False  # keep to the duration even if the round trips take longer


class _Stack(NamedTuple):
    """How an operating system's TCP introduces itself."""

    syn_window: int
    window: int
    options: bytes  # of a SYN, without timestamps
    stamped_options: tuple[bytes, ...]  # what comes before and after them, if it sends any


def ephemeral_port(dice: Dice, device: Device) -> int:
    return dice.integer(*device.ports)


def tcp(dice: Dice, link: Link, dialogue: Dialogue) -> list[Packet]:
    """A whole connection, with as many packets as it takes."""
    return transmit(dice, link, segments(dialogue), dialogue.crafted_window)


def udp(dice: Dice, link: Link, messages: Sequence[Message]) -> list[Packet]:
    """One datagram for each message."""
    ends = _ends(link, UDP)
    ttls = link.server.ttl, link.client.ttl
    ids = dice.integer(0, 0xFFFF), dice.integer(0, 0xFFFF)
    times = _times(dice, link, messages)
    return [
        Packet(times[n], *ends[forward], data, ttls[forward], (ids[forward] + n) & 0xFFFF)
        for n, (forward, data, _, _) in enumerate(messages)
    ]


def segments(dialogue: Dialogue) -> list[Message]:
    """The dialogue cut to the segment size, with the acknowledgements that TCP would send."""
    result = list(dialogue.opening)
    messages = dialogue.messages
    for position, message in enumerate(messages, 1):
        forward = message.forward
        if len(message.data) <= MSS:
            result.append(message)
        else:
            result += _burst(message)
        following = messages[position] if position < len(messages) else None
        # A prompt reply carries the acknowledgement, once the connection is under way.
        if position == 1 or not following or following.pause_us or following.forward == forward:
            result.append(ACK_FROM[not forward])
    result += dialogue.ending
    return result


def _burst(message: Message) -> list[Message]:
    forward, data, pause_us, _ = message
    burst = []
    for count, start in enumerate(range(0, len(data), MSS)):
        if count and count % _SEGMENTS_PER_ACK == 0:
            burst.append(_DRAINED[not forward])
        flags = ACK if start + MSS < len(data) else PSH | ACK
        burst.append(Message(forward, data[start : start + MSS], 0 if count else pause_us, flags))
    return burst


def transmit(
    dice: Dice, link: Link, script: Sequence[Message], crafted_window: int = 0
) -> list[Packet]:
    """One packet for each segment of the script."""
    # Every pair below is indexed by `forward`: the server's value, then the client's.
    random = dice.random
    ends = _ends(link, TCP)
    ttls = link.server.ttl, link.client.ttl
    stacks = _stack(link.server.system), _stack(link.client.system)
    if crafted_window:
        stacks = stacks[0], _Stack(crafted_window, crafted_window, _MSS_OPTION, ())
    stamped = bool(stacks[0].stamped_options and stacks[1].stamped_options)
    first_seq = int(random() * _MASK), int(random() * _MASK)
    ip_ids = [int(random() * 0xFFFF), int(random() * 0xFFFF)]
    booted_ms = [link.start_us // 1000 - int(random() * (_MASK >> 1)) for _ in ends]
    next_seq, stamps = [first_seq[0], first_seq[1]], [0, 0]

    packets = []
    new = tuple.__new__  # a third of the cost of Packet(...), in the generator's hottest loop
    for time_us, (forward, data, _, flags) in zip(_times(dice, link, script), script, strict=True):
        stack, seq = stacks[forward], next_seq[forward]
        stamps[forward] = stamp = (time_us // 1000 - booted_ms[forward]) & _MASK
        ip_ids[forward] = ip_id = (ip_ids[forward] + 1) & 0xFFFF
        window, options = stack.window, b""
        if flags & SYN:
            seq, window, options = first_seq[forward], stack.syn_window, stack.options
            next_seq[forward] = seq + 1
            if stamped or (forward and stack.stamped_options):
                echo = 0 if forward else stamps[True]
                options = struct.pack("!II", stamp, echo).join(stack.stamped_options)
            elif crafted_window:
                options = _MSS_OPTION
        elif flags & RST:
            # A refusal has no sequence number of its own.
            seq, window = (0 if seq == first_seq[forward] else seq), 0
        else:
            next_seq[forward] = seq + len(data) + (flags & FIN)
            if stamped:
                options = _timestamps(_TIMESTAMPS_HEAD, stamp, stamps[not forward])
        ack = next_seq[not forward] & _MASK if flags & ACK else 0
        rest = (data, ttls[forward], ip_id, flags, seq & _MASK, ack, window, options, None, None)
        packets.append(new(Packet, (time_us, *ends[forward], *rest)))
    return packets


def _ends(link: Link, protocol: int) -> tuple[tuple[str, str, int, int, int], ...]:
    client, server = link.client.ip, link.server.ip
    return (
        (server, client, protocol, link.server_port, link.client_port),
        (client, server, protocol, link.client_port, link.server_port),
    )


def _times(dice: Dice, link: Link, script: Sequence[Message]) -> list[int]:
    """When the sensor sees each message: a side's reaction takes its round trip to the sensor."""
    random = dice.random
    trips = link.server.rtt_us, link.client.rtt_us
    delays, pauses, last = [], [], None
    for forward, _, pause_us, _ in script:
        delays.append((60 if forward is last else trips[forward]) * (1 + random() / 8))
        pauses.append(pause_us)
        last = forward
    delays[0] = pauses[0] = 0
    hurry = stretch = 1.0
    if link.duration_us is not None:
        travelling, pausing = sum(map(int, delays)), sum(pauses)
        slack = link.duration_us - travelling
        stretch = max(slack, 0) / pausing if pausing else 0
        if link.exact and travelling and (slack < 0 or not pausing):
            hurry = link.duration_us / travelling
    steps = [int(d) * hurry + p * stretch for d, p in zip(delays, pauses, strict=True)]
    start = link.start_us
    return [start + round(offset) for offset in accumulate(steps)]


@cache
def _stack(system: str) -> _Stack:
    traits = table("data/stacks.toml")[system]
    stamped = tuple(bytes.fromhex(part) for part in traits["stamped_options"])
    return _Stack(traits["syn_window"], traits["window"], bytes.fromhex(traits["options"]), stamped)
