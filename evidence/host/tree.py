"""A read-only snapshot of a machine's files."""

import hashlib
import posixpath
import stat
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from blueteam_env.evidence.host.text import readable
from blueteam_env.evidence.regex import Regex

_BLOCK_BYTES = 4096


def normal_path(path: str) -> str:
    """The one spelling of a path: absolute, without `.`, `..`, doubled slashes or stray spaces."""
    return posixpath.normpath("/" + path.strip().lstrip("/"))


class Line(NamedTuple):
    """Text, and where in its file it begins."""

    number: int
    offset: int
    text: bytes


@dataclass(frozen=True)
class File:
    """A regular file, or a symbolic link whose `data` is its target. Times are Unix times."""

    data: bytes
    mtime: int
    ctime: int  # the kernel sets this one, so `touch` cannot put it back
    mode: int = 0o644
    owner: str = "root"
    group: str = "root"
    is_link: bool = False

    @property
    def permissions(self) -> str:
        """Such as `-rwsr-xr-x`."""
        return stat.filemode(self.mode | (stat.S_IFLNK if self.is_link else stat.S_IFREG))

    @property
    def touched(self) -> int:
        return max(self.mtime, self.ctime)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @cached_property
    def text(self) -> bytes:
        return readable(self.data)

    def search(self, regex: Regex) -> Iterator[Line]:
        """The lines of `text` that a multi-line regex matches."""
        # A call into RE2 costs as much as scanning many lines, so each goes on to the next hit. A
        # match may run over a line's end, and the size of a block bounds what that can cost.
        for first, offset, block in self._blocks:
            end = -1
            while end < len(block) and (match := regex.search(block, end + 1)):
                start = block.rfind(b"\n", 0, match.start()) + 1
                line = block[start:].partition(b"\n")[0]
                end = start + len(line)
                if match.end() <= end or regex.search(line):
                    yield Line(first + block.count(b"\n", 0, start), offset + start, line)

    @cached_property
    def _blocks(self) -> list[Line]:
        blocks, number, offset = [], 1, 0
        while offset < len(self.text):
            end = self.text.find(b"\n", offset + _BLOCK_BYTES) + 1 or len(self.text)
            blocks.append(Line(number, offset, self.text[offset:end].removesuffix(b"\n")))
            number += self.text.count(b"\n", offset, end)
            offset = end
        return blocks


class Tree:
    """Files by their normal paths. A directory exists if something lies in it."""

    def __init__(self, files: Mapping[str, File]) -> None:
        self.paths = sorted(files)
        self.files = {path: files[path] for path in self.paths}

    @cached_property
    def directories(self) -> dict[str, list[str]]:
        """The paths of each directory's children, in order."""
        children: dict[str, list[str]] = {"/": []}
        for path in self.paths:
            known = False
            while not known:
                parent = posixpath.dirname(path)
                known = parent in children
                children.setdefault(parent, []).append(path)
                path = parent
        return {path: sorted(inside) for path, inside in children.items()}

    def under(self, path: str) -> list[str]:
        """The file at `path`, or all the files below that directory."""
        if path in self.files:
            return [path]
        stem = path.rstrip("/")
        # "0" is the character after "/".
        return self.paths[bisect_left(self.paths, f"{stem}/") : bisect_left(self.paths, f"{stem}0")]
