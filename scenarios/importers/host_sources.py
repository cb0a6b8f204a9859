"""Reads the members of a folder or an archive, one at a time, and never follows a link."""

import lzma
import os
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Self

from blueteam_env.errors import InputError
from blueteam_env.evidence.host.text import MAX_UNPACKED_BYTES, printable
from blueteam_env.evidence.host.tree import File, normal_path
from blueteam_env.scenarios.importers.source import DAMAGE, GIB, ZIP_MAGICS, Progress, open_source

MAX_BYTES = MAX_UNPACKED_BYTES
MAX_FILES = 100_000
_ZIP_TIMES, _ZIP_OWNERS, _MADE_ON_UNIX = 0x5455, 0x7875, 3
_BRANCHES = ("/var/log", "/etc", "/home", "/root", "/var")
_LATEST_TIME = 4_102_444_800  # the year 2100


@dataclass(frozen=True)
class Member:
    """A file as its source lists it. Call `read` before asking the source for the next one."""

    name: str
    size: int
    facts: File  # everything but the data
    content: Callable[[], bytes]
    fault: str | None = None  # why it cannot be imported
    is_sparse: bool = False

    @property
    def path(self) -> str:
        return normal_path(printable(os.fsencode(self.name).decode(errors="backslashreplace")))

    def read(self) -> File:
        return replace(self.facts, data=self.content())


def members(source: Path, progress: Progress, *, keep_ctime: bool) -> Iterator[Member]:
    """Everything in a folder or an archive but its directories."""
    if source.is_dir():
        return _walk(source, keep_ctime=keep_ctime)
    if source.exists() and not source.is_file():
        raise InputError(f"{source} is read more than once, so it must be a folder or a file")
    return (_unzip if _is_zipped_tree(source) else _unpack)(source, progress)


def _walk(folder: Path, *, keep_ctime: bool) -> Iterator[Member]:
    top = _branch(folder)
    pending = [(folder, top)]
    while pending:
        path, name = pending.pop()
        try:
            status = path.stat() if name == top else path.lstat()
            if stat.S_ISDIR(status.st_mode):
                children = sorted(path.iterdir(), reverse=True)
                pending += [(child, f"{name}/{child.name}") for child in children]
            else:
                yield _on_disk(path, name, status, keep_ctime=keep_ctime)
        except OSError as error:
            if name == top:
                raise InputError(f"{folder}: {error.strerror}") from None
            yield Member(name, 0, File(b"", 0, 0), bytes, "could not be read")


def _branch(folder: Path) -> str:
    """Where in the machine a folder such as `/etc` or `case/var/log` is; nothing for its root."""
    if any(os.path.lexists(folder / name) for name in ("etc", "home", "usr", "var")):
        return ""
    place = os.path.abspath(folder)  # noqa: PTH100 (`resolve` would lose the name of a link)
    return next((branch for branch in _BRANCHES if place.endswith(branch)), "")


def _on_disk(path: Path, name: str, status: os.stat_result, *, keep_ctime: bool) -> Member:
    mtime, is_link = _time(status.st_mtime), stat.S_ISLNK(status.st_mode)
    # In a copy, ctime is when the copy was made.
    ctime = _time(status.st_ctime) if keep_ctime else mtime
    owners = str(status.st_uid), str(status.st_gid)
    facts = File(b"", mtime, ctime, stat.S_IMODE(status.st_mode), *owners, is_link)
    if is_link:
        target = os.fsencode(path.readlink())
        return Member(name, 0, facts, lambda: target)
    if not stat.S_ISREG(status.st_mode):
        return Member(name, 0, facts, bytes, "a device, socket or pipe")
    fault = None if os.access(path, os.R_OK) else "could not be read"
    is_sparse = getattr(status, "st_blocks", status.st_size) * 512 < status.st_size // 100
    return Member(name, status.st_size, facts, partial(_contents, path), fault, is_sparse)


