"""A regex as a Thompson automaton."""

from typing import NamedTuple

from blueteam_env.evidence.regex.syntax import Anchor, Character, Group, Node, Repeat

_ANCHORS = {"^": "start", "$": "end", r"\A": "start", r"\z": "end", r"\b": "edge", r"\B": "inside"}


class State(NamedTuple):
    """The test is None (always passes), an anchor's name, or a character, which it consumes."""

    test: Character | str | None
    following: list[int]


class Automaton:
    """State 0 accepts. Each method is given the state that follows, and returns the first."""

    def __init__(self, root: Group) -> None:
        self.states = [State(None, [])]
        self.start = self._build(root, 0)

    def _build(self, node: Node, then: int) -> int:
        match node:
            case Character():
                return self._add(node, then)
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
            body = self._build(inner, loop)
            self.states[loop].following.append(body)
            return self._sequence([inner] * (least - 1), body) if least else loop
        start = then
        for _ in range(most - least):
            start = self._add(None, self._build(inner, start), then)
        return self._sequence([inner] * least, start)

    def _sequence(self, nodes: list[Node], then: int) -> int:
        for node in reversed(nodes):
            then = self._build(node, then)
        return then

    def _add(self, test: Character | str | None, *following: int) -> int:
        self.states.append(State(test, list(following)))
        return len(self.states) - 1
