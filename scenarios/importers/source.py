"""Opens a user's file as a stream: through gzip, within a size limit, and reporting progress."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from blueteam_env.errors import InputError

# Called with each further number of bytes read from the file on disk.
Progress = Callable[[int], None]

GIB = 1 << 30
_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK = 1 << 20


def no_progress(_: int) -> None:
    """For callers that show none."""


@contextmanager
def open_source(
    path: Path, *, limit: int, progress: Progress = no_progress
) -> Iterator[io.BufferedReader]:
    """The file's bytes. `limit` holds before and after decompression.

    Faults of reading or decompressing, inside the `with` block too, become an `InputError`.
    """

    def check(size: int) -> None:
        if size > limit:
            raise InputError(f"{path} holds more than the limit of {limit / GIB:g} GiB")

    try:
        with path.open("rb", buffering=0) as file:
            check(path.stat().st_size)
            stored = io.BufferedReader(_Metered(file, lambda new, _: progress(new)), _CHUNK)
            if not stored.peek(2):
                raise InputError(f"{path} is empty")
            is_gzip = stored.peek(2).startswith(_GZIP_MAGIC)
            plain = gzip.GzipFile(fileobj=stored) if is_gzip else stored
            yield io.BufferedReader(_Metered(plain, lambda _, total: check(total)), _CHUNK)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is cut short or damaged: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


class _Metered(io.RawIOBase):
    """Tells `on_read` the size of each read, and the total so far."""

    def __init__(self, stream: Any, on_read: Callable[[int, int], None]) -> None:
        self._stream = stream
        self._on_read = on_read
        self._total = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._total += count
        self._on_read(count, self._total)
        return count
