"""Opens a user's file as a stream: unpacked, within a size limit, and reporting progress."""

import codecs
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from blueteam_env.errors import InputError
from blueteam_env.evidence.compression import decompressed

# Called with each further number of bytes read from the file on disk.
Progress = Callable[[int], None]

GIB = 1 << 30
ZIP_MAGICS = (b"PK\3\4", b"PK\5\6")
# zipfile raises the last two for a password, and for a method of compression that it lacks.
DAMAGE = (
    OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile,
    RuntimeError, NotImplementedError,
)  # fmt: skip
_LITTER = re.compile(r"__MACOSX/.*|(.*/)?(\.DS_Store|Thumbs\.db|desktop\.ini)")
_CHUNK = 1 << 20


def no_progress(_: int) -> None:
    """For callers that show none."""


def each_file(
    path: Path, *, limit: int, progress: Progress = no_progress, only_one: bool = False
) -> Iterator[tuple[str, io.BufferedReader]]:
    """The name and the bytes of a file, or of each file in a zip archive, in order of name.

    `limit` holds before and after decompression. A fault of reading is an `InputError`.
    """
    unpacked = 0

    def count(size: int) -> None:
        nonlocal unpacked
        unpacked += size
        _check(path, unpacked, limit)

    with _faults_of(path), path.open("rb", buffering=0) as file:
        _check(path, path.stat().st_size, limit)
        stored = _metered(path, file, progress)
        if not stored.peek(4):
            raise InputError(f"{path} is empty")
        if not stored.peek(4).startswith(ZIP_MAGICS):
            yield str(path), _metered(path, decompressed(stored), count)
            return
        with zipfile.ZipFile(file) as archive:
            for member in _files_in(path, archive, only_one):
                name = f"{path} ({member.filename!a:.200})"
                with archive.open(member) as packed:
                    yield name, _metered(name, decompressed(packed), count)
                progress(member.compress_size)


@contextmanager
def open_source(
    path: Path, *, limit: int, progress: Progress = no_progress
) -> Iterator[io.BufferedReader]:
    """The bytes of one file, which may be alone in a zip archive."""
    files: Any = each_file(path, limit=limit, progress=progress, only_one=True)
    with closing(files):
        yield next(files)[1]


def as_text(stream: io.BufferedReader) -> io.TextIOWrapper:
    """UTF-8, or the UTF-16 that PowerShell's `>` and a spreadsheet's "Unicode text" write."""
    is_wide = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return io.TextIOWrapper(stream, "utf-16" if is_wide else "utf-8-sig", errors="replace")


def _files_in(path: Path, archive: zipfile.ZipFile, only_one: bool) -> list[zipfile.ZipInfo]:
    """`dump2` comes before `dump10`, as the parts of a rotated capture must."""
    members = [
        each for each in archive.infolist()
        if each.file_size and not _LITTER.fullmatch(each.filename)
    ]  # fmt: skip
    if not members:
        raise InputError(f"{path} is empty")
    if only_one and len(members) > 1:
        raise InputError(f"{path} holds {len(members)} files, where one is wanted")
    return sorted(members, key=lambda each: re.sub("[0-9]+", _padded, each.filename))


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(20)


def _check(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{path} holds more than the limit of {limit / GIB:g} GiB")


@contextmanager
def _faults_of(name: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{name}: {error.strerror}") from None
        if "encrypted" in str(error):
            raise InputError(f"{name} needs a password; unpack it first") from None
        raise InputError(f"{name} is cut short or damaged: {error}") from None


def _metered(name: object, stream: Any, on_read: Progress) -> io.BufferedReader:
    return io.BufferedReader(_Metered(name, stream, on_read), _CHUNK)


class _Metered(io.RawIOBase):
    """Tells `on_read` the size of each read."""

    def __init__(self, name: object, stream: Any, on_read: Progress) -> None:
        self._name, self._stream, self._on_read = name, stream, on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _faults_of(self._name):
            count: int = self._stream.readinto(buffer)
        self._on_read(count)
        return count
