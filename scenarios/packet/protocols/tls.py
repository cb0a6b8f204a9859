"""TLS for a row of a flow table, and `blueteam_env.world.wire.tls` under its old name."""

from blueteam_env.scenarios.packet.call import Call
from blueteam_env.world.wire.dialogue import Message, answer, ask
from blueteam_env.world.wire.tls import (
    HEARTBEAT_REQUEST,
    HEARTBEAT_RESPONSE,
    LARGEST_RECORD,
    TLS_1_0,
    TLS_1_1,
    TLS_1_2,
    data,
    encrypted_heartbeat,
    handshake,
    heartbeat,
    heartbeat_hellos,
    key_exchange,
)

__all__ = [
    "HEARTBEAT_REQUEST",
    "HEARTBEAT_RESPONSE",
    "LARGEST_RECORD",
    "TLS_1_0",
    "TLS_1_1",
    "TLS_1_2",
    "data",
    "encrypted_heartbeat",
    "handshake",
    "heartbeat",
    "heartbeat_hellos",
    "key_exchange",
    "session",
]


def session(call: Call, server_name: str) -> list[Message]:
    """A handshake, then the row's turns and bytes as application data."""
    certificate_size = min(call.received(4000) * call.turns // 2, 1100)
    messages = handshake(call.dice, server_name, certificate_size)
    sent = call.sent(400, spent=len(messages[0].data) + len(messages[2].data))
    received = call.received(1200, spent=len(messages[1].data))
    finished = messages.pop().data  # it travels with the first request
    for turn in range(call.turns):
        messages.append(ask(finished + data(call.dice, sent), call.thinking(turn)))
        messages.append(answer(data(call.dice, received)))
        finished = b""
    return messages
