"""Bytes that look like programs, archives and SSH keys. None of them can run or unlock anything."""

import tarfile
from collections.abc import Iterable, Mapping

from blueteam_env.evidence.host.made import ELF_HEADER
from blueteam_env.evidence.host.text import gzipped
from blueteam_env.evidence.host.tree import File
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host.templates import data, fill
from blueteam_env.world.host.keys import fingerprint, password_hash, public_key

__all__ = [
    "fingerprint", "gzipped", "implant", "password_hash", "program", "public_key", "tarball",
    "tool", "version",
]  # fmt: skip


def program(dice: Dice, strings: Iterable[str] = ()) -> bytes:
    """An ELF file that shows these strings among the usual ones."""
    common = data("software")["strings"]
    symbols = [*common["linker"], *dice.sample(common["libc"], 5), *strings, common["compiler"]]
    table = "\0".join(symbols).encode()
    return b"\0".join([ELF_HEADER, table, dice.noise(dice.integer(200, 900)), b""])


def tool(dice: Dice, name: str, vendor: str) -> bytes:
    """An honest agent or utility."""
    values = {"name": name, "vendor": vendor, "version": version(dice)}
    return _one_of(dice, "tools", values | {"port": dice.integer(1025, 9999)})


def implant(dice: Dice, controller: str) -> bytes:
    """A backdoor that answers to this address."""
    values = {"controller": controller, "port": dice.integer(1025, 9999)}
    return _one_of(dice, "implants", values | {"secret": dice.noise(6).hex()})


def version(dice: Dice) -> str:
    return f"{dice.integer(1, 7)}.{dice.integer(0, 19)}.{dice.integer(0, 9)}"


def tarball(files: Mapping[str, File]) -> bytes:
    """A .tar.gz of these files."""
    parts = []
    for path, file in files.items():
        member = tarfile.TarInfo(path.lstrip("/"))
        member.size, member.mtime, member.mode = len(file.data), file.mtime, file.mode
        member.uname, member.gname = file.owner, file.group
        parts += [member.tobuf(tarfile.GNU_FORMAT), file.data, bytes(-len(file.data) % 512)]
    return gzipped(b"".join(parts) + bytes(1024))


def _one_of(dice: Dice, kind: str, values: Mapping[str, object]) -> bytes:
    return program(dice, [fill(each, values) for each in dice.pick(data("software")[kind])])
