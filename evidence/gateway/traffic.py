"""All that a gateway will see in an episode, including how clients react to being blocked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from blueteam_env.evidence.gateway.batch import Batch
from blueteam_env.evidence.gateway.groups import Page, largest
from blueteam_env.evidence.gateway.request import Request


class Evasion(NamedTuple):
    """What a request becomes once its sender has been blocked: the first time, the second..."""

    sender: str  # requests with the same sender change form together
    forms: tuple[Request, ...]


@dataclass(frozen=True, eq=False)
class Traffic:
    """Requests in order of time.

    Attributes:
        backlog: What arrived before the episode began.
        batches: What arrives after each step. Once they run out, nothing does.
        evasions: By request id. After its last form a sender starts again with the first.
    """

    backlog: tuple[Request, ...]
    batches: tuple[Batch, ...] = ()
    evasions: Mapping[str, Evasion] = field(default_factory=dict)

    @property
    def requests(self) -> list[Request]:
        """All that an agent who blocks nothing can see."""
        return [*self.backlog, *(request for batch in self.batches for request in batch.requests)]

    @cached_property
    def overview(self) -> tuple[Page, ...]:
        """The backlog's busiest clients, agents and endpoints."""
        return tuple(largest(self.backlog, by, 5) for by in ("ip", "user_agent", "endpoint"))

    @cached_property
    def indexed_backlog(self) -> Batch:
        return Batch(self.backlog)
