"""Bytes that stand in for ciphertext and compressed files."""

import hashlib

from blueteam_env.world.dice import Dice

_POOL = hashlib.shake_128(b"filler").digest(1 << 18)


def filler(dice: Dice, size: int) -> bytes:
    """A slice of one shared pool, which costs a fiftieth of fresh noise."""
    if size > len(_POOL) // 2:
        return dice.noise(size)
    start = int(dice.random() * (len(_POOL) - size))
    return _POOL[start : start + max(size, 0)]
