"""A read-only snapshot of a machine's files."""

import hashlib
import posixpath
import re
import stat
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from blueteam_env.evidence.compression import is_compressed
from blueteam_env.evidence.host.text import readable
from blueteam_env.evidence.regex.search import Search

_BLOCK_BYTES = 1024
_LINE_WORK = 40  # for looking at a line by itself, in the units of a search's budget
# What could be found in a line but not in a block that holds it: \A, \z and clearing the flag m.
_SEES_A_TEXTS_ENDS = re.compile(r"\\[Az]|\(\?[a-zA-Z]*-[a-zA-Z]*m")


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
    def size(self) -> int:
        return len(self.data)

    @property
    def is_binary(self) -> bool:
        return b"\0" in self.data[:4096] and not is_compressed(self.data)

    @property
    def btime(self) -> int | None:
        """When it was created, if that is known."""
        return None

    @property
    def touched(self) -> int:
        return max(self.mtime, self.ctime)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def md5(self) -> str:
        return hashlib.md5(self.data, usedforsecurity=False).hexdigest()

    @cached_property
    def text(self) -> bytes:
        return readable(self.data)

    def search(self, search: Search) -> Iterator[Line]:
        """The lines of `text` in which a search by line finds its regex."""
        # A call into RE2 costs as much as scanning many lines, so whole blocks are ruled out first.
        tries_all = _SEES_A_TEXTS_ENDS.search(search.regex.pattern)
        for first, offset, block in self._blocks:
            if tries_all or search.may_find(block):
                lines = block.split(b"\n")
                search.budget.spend(_LINE_WORK * len(lines))
                for number, line in enumerate(lines, first):
                    if search.finds(line):
                        yield Line(number, offset, line)
                    offset += len(line) + 1

    def around(self, line: Line, count: int) -> list[Line]:
        """A line, with up to `count` on either side."""
        text, number, start = self.text, line.number, line.offset
        while start and number > line.number - count:
            number, start = number - 1, text.rfind(b"\n", 0, start - 1) + 1
        lines = []
        while start < len(text) and number <= line.number + count:
            end = text.find(b"\n", start) + 1 or len(text)
            lines.append(Line(number, start, text[start:end].removesuffix(b"\n")))
            number, start = number + 1, end
        return lines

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
