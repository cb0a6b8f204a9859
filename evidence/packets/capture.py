"""A whole capture."""

from collections.abc import Iterable

from blueteam_env.evidence.packets.record import Packet


class Capture:
    """Packets in capture order. Whatever is derived from them is worked out when first needed."""

    def __init__(self, packets: Iterable[Packet]) -> None:
        self.packets = tuple(packets)

    def __len__(self) -> int:
        return len(self.packets)
