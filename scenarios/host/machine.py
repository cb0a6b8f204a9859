"""A host whose story is being written: its first files, and events that change them.

Events may be added in any order. `snapshot` plays them by time, so every source agrees.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.logbook import Logbook, SyslogStyle
from blueteam_env.evidence.host.tree import File, Tree
from blueteam_env.scenarios.internet import Device

Files = Mapping[str, File]
# Given all the files at its moment, an edit returns what one path holds next, or None for nothing.
Edit = Callable[[Files], File | None]
_PID_MAX = 4_194_304


@dataclass(frozen=True)
class Account:
    """Someone who can run commands."""

    name: str
    uid: int
    home: str
    is_admin: bool = False
    fingerprint: str | None = None  # of the key that they log in with; None if they use a password


ROOT = Account("root", 0, "/root", is_admin=True)


@dataclass(frozen=True)
class Visit:
    """A terminal that was in use."""

    account: Account
    tty: str | None
    start: float
    end: float
    hostile: bool

    def overlaps(self, start: float, end: float) -> bool:
        """Whether it comes within a minute of that time."""
        return self.start - 60 < end and start < self.end + 60


@dataclass
class Caller:
    """One connection to sshd, for whoever puts this host's story on the wire."""

    client: Device
    port: int
    start: float
    refused_at: list[float] = field(default_factory=list)
    visit: Visit | None = None  # if they got in
    commands: list[tuple[float, str]] = field(default_factory=list)


@dataclass(kw_only=True)
class Machine:
    """All times are Unix times, by the host's own clock."""

    hostname: str
    clock: Clock
    platform: Mapping[str, Any]  # a table of data/platforms.toml
    accounts: tuple[Account, ...]
    files: dict[str, File]
    style: SyslogStyle
    logs: Logbook
    since: float  # when the oldest log begins
    app: str  # the directory of what the host serves
    first_pid: int
    pids_per_second: float = 0.4
    audited: bool = False  # auditd records logins, and Snoopy every program that is run
    web: dict[str, bytes] = field(default_factory=dict)  # what a download of each URL gets
    visits: list[Visit] = field(default_factory=list)
    callers: list[Caller] = field(default_factory=list)
    tampered: set[str] = field(default_factory=set)  # the paths that the intruder edited
    _edits: list[tuple[float, str, Edit]] = field(default_factory=list)

    @property
    def now(self) -> float:
        return self.clock.now.timestamp()

    def pid(self, time: float) -> int:
        """The id of a process that starts then."""
        return (self.first_pid + int((time - self.since) * self.pids_per_second)) % _PID_MAX

    def session_number(self, time: float) -> int:
        """What logind calls a session that begins then."""
        return int(time - self.since) // 90 + self.first_pid % 900

    def syslog(self, log: str, time: float, tag: str, message: str) -> None:
        """Log a line to the platform's `auth`, `system`, `cron` or `exec` log, if it has one."""
        if path := self.platform["logs"].get(log):
            self.logs.add(path, time, f"{self.style.stamp(time)} {self.hostname} {tag}: {message}")

    def pam_session(
        self,
        tag: str,
        service: str,
        user: Account,
        span: tuple[float, float],
        by: Account | None = None,
    ) -> None:
        """Log that PAM opened a session, and later closed it."""
        uid = f"(uid={user.uid})" * self.style.names_uids
        opener = f"{by.name}(uid={by.uid * self.style.names_uids})" if by else "(uid=0)"
        prefix = f"pam_unix({service}:session): session"
        self.syslog("auth", span[0], tag, f"{prefix} opened for user {user.name}{uid} by {opener}")
        self.syslog("auth", span[1], tag, f"{prefix} closed for user {user.name}")

    def edit(self, time: float, path: str, edit: Edit) -> None:
        """Change, create or remove a file. Its ctime becomes `time`."""
        if time <= self.now:
            self._edits.append((time, path, edit))

    def put(self, time: float, path: str, file: File) -> None:
        """Replace whatever is at a path."""
        self.edit(time, path, lambda _: file)

    def write(
        self,
        time: float,
        path: str,
        content: bytes | Callable[[Files], bytes],
        *,
        append: bool = False,
        owner: str = "root",
        mode: int = 0o644,
    ) -> None:
        """Write to a file. `owner` and `mode` matter only if it is new."""

        def written(files: Files) -> File:
            old = files.get(path)
            if old is None or old.is_link:
                old = File(b"", 0, 0, mode, owner, owner)
            new = content(files) if callable(content) else content
            return replace(old, data=old.data * append + new, mtime=max(old.mtime, int(time)))

        self.edit(time, path, written)

    def snapshot(self) -> Tree:
        """The files as they are collected."""
        files = self.files_at(self.now)
        return Tree(files | dict(self.logs.files(files)))

    def files_at(self, moment: float) -> dict[str, File]:
        """The files as they were then, without the logs' new lines."""
        files = dict(self.files)
        for time, path, edit in sorted(self._edits, key=lambda event: event[0]):
            if time > moment:
                break
            if file := edit(files):
                files[path] = replace(file, ctime=max(file.ctime, int(time)))
            else:
                files.pop(path, None)
        return files
