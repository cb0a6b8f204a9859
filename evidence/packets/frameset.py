"""Sets of frame numbers as integers, in which bit N stands for frame N.

Union, intersection and counting then take a few microseconds on the largest capture.
"""

from collections.abc import Iterable
from itertools import compress, count, islice
from typing import TypeAlias

FrameSet: TypeAlias = int

_FEW = 16  # so few are handled one by one, at a cost that hardly grows with the capture
_AS_TRUTH = bytes.maketrans(b"01", b"\0\1")


def frame_set(numbers: Iterable[int]) -> FrameSet:
    listed = list(numbers)
    if len(listed) < _FEW:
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
    end = None if limit is None else start + limit
    if frames.bit_count() < _FEW:
        numbers = []
        while frames:
            numbers.append(frames.bit_length() - 1)
            frames ^= 1 << numbers[-1]
        return numbers[::-1][start:end]
    truths = f"{frames:b}".encode()[::-1].translate(_AS_TRUTH)
    return list(islice(compress(count(), truths), start, end))
