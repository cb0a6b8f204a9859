"""A model of the DFA that RE2 builds as it reads, which counts the work that RE2 does not report.

RE2 is linear in the text, but a pattern as short as `[a-m].{30}x` has a billion states. On varied
text RE2 builds a new one at nearly every byte, which is hundreds of times slower.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum, auto
from functools import lru_cache

from blueteam_env.evidence.regex import compile_regex
from blueteam_env.evidence.regex.automaton import Automaton
from blueteam_env.evidence.regex.syntax import Character

_ALPHABET = 256  # Latin-1
_MOVE_WORK, _THREAD_WORK = 40, 6  # in the units of a search's budget


class _Side(IntEnum):
    """What an anchor can see on one side of it."""

    NOTHING = auto()
    NEWLINE = auto()
    WORD = auto()
    OTHER = auto()


_PASSES: dict[str, Callable[[_Side, _Side], bool]] = {
    "start": lambda before, _: before is _Side.NOTHING,
    "startOfLine": lambda before, _: before in (_Side.NOTHING, _Side.NEWLINE),
    "end": lambda *_: False,  # no character follows, so no move does
    "endOfLine": lambda _, after: after is _Side.NEWLINE,
    "edge": lambda before, after: (before is _Side.WORD) != (after is _Side.WORD),
    "inside": lambda before, after: (before is _Side.WORD) == (after is _Side.WORD),
}


class TooManyStatesError(Exception):
    """Building the DFA has taken all the work that was allowed."""


class Dfa(dict[int, int]):
    """Maps a state's number plus a kind of character to the next state's, and grows when asked.

    A state is the set of threads, one bit each, that consumed the last character. A kind is all
    the characters that no part of the regex tells apart.
    """

    def __init__(self, automaton: Automaton, allowance: int) -> None:
        self.work, self._allowance = 0, allowance
        self._automaton = automaton
        kinds = _kinds(automaton)
        self._kinds = list(dict.fromkeys(kinds))
        self._kind_of = bytes(map(self._kinds.index, kinds))
        self._states = [(0, _Side.NOTHING)]
        self._numbers = {self._states[0]: 0}
        self._ready: dict[tuple[int, _Side], int] = {}
        self._reached: dict[tuple[int, _Side, _Side], int] = {}

    def read(self, latin_1: bytes) -> None:
        """Build the states that a search of this text passes through."""
        state = 0
        for kind in latin_1.translate(self._kind_of):
            state = self[state + kind]

    def complete(self) -> None:
        """Build the states that any text could lead to."""
        for position, _ in enumerate(self._states):
            for kind in range(len(self._kinds)):
                self[position * _ALPHABET + kind]

    def __missing__(self, move: int) -> int:
        position, kind = divmod(move, _ALPHABET)
        consumers, side = self._kinds[kind]
        if (ready := self._ready.get((position, side))) is None:
            ready = self._ready[position, side] = self._next_threads(*self._states[position], side)
        self._count(_MOVE_WORK + ready.bit_count())
        state = ready & consumers, side
        if state not in self._numbers:
            self._numbers[state] = len(self._states) * _ALPHABET
            self._states.append(state)
        self[move] = self._numbers[state]
        return self[move]

    def _next_threads(self, threads: int, before: _Side, after: _Side) -> int:
        """Those that may consume the next character. A search may also start anywhere."""
        self._count(_MOVE_WORK + _THREAD_WORK * threads.bit_count())
        ready = self._reach(self._automaton.start, before, after)
        for thread in _bits(threads):
            ready |= self._reach(self._automaton.states[thread].following[0], before, after)
        return ready

    def _reach(self, start: int, before: _Side, after: _Side) -> int:
        if (known := self._reached.get((start, before, after))) is not None:
            return known
        found, pending, seen = 0, [start], {start}
        for number in pending:
            test, following = self._automaton.states[number]
            if isinstance(test, Character):
                found |= 1 << number
            elif test is None or _PASSES[test](before, after):
                pending += set(following) - seen
                seen.update(following)
        self._count(2 * _THREAD_WORK * len(seen))
        self._reached[start, before, after] = found
        return found

    def _count(self, work: int) -> None:
        self.work += work
        if self.work > self._allowance:
            raise TooManyStatesError


def _kinds(automaton: Automaton) -> list[tuple[int, _Side]]:
    """For each character, the threads that consume it, and what anchors see in it."""
    owners: dict[Character, int] = {}
    for number, (test, _) in enumerate(automaton.states):
        if isinstance(test, Character):
            owners[test] = owners.get(test, 0) | 1 << number
    consumers = [0] * _ALPHABET
    for character, threads in owners.items():
        for code in _members(character):
            consumers[code] |= threads
    has_anchors = any(isinstance(test, str) for test, _ in automaton.states)
    return list(zip(consumers, _SIDES if has_anchors else [_Side.OTHER] * _ALPHABET, strict=True))


@lru_cache(maxsize=1024)
def _members(character: Character) -> bytes:
    flags = "".join(sorted(character.flags & {"i", "s"}))
    regex = compile_regex(f"(?{flags}:{character.source})+", limited=False)
    runs = regex.findall(bytes(range(_ALPHABET)).decode("latin-1").encode())
    return b"".join(runs).decode().encode("latin-1")


def _side(character: bytes) -> _Side:
    if character == b"\n":
        return _Side.NEWLINE
    return _Side.WORD if character.isalnum() or character == b"_" else _Side.OTHER


_SIDES = [_side(bytes([code])) for code in range(_ALPHABET)]


def _bits(threads: int) -> Iterator[int]:
    while threads:
        number = threads.bit_length() - 1
        yield number
        threads ^= 1 << number
