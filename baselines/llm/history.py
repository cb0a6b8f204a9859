"""A conversation, and as much of it as fits a model's context."""

import json
from dataclasses import dataclass, field

from blueteam_env.baselines.llm.replies import Message

# Addresses, hashes and times take far more tokens than prose, which runs to four characters each.
CHARACTERS_PER_TOKEN = 2.5
_DROPPED = "[Dropped to save space. Ask again if you need it.]"
_CUT = "\n[cut to fit the context]\n"
_SHORTEST_CUT = 400
_NOT_REASONING = ("role", "content", "tool_calls")
# Endpoints cache a prompt by its beginning, so a little dropped at every turn would void the cache
# at every turn.
_SHARE_KEPT = 0.75


@dataclass
class History:
    """The opening messages, then turns: a reply followed by its results."""

    opening: list[Message]
    turns: list[list[Message]] = field(default_factory=list)
    has_dropped: bool = field(default=False, init=False)
    _kept: list[list[Message]] = field(default_factory=list, init=False)
    _taken: int = field(default=0, init=False)

    @property
    def messages(self) -> list[Message]:
        return self.opening + _joined(self.turns)

    def within(self, characters: int | None) -> list[Message]:
        """The messages to send: all, if there is no limit. The opening and the last turn stay."""
        if characters is None:
            return self.messages
        self._kept += self.turns[self._taken :]
        self._taken = len(self.turns)
        room = characters - size(self.opening)
        if size(_joined(self._kept)) > room:
            self._kept = _thinned(self._kept, round(room * _SHARE_KEPT))
        turns = list(self._kept)
        if turns and size(_joined(turns)) > room:
            turns[0] = _squeezed(turns[0], room)
        self.has_dropped |= turns != self.turns
        return self.opening + _joined(turns)


def size(messages: list[Message]) -> int:
    return sum(len(json.dumps(message, ensure_ascii=False)) for message in messages)


def _joined(turns: list[list[Message]]) -> list[Message]:
    return [message for turn in turns for message in turn]


def _thinned(turns: list[list[Message]], characters: int) -> list[list[Message]]:
    """Drop old results, then whole old turns.

    Results go first, since the model's own calls and notes are short and tell it what it has done.
    """
    turns = list(turns)
    excess = size(_joined(turns)) - characters
    for position, turn in enumerate(turns[:-1]):
        if excess > 0:
            turns[position] = _without_results(turn)
            excess -= size(turn) - size(turns[position])
    while excess > 0 and len(turns) > 1:
        excess -= size(turns.pop(0))
    return turns


def _without_results(turn: list[Message]) -> list[Message]:
    reply, *results = turn
    return [
        reply,
        *(each | {"content": min(each["content"], _DROPPED, key=len)} for each in results),
    ]


def _squeezed(turn: list[Message], room: int) -> list[Message]:
    """A turn that is too long alone. Its reasoning goes last, as an endpoint may insist on it."""
    shortened = _shortened(turn, size(turn) - room)
    if size(shortened) <= room:
        return shortened
    reply, *results = turn
    bare = {
        name: value if name in _NOT_REASONING else min(value, _CUT, key=len)
        for name, value in reply.items()
        if name in _NOT_REASONING or isinstance(value, str)
    }
    turn = [bare, *results]
    return _shortened(turn, size(turn) - room) if size(turn) > room else turn


def _shortened(turn: list[Message], excess: int) -> list[Message]:
    """Cut the middle out of each long message. The end of a result says how to get more."""
    cuttable = [max(0, len(message["content"]) - _SHORTEST_CUT) for message in turn]
    share = min(1.0, (excess + len(turn) * 2 * len(_CUT)) / max(1, sum(cuttable)))
    shortened = []
    for message, spare in zip(turn, cuttable, strict=True):
        text, tail = message["content"], _SHORTEST_CUT // 2
        if spare:
            text = text[: len(text) - tail - round(spare * share)] + _CUT + text[-tail:]
        shortened.append(message | {"content": text})
    return shortened
