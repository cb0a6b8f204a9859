"""Fresh addresses that look like those in a user's evidence."""

from collections import Counter
from collections.abc import Iterable

from blueteam_env.evidence.gateway.request import address
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import Internet

_VARIED = 30  # different third octets
_CROWDED = 100  # addresses in a /24
_TRIES = 20


class Neighbours(Internet):
    """Hands out addresses from the same /16s as the IPv4 ones that were seen, and never those.

    With none to go by, or no room beside them, they come from all public space.
    """

    def __init__(self, seen: Iterable[str], *, may_be_private: bool = False) -> None:
        super().__init__()
        self._taken = set(seen := list(seen))
        self._octets = [
            each.split(".")
            for each in seen
            if (parsed := address(each))
            and ":" not in each
            and not (parsed.is_loopback or parsed.is_multicast or each.startswith(("0.", "255.")))
            and (parsed.is_global or may_be_private)
        ]
        self._crowds = Counter(each.rpartition(".")[0] for each in self._taken)
        # With few to go by, third octets that were seen would put everyone in the same few /24s.
        thirds = [each[2] for each in self._octets]
        self._thirds = thirds if len(set(thirds)) >= _VARIED else list(map(str, range(256)))

    def _prefix(self, dice: Dice) -> str:
        for _ in range(_TRIES if self._octets else 0):
            prefix = ".".join([*dice.pick(self._octets)[:2], dice.pick(self._thirds)])
            if self._crowds[prefix] < _CROWDED:
                self._crowds[prefix] += 1
                return prefix
        return super()._prefix(dice)
