"""A user's copy of a machine's files. It is read afresh for each purpose, to keep memory flat."""

import io
import posixpath
import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from blueteam_env.errors import InputError
from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.text import printable, unpacked
from blueteam_env.evidence.host.tree import File, Tree
from blueteam_env.scenarios.importers.host_sources import MAX_BYTES, MAX_FILES, Member, members
from blueteam_env.scenarios.importers.source import Progress, no_progress

_ROOT_NAMES = frozenset({"etc", "home", "opt", "root", "srv", "tmp", "usr", "var"})
_SETTINGS = ("/etc/passwd", "/etc/group", "/etc/hostname", "/etc/timezone", "/etc/localtime")
# Files that show where a machine's root is.
_LANDMARK = re.compile(
    r"(.*?)/(?:etc/(?:passwd|hostname)|var/log/(?:auth\.log|secure|syslog|messages))"
)
_APPLE_DOUBLE = b"\0\5\26\7"
_LONGEST_PATH = 4096
# These have a slot for every user id, so one large id makes them huge and all but empty.
_BY_USER_ID = ("/lastlog", "/faillog", "/tallylog")
_LARGEST_SPARSE = 8 << 20
_SPARSE = "large and sparse"


class Collection:
    """Several sources are laid over one another, and a later file replaces an earlier one."""

    def __init__(
        self, sources: Sequence[Path], progress: Progress = no_progress, *, keep_ctime: bool = False
    ) -> None:
        """List the sources, and refuse them if they are past the limits."""
        self._sources, self._progress, self._keep_ctime = sources, progress, keep_ctime
        self.skipped: Counter[str] = Counter()
        self.settings: dict[str, File] = {}  # those of the files above that the machine has
        self.sparse: list[str] = []  # the paths that were left out for it
        self.size = self.newest = 0
        self._listed = self._listed_bytes = 0
        places: dict[str, tuple[int, int]] = {}
        for number, source in enumerate(sources):
            places = self._list(number, source, places)
        directories = Tree(dict.fromkeys(places, File(b"", 0, 0))).directories
        self.skipped["a directory has the same name"] += len(places.keys() & directories.keys())
        self.skipped = +self.skipped
        self._paths = {place: path for path, place in places.items() if path not in directories}
        if not self._paths:
            raise InputError(f"{', '.join(map(str, sources))} holds no files")

    def __len__(self) -> int:
        return len(self._paths)

    def __iter__(self) -> Iterator[tuple[str, File]]:
        """Each file with its path, and with its owner's name where the source gave a number."""
        users, groups = (self._names(path) for path in ("/etc/passwd", "/etc/group"))
        size = unpacked_size = 0
        for number, source in enumerate(self._sources):
            for position, member in enumerate(self._members(source)):
                if path := self._paths.get((number, position)):
                    file = member.read()
                    size += len(file.data) * (not file.is_link)
                    unpacked_size += len(unpacked(file.data))
                    _within_limit(unpacked_size, source, path)
                    owner, group = users.get(file.owner), groups.get(file.group)
                    yield path, replace(file, owner=owner or file.owner, group=group or file.group)
        self.size = size

    @property
    def paths(self) -> list[str]:
        return list(self._paths.values())

    def setting(self, path: str) -> str:
        """The text of /etc/passwd, /etc/hostname or the like, or nothing if it is absent."""
        file = self.settings.get(path)
        return file.text.decode("utf-8-sig") if file else ""

    @cached_property
    def zone(self) -> ZoneInfo | None:
        """The machine's own time zone. libc follows /etc/localtime; /etc/timezone may be stale."""
        local = self.settings.get("/etc/localtime")
        if local and local.data.startswith(b"TZif") and local.data.endswith(b"\n"):
            with suppress(ValueError, struct.error, AssertionError, IndexError):
                return ZoneInfo.from_file(io.BytesIO(local.data + b"\n"))
        link = re.search(r"zoneinfo[^/]*/(?:posix/|right/)?(\S+)", self.setting("/etc/localtime"))
        names = [link[1] if link else "", *self.setting("/etc/timezone").split()]
        return next(map(ZoneInfo, filter(available_timezones().__contains__, names)), None)

    @property
    def has_journal(self) -> bool:
        return any(path.endswith((".journal", ".journal~")) for path in self._paths.values())

    def clock(self, collected_at: str | None) -> Clock:
        """By default, the time of the newest file in the machine's own zone, or else in UTC."""
        zone = self.zone or UTC
        try:
            now = datetime.fromisoformat(collected_at) if collected_at else None
            now = now or datetime.fromtimestamp(self.newest, zone)
            now = now if now.tzinfo else now.replace(tzinfo=zone)
        except ValueError:
            now = None
        if now is None or not 1969 <= now.year <= 2100:
            raise InputError("--collected-at takes a time such as 2025-03-04T10:00:00+01:00")
        return Clock(now.replace(microsecond=0, tzinfo=timezone(now.utcoffset() or timedelta())))

    def _members(self, source: Path) -> Iterator[Member]:
        return members(source, self._progress, keep_ctime=self._keep_ctime)

    def _list(
        self, number: int, source: Path, places: dict[str, tuple[int, int]]
    ) -> dict[str, tuple[int, int]]:
        """Add where in the sources each of this one's paths is to be read from."""
        found: list[tuple[str, int]] = []
        settings = {}
        for position, member in enumerate(self._members(source)):
            self._listed += 1
            if self._listed > MAX_FILES:
                raise InputError(f"{source} takes the host past the limit of {MAX_FILES} files")
            if fault := _why_skipped(member):
                self.skipped[fault] += 1
                self.sparse += [member.path] * (fault == _SPARSE)
                continue
            self._listed_bytes += member.size
            _within_limit(self._listed_bytes, source, member.path)
            self.newest = max(self.newest, member.facts.touched)
            found.append((member.path, position))
            if member.path.endswith(_SETTINGS):
                settings[member.path] = member.read()
        wrapper = _wrapper([path for path, _ in found])
        self.settings |= {_unwrapped(path, wrapper): file for path, file in settings.items()}
        merged = places | {_unwrapped(path, wrapper): (number, place) for path, place in found}
        self.skipped["replaced by a later file"] += len(places) + len(found) - len(merged)
        return merged

    def _names(self, path: str) -> dict[str, str]:
        entries = re.findall(r"^([^:\n]{1,255}):[^:\n]*:(\d+):", self.setting(path), re.MULTILINE)
        return {"0": "root"} | {number: printable(name) for name, number in reversed(entries)}


