"""What two ends say to each other, before TCP or UDP carries it."""

from collections.abc import Sequence
from typing import NamedTuple

from blueteam_env.evidence.packets.record import ACK, FIN, PSH, RST, SYN

SECOND = 1_000_000


class Message(NamedTuple):
    """Bytes in one direction. A bare TCP segment is a message with flags and no bytes."""

    forward: bool  # from the client
    data: bytes
    pause_us: int = 0  # spent before sending, on top of the network's delay
    flags: int = PSH | ACK


def ask(data: bytes, pause_us: int = 0) -> Message:
    """A message from the client."""
    return Message(True, data, pause_us)


def answer(data: bytes, pause_us: int = 0) -> Message:
    """A message from the server."""
    return Message(False, data, pause_us)


def from_client(flags: int, pause_us: int = 0) -> Message:
    return Message(True, b"", pause_us, flags)


def from_server(flags: int, pause_us: int = 0) -> Message:
    return Message(False, b"", pause_us, flags)


HANDSHAKE = (from_client(SYN), from_server(SYN | ACK), from_client(ACK))
HALF_OPEN = HANDSHAKE[:2]
REFUSED = (from_client(SYN), from_server(RST | ACK))
UNANSWERED = HANDSHAKE[:1]

CLIENT_CLOSES = (from_client(FIN | ACK), from_server(FIN | ACK), from_client(ACK))
SERVER_CLOSES = (from_server(FIN | ACK), from_client(FIN | ACK), from_server(ACK))
IDLES_OUT = (from_server(FIN | ACK, 5 * SECOND), *SERVER_CLOSES[1:])  # an unused keep-alive
CLIENT_RESETS = (from_client(RST | ACK, SECOND // 10),)


class Dialogue(NamedTuple):
    """A connection's script. UDP sends one datagram for each message, and ignores the rest."""

    messages: Sequence[Message]
    ending: Sequence[Message] = CLIENT_CLOSES
    opening: Sequence[Message] = HANDSHAKE
    telling: int = 0  # so many messages show the attack; they are sent whatever a row's counts
    crafted_window: int = 0  # set by a tool that bypasses its system's TCP defaults


def attempt(*segments: Message, crafted_window: int = 0) -> Dialogue:
    """A connection that is never established."""
    return Dialogue((), (), segments, crafted_window=crafted_window)
