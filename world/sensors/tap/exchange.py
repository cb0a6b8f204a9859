"""One connection as the tap meets it, before it is cut into packets."""

from dataclasses import dataclass, field
from typing import Any

from blueteam_env.world.events import Event
from blueteam_env.world.wire.dialogue import Dialogue


@dataclass(slots=True, eq=False)
class Exchange:
    """Attributes:
    dialogue: The part that is recorded.
    sent: All the bytes from the client, if there are more than the dialogue holds.
    logs: What Zeek writes of it besides its conn record: each table, and a row's own fields.
    """

    event: Event
    client: str
    server: str
    port: int
    service: str | None
    dialogue: Dialogue
    is_udp: bool = False
    sent: int = 0
    received: int = 0
    duration: float = 0
    client_name: str | None = None
    server_name: str | None = None
    logs: list[tuple[str, dict[str, Any]]] = field(default_factory=list)

    def log(self, table: str, **fields: Any) -> None:
        self.logs.append((table, fields))
