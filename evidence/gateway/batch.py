"""Requests indexed so that a rule judges each distinct client, agent or target once."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from blueteam_env.evidence.gateway.pattern import Pattern, Texts
from blueteam_env.evidence.gateway.request import Request

Index = dict[str, list[int]]
# A regex is tried in a query before it becomes a rule, and a group's rollouts try the same ones.
_REMEMBERED_PATTERNS = 16


class Batch:
    """Requests in order of time. Each index maps a value to positions, and is built when needed."""

    def __init__(self, requests: Sequence[Request]) -> None:
        self.requests = requests
        self._found: dict[str, frozenset[int]] = {}

    @cached_property
    def by_client(self) -> Index:
        return index([request.ip for request in self.requests])

    @cached_property
    def by_agent(self) -> Index:
        return index([request.user_agent for request in self.requests])

    def matching(self, pattern: Pattern) -> frozenset[int]:
        """The positions of the requests in whose target, as sent or decoded, a pattern is found."""
        found = self._found.get(pattern.source)
        if found is None:
            texts = pattern.select(self._texts)
            found = frozenset(position for text in texts for position in self._by_text[text])
            if len(self._found) >= _REMEMBERED_PATTERNS:
                self._found.clear()
            self._found[pattern.source] = found
        return found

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
