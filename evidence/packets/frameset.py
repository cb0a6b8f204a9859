"""Sets of frame numbers as integers, in which bit N stands for frame N.

Union, intersection and counting then take a few microseconds on the largest capture.
"""

from collections.abc import Iterable
from itertools import compress, count, islice
from typing import TypeAlias

FrameSet: TypeAlias = int

_AS_TRUTH = bytes.maketrans(b"01", b"\0\1")


def frame_set(numbers: Iterable[int]) -> FrameSet:
    listed = list(numbers)
    if len(listed) < 8:
        return sum(1 << number for number in set(listed))
    digits = bytearray(b"0") * (max(listed) + 1)
    for number in listed:
        digits[number] = 49  # "1"
    return int(digits[::-1], 2)


def first_frames(total: int) -> FrameSet:
    """Frames 1 to `total`."""
    return (2 << total) - 2


def members(frames: FrameSet, start: int = 0, limit: int | None = None) -> list[int]:
    """The frame numbers in order: all, or at most `limit` after the first `start`."""
    truths = f"{frames:b}".encode()[::-1].translate(_AS_TRUTH)
    return list(islice(compress(count(), truths), start, None if limit is None else start + limit))
