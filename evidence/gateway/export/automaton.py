"""A regex as a Thompson automaton, which a few lines of JavaScript run in linear time.

JavaScript's own regexes backtrack, so a rule that is harmless here could hang a server there.
"""

from typing import Any

from blueteam_env.evidence.gateway.export.characters import ranges, tree
from blueteam_env.evidence.gateway.syntax import Anchor, Character, Group, Node, Repeat

_ANCHORS = {"^": "start", "$": "end", r"\A": "start", r"\z": "end", r"\b": "edge", r"\B": "inside"}


def automaton(source: str) -> dict[str, Any]:
    """`start` and `states`. A state is [test, next states...], and state 0 accepts.

    A test is null (always passes), the name of an anchor, or a list of code point ranges. Only the
    last kind consumes a character.
    """
    builder = _Builder()
    return {"start": builder.build(tree(source), 0), "states": builder.states}


class _Builder:
    """Works backwards: each method is given the state that follows, and returns the first."""

    def __init__(self) -> None:
        self.states: list[list[Any]] = [[None]]

    def build(self, node: Node, then: int) -> int:
        match node:
            case Character():
                return self._add(ranges(node), then)
            case Anchor(source, flags):
                by_line = source in "^$" and "m" in flags
                return self._add(_ANCHORS[source] + "OfLine" * by_line, then)
            case Group(branches):
                starts = [self._sequence(branch, then) for branch in branches]
                return starts[0] if len(starts) == 1 else self._add(None, *starts)
            case Repeat():
                return self._repeat(node, then)

    def _repeat(self, repeat: Repeat, then: int) -> int:
        inner, least, most = repeat
        if most is None:
            loop = self._add(None, then)
            body = self.build(inner, loop)
            self.states[loop].append(body)
            return self._sequence([inner] * (least - 1), body) if least else loop
        start = then
        for _ in range(most - least):
            start = self._add(None, self.build(inner, start), then)
        return self._sequence([inner] * least, start)

    def _sequence(self, nodes: list[Node], then: int) -> int:
        for node in reversed(nodes):
            then = self.build(node, then)
        return then

    def _add(self, test: Any, *following: int) -> int:
        self.states.append([test, *following])
        return len(self.states) - 1
