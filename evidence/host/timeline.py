"""The times of all files in one list, as The Sleuth Kit's mactime gives them."""

from typing import NamedTuple

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.tree import Tree

COLUMNS = "time mcb(modified, changed, born) mode owner bytes path"


class Moment(NamedTuple):
    time: int
    path: str
    row: str

    @property
    def searched(self) -> bytes:
        """The path is also a line of its own, so that a regex can be anchored to either."""
        return f"{self.row}\n{self.path}".encode()


def timeline(tree: Tree, clock: Clock) -> list[Moment]:
    """A row for each distinct time of each file, oldest first."""
    moments = []
    for path, file in tree.files.items():
        times = {"m": file.mtime, "c": file.ctime, "b": file.btime}
        facts = f"{file.permissions} {file.owner} {file.size} {path}"
        for time in {each for each in times.values() if each is not None}:
            flags = "".join(flag if at == time else "." for flag, at in times.items())
            moments.append(Moment(time, path, f"{clock.show(time)} {flags} {facts}"))
    return sorted(moments)
