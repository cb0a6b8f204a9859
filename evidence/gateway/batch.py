"""Requests indexed so that a rule judges each distinct client, agent or target once."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from blueteam_env.evidence.gateway.pattern import Pattern, Texts
from blueteam_env.evidence.gateway.request import Request

Index = dict[str, list[int]]


class Batch:
    """Requests in order of time. Each index maps a value to positions, and is built when needed."""

    def __init__(self, requests: Sequence[Request]) -> None:
        self.requests = requests

    @cached_property
    def by_client(self) -> Index:
        return index([request.ip for request in self.requests])

    @cached_property
    def by_agent(self) -> Index:
        return index([request.user_agent for request in self.requests])

    def matching(self, pattern: Pattern) -> set[int]:
        """The positions of the requests in whose target, as sent or decoded, a pattern is found."""
        by_text = self._by_text
        return {position for text in pattern.select(self._texts) for position in by_text[text]}

    @cached_property
    def _by_text(self) -> Index:
        by_target = index([request.target for request in self.requests])
        by_text = dict(by_target)
        for target, positions in by_target.items():
            if "%" in target or "+" in target:
                decoded = self.requests[positions[0]].decoded_target
                by_text[decoded] = [*by_text.get(decoded, ()), *positions]
        return by_text

    @cached_property
    def _texts(self) -> Texts:
        return Texts(self._by_text)


def index(values: Iterable[str]) -> Index:
    """Where each value occurs, in order of first occurrence."""
    positions: Index = {}
    for position, value in enumerate(values):
        if value in positions:
            positions[value].append(position)
        else:
            positions[value] = [position]
    return positions
