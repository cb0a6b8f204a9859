"""How many bytes objects hold, found by following their references."""

import gc
import sys
from types import FrameType, FunctionType, ModuleType

_ROUNDING = 8  # what the allocator adds to an object, on average
_BATCH = 2000  # objects between chances for another thread to run
_PROGRAM = (type, ModuleType, FrameType)


class Scales:
    """Counts each object once, so a second thing weighs only what it does not share with the first.

    Memory that a C library keeps for itself is not seen.
    """

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def weigh(self, *things: object) -> int:
        total, waiting = 0, list(things)
        while waiting:
            batch = waiting[-_BATCH:]
            del waiting[-_BATCH:]
            new = self._unseen(batch)
            total += sum(map(sys.getsizeof, new)) + _ROUNDING * len(new)
            waiting += _parts(new)
        return total

    def _unseen(self, batch: list[object]) -> list[object]:
        by_id = dict(zip(map(id, batch), batch, strict=True))
        new = set(by_id).difference(self._seen)
        self._seen |= new
        return list(map(by_id.__getitem__, new))


def _parts(objects: list[object]) -> list[object]:
    """What these objects refer to, short of the program's own classes, modules and globals."""
    special = {
        kind
        for kind in set(map(type, objects))
        if issubclass(kind, (*_PROGRAM, FunctionType, dict))
    }
    parts = gc.get_referents(*(each for each in objects if type(each) not in special))
    for each in (each for each in objects if type(each) in special):
        if isinstance(each, dict):  # the collector skips keys that are all strings
            parts += [*gc.get_referents(each), *dict.keys(each)]
        elif isinstance(each, FunctionType):
            parts += [each.__closure__, each.__defaults__]
    return parts
