"""Files of their true size, whose bytes are made only when they are read, and are not kept."""

import hashlib
import struct
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Literal

from pydantic import Field, with_config

from blueteam_env.evidence.host import wtmp
from blueteam_env.evidence.host.text import gzipped, readable
from blueteam_env.evidence.host.tree import File

# An x86-64 header with no entry point and no segments: there is nothing to load.
ELF_HEADER = b"\x7fELF\x02\x01\x01".ljust(16, b"\0") + struct.pack("<HHI", 3, 62, 1) + bytes(40)
_HEADERS = {"program": ELF_HEADER, "data": b""}
_UNPRINTABLE = bytes(each | 0x80 for each in range(256))
_PERIOD = 4096
_Time = Annotated[int, Field(ge=0, lt=1 << 33)]
_Name = Annotated[str, Field(pattern=r"^[!-~]{1,64}$")]


@with_config(extra="forbid")
@dataclass(frozen=True, slots=True)
class Content:
    """How to make a file's bytes.

    Attributes:
        text: The text, a link's target, the lines of `wtmp`, or a binary's strings, one a line.
        kind: A `program` and `data` are binaries.
        size: A binary is filled up to this with bytes that hold no string.
        seed: Of those bytes.
    """

    text: str = ""
    kind: Literal["text", "gzip", "link", "wtmp", "program", "data"] = "text"
    size: Annotated[int, Field(ge=0, le=1 << 28)] = 0
    seed: str = ""

    @property
    def is_binary(self) -> bool:
        return self.kind in _HEADERS

    def head(self) -> bytes:
        """All but a binary's filling."""
        text = self.text.encode()
        if self.is_binary:
            return b"\0".join([_HEADERS[self.kind], *text.split(b"\n"), b""])
        if self.kind == "wtmp":
            return wtmp.records(self.text)
        return gzipped(text) if self.kind == "gzip" else text

    def data(self) -> bytes:
        head = self.head()
        if not self.is_binary:
            return head
        block = hashlib.shake_128(self.seed.encode()).digest(_PERIOD).translate(_UNPRINTABLE)
        whole, rest = divmod(max(0, self.size - len(head)), _PERIOD)
        return b"".join([head, *[block] * whole, block[:rest]])

    def md5(self) -> str:
        return _binary_md5(self) if self.is_binary else _md5(self)


def _md5(content: Content) -> str:
    return hashlib.md5(content.data(), usedforsecurity=False).hexdigest()


_binary_md5 = lru_cache(8192)(_md5)  # a package's files are the same on every host


@with_config(extra="forbid")
@dataclass(frozen=True, slots=True)
class Inode:
    """A file as it is stored. Times are Unix times; `btime` is when it was created."""

    content: Content
    mtime: _Time
    ctime: _Time
    btime: _Time
    mode: Annotated[int, Field(ge=0, le=0o7777)] = 0o644
    owner: _Name = "root"
    group: _Name = "root"


class MadeFile(File):
    """Listing, reading and searching it never make a binary's filling. Hashing it does."""

    inode: Inode

    def __init__(self, inode: Inode) -> None:
        facts = ("mtime", "ctime", "mode", "owner", "group")
        vars(self).update({name: getattr(inode, name) for name in facts})  # File is frozen
        vars(self).update(inode=inode, is_link=inode.content.kind == "link")

    @property
    def data(self) -> bytes:
        return self.inode.content.data()

    @cached_property
    def size(self) -> int:
        content = self.inode.content
        return max(len(content.head()), content.size * content.is_binary)

    @property
    def is_binary(self) -> bool:
        return self.inode.content.is_binary

    @property
    def btime(self) -> int:
        return self.inode.btime

    @property
    def md5(self) -> str:
        return self.inode.content.md5()

    @cached_property
    def text(self) -> bytes:
        content = self.inode.content
        return readable(content.head() if content.is_binary else content.text.encode())
