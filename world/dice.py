"""Seeded randomness that is the same in every process and Python version."""

import hashlib
import math
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


class Dice:
    """A stream of random choices.

    Python promises a stable sequence only for `Random.random`, so everything is built on it.
    Never hand these methods a set: its order changes from one process to the next.
    """

    def __init__(self, seed: bytes) -> None:
        self._seed = hashlib.sha256(seed).digest()
        self.random = random.Random(int.from_bytes(self._seed)).random

    def fork(self, name: str) -> "Dice":
        """An independent stream, unaffected by how much of this one has been used."""
        return Dice(self._seed + name.encode())

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def integer(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, both included."""
        return low + int(self.random() * (high - low + 1))

    def uniform(self, low: float, high: float) -> float:
        return low + self.random() * (high - low)

    def skewed(self, low: float, high: float) -> float:
        """Log-uniform: mostly near `low`, as sizes and durations are."""
        return low * math.pow(high / low, self.random())

    def gap(self, mean: float) -> float:
        """The wait until the next of a series of independent arrivals."""
        return -mean * math.log(1 - self.random())

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random() * len(options))]

    def weighted(self, weights: Mapping[T, float]) -> T:
        point = self.random() * math.fsum(weights.values())
        for option, weight in weights.items():
            point -= weight
            if point < 0:
                return option
        return max(weights, key=weights.__getitem__)  # reached only through rounding

    def sample(self, options: Iterable[T], count: int) -> list[T]:
        """`count` different members, in random order."""
        pool = list(options)
        for position in range(count):
            other = self.integer(position, len(pool) - 1)
            pool[position], pool[other] = pool[other], pool[position]
        return pool[:count]

    def shuffled(self, options: Iterable[T]) -> list[T]:
        pool = list(options)
        return self.sample(pool, len(pool))

    def text(self, alphabet: str, length: int) -> str:
        return "".join([self.pick(alphabet) for _ in range(length)])

    def noise(self, length: int) -> bytes:
        """Bytes that look encrypted."""
        return hashlib.shake_128(self.random().hex().encode()).digest(length)