def _why_skipped(member: Member) -> str | None:
    if member.fault:
        return member.fault
    if len(member.path) > _LONGEST_PATH:
        return "too long a name"
    if member.size > _LARGEST_SPARSE and (member.is_sparse or member.path.endswith(_BY_USER_ID)):
        return _SPARSE
    # By its contents, for an intruder may give a file such a name too.
    is_suspect = posixpath.basename(member.path).startswith("._") and member.size < MAX_BYTES
    if is_suspect and member.content().startswith(_APPLE_DOUBLE):
        return "macOS's note of another file's attributes"
    return None


def _wrapper(paths: Sequence[str]) -> str:
    """The folders that an archive of `web1/etc`, `web1/var` and so on has around the tree."""
    roots = {f"{found[1]}/" for found in map(_LANDMARK.fullmatch, paths) if found}
    root = min(roots, key=len, default="")
    is_one_machine = roots and all(each.startswith(root) for each in roots)
    # Notes may lie beside the tree. Among a machine's own folders, though, it is only a chroot.
    beside = {path.split("/")[1] for path in paths if not path.startswith(root)}
    if is_one_machine and beside.isdisjoint(_ROOT_NAMES):
        return root.removesuffix("/")
    shared = posixpath.commonpath(paths).split("/") if paths else [""]
    for depth in range(1, len(shared) + 1):
        prefix = "/".join(shared[:depth]).rstrip("/")
        if any(path[len(prefix) + 1 :].partition("/")[0] in _ROOT_NAMES for path in paths):
            return prefix
    return ""


def _unwrapped(path: str, wrapper: str) -> str:
    return path.removeprefix(wrapper) if path.startswith(f"{wrapper}/") else path


def _within_limit(size: int, source: Path, path: str) -> None:
    if size >= MAX_BYTES:
        raise InputError(
            f"{source} takes the host past the limit of {MAX_BYTES >> 20} MiB, unpacked, at "
            f"{path}; /etc, /home, /root and /var/log hold most of what matters, and "
            "/var/log/journal can be left out"
        )
