"""`blueteam_env.world.wire.transport` under the name by which plug-ins know it."""

from blueteam_env.world.wire.transport import (
    ACK_FROM,
    MSS,
    Link,
    ephemeral_port,
    segments,
    tcp,
    transmit,
    udp,
)

__all__ = ["ACK_FROM", "MSS", "Link", "ephemeral_port", "segments", "tcp", "transmit", "udp"]