def _contents(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


class _WholeHeader(tarfile.TarInfo):
    """tarfile takes a missing or broken header for the archive's end, and so hides a cut."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                raise
            raise tarfile.ReadError(str(error)) from None


def _unpack(source: Path, progress: Progress) -> Iterator[Member]:
    with open_source(source, limit=4 * GIB, progress=progress) as stream:
        try:
            with tarfile.open(fileobj=stream, mode="r|*", tarinfo=_WholeHeader) as archive:
                for header in archive:
                    if not header.isdir():
                        yield _in_archive(source, archive, header)
        except (tarfile.TarError, lzma.LZMAError, ValueError) as error:
            raise _unreadable(source, error) from None
        while stream.read(1 << 20):  # to the end, where gzip checks its sum
            pass


def _in_archive(source: Path, archive: tarfile.TarFile, header: tarfile.TarInfo) -> Member:
    def content() -> bytes:
        if header.issym() or header.islnk():
            return os.fsencode(normal_path(header.linkname) if header.islnk() else header.linkname)
        try:
            file = archive.extractfile(header)
            return file.read() if file else b""
        except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
            raise _unreadable(source, error) from None

    mtime, is_link = _time(header.mtime), header.issym() or header.islnk()
    ctime = _time(float(header.pax_headers.get("ctime", mtime)))
    owners = (
        printable(name[:255]) or str(number)
        for name, number in ((header.uname, header.uid), (header.gname, header.gid))
    )
    facts = File(b"", mtime, ctime, header.mode & 0o7777, next(owners), next(owners), is_link)
    fault = None
    if ".." in header.name.split("/") or normal_path(header.name) == "/":
        fault = "its name leads outside the tree"
    elif not (is_link or header.isreg()):
        fault = "a device, socket or pipe"
    return Member(
        header.name, header.size * header.isreg(), facts, content, fault, header.issparse()
    )


def _is_zipped_tree(source: Path) -> bool:
    """A zip archive, unless all that it holds is a tar archive. `_unpack` reports any fault."""
    try:
        with source.open("rb") as file:
            if not file.read(4).startswith(ZIP_MAGICS):
                return False
        with zipfile.ZipFile(source) as archive:
            names = archive.namelist()
    except DAMAGE:
        return False
    return len(names) != 1 or {".tar", ".tgz"}.isdisjoint(Path(names[0]).suffixes)


def _unzip(source: Path, progress: Progress) -> Iterator[Member]:
    with zipfile.ZipFile(source) as archive:
        for entry in archive.infolist():
            if not entry.filename.endswith(("/", "\\")):
                yield _in_zip(source, archive, entry)
            progress(entry.compress_size)


def _in_zip(source: Path, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Member:
    def content() -> bytes:
        if entry.flag_bits & 1:
            raise InputError(f"{source} needs a password; unpack it first")
        try:
            with archive.open(entry) as file:
                return file.read(MAX_BYTES + 1)
        except DAMAGE as error:
            raise InputError(f"{source} is cut short or damaged: {error}") from None

    is_from_unix = entry.create_system == _MADE_ON_UNIX
    name = entry.filename if is_from_unix else entry.filename.replace("\\", "/")
    if is_from_unix and not entry.flag_bits & 0x800:  # bytes, which zipfile took for DOS's text
        name = os.fsdecode(name.encode("cp437", errors="replace"))
    mode = (entry.external_attr >> 16) * is_from_unix or 0o644
    extras = dict(_extras(entry.extra))
    mtime, owners = _zip_time(entry, extras), _zip_owners(extras.get(_ZIP_OWNERS, b""))
    facts = File(b"", mtime, mtime, stat.S_IMODE(mode), *owners, stat.S_ISLNK(mode))
    fault = None
    if ".." in name.split("/") or normal_path(name) == "/":
        fault = "its name leads outside the tree"
    elif stat.S_IFMT(mode) not in (0, stat.S_IFREG, stat.S_IFLNK):
        fault = "a device, socket or pipe"
    return Member(name, entry.file_size, facts, content, fault)


def _extras(data: bytes) -> Iterator[tuple[int, bytes]]:
    while len(data) >= 4:
        kind, size = struct.unpack_from("<HH", data)
        yield kind, data[4 : 4 + size]
        data = data[4 + size :]


def _zip_time(entry: zipfile.ZipInfo, extras: dict[int, bytes]) -> int:
    """Info-ZIP adds the Unix time. The format's own has no zone, and is taken for UTC."""
    times = extras.get(_ZIP_TIMES, b"")
    if len(times) >= 5 and times[0] & 1:
        return _time(int.from_bytes(times[1:5], "little"))
    try:
        return _time(datetime(*entry.date_time, tzinfo=UTC).timestamp())
    except ValueError:
        return 0


def _zip_owners(extra: bytes) -> tuple[str, str]:
    """A version, then the user's and the group's numbers, each after its length."""
    size = int.from_bytes(extra[1:2])
    user, group = extra[2 : 2 + size], extra[3 + size :]
    return str(int.from_bytes(user[:8], "little")), str(int.from_bytes(group[:8], "little"))


def _unreadable(source: Path, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    return InputError(
        f"{source} is not a whole tar archive ({error}); give a folder, or a zip or tar archive"
    )


def _time(seconds: float) -> int:
    return int(max(0, min(seconds, _LATEST_TIME)))
