"""What a voice is given. A voice turns one row of the flow table into a dialogue."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from blueteam_env.evidence.packets.record import UDP
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import Device
from blueteam_env.scenarios.packet.dialogue import SECOND, Dialogue
from blueteam_env.scenarios.packet.flow import Flow
from blueteam_env.scenarios.packet.website import Website

T = TypeVar("T")


@dataclass(slots=True)
class Call:
    """One row, with everything filled in that its table left out."""

    flow: Flow
    client: Device
    server: Device
    name: str  # the host name that the client asks for
    turns: int
    progress: int  # turns that earlier rows of this activity have taken
    habit: int  # a random number that all rows of this activity share
    site: Website
    dice: Dice
    banner: str | None = None  # the SSH software that the server is known to announce

    def usual(self, options: Sequence[T]) -> T:
        """The option that every row of this activity takes."""
        return options[self.habit % len(options)]

    def next_of(self, options: Sequence[T], turn: int) -> T:
        """The entry that this turn has reached, in a list that the activity works through."""
        return options[(self.habit + self.progress + turn) % len(options)]

    def token(self, length: int = 26) -> str:
        """Hex that is the same whenever this client speaks, as a session id is."""
        identity = f"{self.site.host}{self.client.ip}{self.client.rtt_us}"
        return hashlib.shake_128(identity.encode()).hexdigest(length)[:length]

    def sent(self, default: int = 0, *, spent: int = 0) -> int:
        """The client's bytes for each turn, once `spent` have gone on a handshake."""
        return self._share(self.flow.forward_bytes, self.flow.forward_packets, default, spent)

    def received(self, default: int = 0, *, spent: int = 0) -> int:
        """The server's bytes for each turn, once `spent` have gone on a handshake."""
        return self._share(self.flow.backward_bytes, self.flow.backward_packets, default, spent)

    def thinking(self, turn: int) -> int:
        """An uneven pause before every turn but the first."""
        return int(SECOND * (0.2 + 2 * self.dice.random())) if turn else 0

    def _share(self, total: int | None, packets: int, default: int, spent: int) -> int:
        if total is None:
            return default
        datagrams = packets if self.flow.protocol == UDP else 0
        return max(total - spent, 0) // (datagrams or self.turns)


Voice: TypeAlias = Callable[[Call], Dialogue]
