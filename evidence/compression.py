"""Reads gzip, bzip2, xz and Zstandard, by a file's first bytes and never by its name."""

import io
import re
from typing import IO, Any

from xopen import xopen

_MAGIC = re.compile(rb"\x1f\x8b|BZh[1-9](?:1AY&SY|\x17rE8P\x90)|\xfd7zXZ\0|\x28\xb5\x2f\xfd")


class DamageError(OSError):
    """Compressed data is broken or cut short."""


def is_compressed(data: bytes) -> bool:
    return _MAGIC.match(data) is not None


def decompressed(stream: Any) -> IO[bytes]:
    """The plain bytes of a stream that can `peek`. Reading them may raise `DamageError`."""
    if not is_compressed(stream.peek(10)):
        plain: IO[bytes] = stream
        return plain
    # Wrapped again so that it has no name, which xopen would trust over its contents.
    return io.BufferedReader(_Guarded(xopen(io.BufferedReader(_Guarded(stream)), "rb", threads=0)))


class _Guarded(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._stream.readinto(buffer)
        except Exception as error:  # each of xopen's codecs has a class of error of its own
            raise DamageError(str(error)) from None
        return count
