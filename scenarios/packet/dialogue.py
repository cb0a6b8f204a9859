"""`blueteam_env.world.wire.dialogue` under the name by which plug-ins know it."""

from blueteam_env.world.wire.dialogue import (
    CLIENT_CLOSES,
    CLIENT_RESETS,
    HALF_OPEN,
    HANDSHAKE,
    IDLES_OUT,
    REFUSED,
    SECOND,
    SERVER_CLOSES,
    UNANSWERED,
    Dialogue,
    Message,
    answer,
    ask,
    attempt,
    from_client,
    from_server,
)

__all__ = [
    "CLIENT_CLOSES",
    "CLIENT_RESETS",
    "HALF_OPEN",
    "HANDSHAKE",
    "IDLES_OUT",
    "REFUSED",
    "SECOND",
    "SERVER_CLOSES",
    "UNANSWERED",
    "Dialogue",
    "Message",
    "answer",
    "ask",
    "attempt",
    "from_client",
    "from_server",
]
