"""All that a gateway will see in an episode, including how clients react to being blocked."""

from collections import Counter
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
    # The last variant of each batch, with its indexes: a group's rollouts tend to block alike.
    _variants: dict[int, tuple[Counter[str], Batch]] = field(default_factory=dict, init=False)

    def batch(self, number: int, times_blocked: Counter[str]) -> Batch:
        """A batch as it arrives when each sender has been blocked so many times."""
        if not times_blocked:
            return self.batches[number]
        variant = self._variants.get(number)
        if variant is None or variant[0] != times_blocked:
            forms = [self._form(each, times_blocked) for each in self.batches[number].requests]
            variant = self._variants[number] = (times_blocked.copy(), Batch(forms))
        return variant[1]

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

    def _form(self, request: Request, times_blocked: Counter[str]) -> Request:
        evasion = self.evasions.get(request.request_id)
        if evasion is None:
            return request
        forms = (request, *evasion.forms)
        return forms[times_blocked[evasion.sender] % len(forms)]
