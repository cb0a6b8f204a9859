"""The packages that a server has, and what their files hold."""

import math
import posixpath
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from blueteam_env.evidence.host.made import Content
from blueteam_env.world.dice import Dice
from blueteam_env.world.wordlists import table

_NOT_PROGRAMS = ("/usr/share/", "/bitcode/", "/locale/", ".cache")


def system() -> dict[str, Any]:
    return table("host/data/system.toml")


def habits() -> dict[str, Any]:
    """What honest programs and backdoors have in common."""
    return table("host/data/software.toml")


@dataclass(frozen=True)
class Package:
    """`files` are its binaries: each one's path, size and mode."""

    name: str
    upstream: str
    files: tuple[tuple[str, int, int], ...]
    update: int = 1

    @property
    def version(self) -> str:
        return f"{self.upstream}+deb12u{self.update}"

    def upgraded(self) -> "Package":
        return replace(self, update=self.update + 1)

    def content(self, path: str, size: int) -> Content:
        """The same on every server that has this version."""
        seed = f"{path} {self.version}"
        if any(part in path for part in _NOT_PROGRAMS):
            return Content("", "data", size, seed)
        own = f"{posixpath.basename(path)} ({self.name} {self.upstream})"
        return Content("\n".join(strings(Dice(path.encode()), [own])), "program", size, seed)


def strings(dice: Dice, own: list[str]) -> list[str]:
    """A program's own strings, among the usual ones."""
    common = habits()["strings"]
    return [*common["linker"], *dice.sample(common["libc"], 5), *own, common["compiler"]]


@cache
def packages(share: float) -> dict[str, Package]:
    """Each with that share of its files, those that the server cannot do without first."""
    found, needed = {}, set(system()["essential"] + system()["replaceable"])
    for name, entry in table("host/data/packages.toml").items():
        files = [
            _file(folder, *each.split(":"))
            for folder, listed in entry["files"].items()
            for each in listed.split()
        ]
        files.sort(key=lambda each: (each[0] not in needed, "bin/" not in each[0]))
        count = max(math.ceil(share * len(files)), sum(each[0] in needed for each in files), 1)
        found[name] = Package(name, entry["version"], tuple(sorted(files[:count])))
    return found


def _file(folder: str, name: str, size: str, mode: str = "") -> tuple[str, int, int]:
    usual = "755" if folder.endswith(("/bin", "/sbin")) else "644"
    return f"{folder}/{name}", int(size), int(mode or usual, 8)
