"""A user's machine, and that machine as it was during some days of its logs."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from statistics import median_low

from blueteam_env.evidence.compression import is_compressed
from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.logbook import Entry, Logbook, timed_lines
from blueteam_env.evidence.host.text import gzipped, unpacked
from blueteam_env.evidence.host.tree import File
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host.intrusion import LONGEST_SECONDS
from blueteam_env.scenarios.host.machine import Account
from blueteam_env.scenarios.host.tiers import Tier
from blueteam_env.scenarios.importers.host_survey import (
    ACCEPTED,
    platform_of,
    read_machine,
    sshd_times,
    style_of,
    visitors,
)
from blueteam_env.scenarios.importers.host_wording import RealMachine, Wording

DAY = 86400
_LONGEST_STRETCH = 4 * DAY
_ROOM = 2 * DAY  # for all the added sessions, were they on one account
_LOGINS_THAT_SHOW_HOURS = 10
_WORDING_BYTES = 4 << 20  # of each log, around the stretch
_PIDS_PER_SECOND = 0.05
_NEW_USER = re.compile(r"new user: name=([^\s,]+)")
_NEW_SESSION = re.compile(r"New session (\d{1,9}) of user")
_SUDO_PROGRAM = re.compile(r"COMMAND=(/(?:usr/)?s?bin/([\w.-]+))")
_HISTORY_STAMP = re.compile(rb"^#(\d{9,10})\r?$", re.MULTILINE)


class RealHost:
    """What is learnt once from the files. Scenarios share it."""

    def __init__(self, files: Mapping[str, File], clock: Clock, known: tuple[str, ...]) -> None:
        """`known` is what `--ignore` named."""
        self.files, self.clock, self.known = files, clock, known
        _, self.log = read_machine(files.items())
        text = self.log.file.text.decode()
        self.accounts = visitors(files, text, known)
        self.sshd = sorted(sshd_times(self.log.file, clock))
        self.addresses = list(dict.fromkeys(re.findall(r"\b\d{1,3}(?:\.\d{1,3}){3}\b", text)))
        self.programs: dict[str, str] = {name: path for path, name in _SUDO_PROGRAM.findall(text)}
        self.with_password = set(re.findall(r"Accepted (?:password|keyb\S+) for (\S+)", text))
        self.logins: list[tuple[float, str, str]] = []  # when, who and from where
        self.created: dict[str, float] = {}
        self.sessions: list[tuple[float, int]] = []
        for time, raw in self._logs[self.log.path]:
            line = raw.decode(errors="replace")
            if login := ACCEPTED.search(line):
                ip = line[login.start() :].split()[5]
                self.logins += [(time, login[1], ip)] * (ip not in known)
            elif user := _NEW_USER.search(line):
                self.created[user[1]] = time
            elif session := _NEW_SESSION.search(line):
                self.sessions.append((time, int(session[1])))

    @cached_property
    def _logs(self) -> dict[str, list[Entry]]:
        """The lines of each log that has times."""
        logs = {
            path: list(timed_lines(unpacked(file.data), self.clock))
            for path, file in self.files.items()
            if path == self.log.path
            or (path.startswith("/var/log/") and not (file.is_link or file.is_binary))
        }
        return {path: lines for path, lines in logs.items() if lines and lines[-1][0]}

    def machine(self, dice: Dice, tier: Tier) -> "LivedMachine":
        """The machine during one stretch, with nothing added yet."""
        first, last = self.sshd[0][0], self.sshd[-1][0]
        settled = max(first, median_low(self.created.get(each.name, 0) for each in self.accounts))
        shortest = max(DAY / 2, _ROOM / len(self.accounts)) + LONGEST_SECONDS
        length = max(shortest, min(_LONGEST_STRETCH, 0.8 * (last - settled)))
        # It begins at a line from sshd, so it is never a gap in the log.
        starts = [time for time, _ in self.sshd if settled < time <= last - length] or [settled]
        moment = dice.uniform(starts[0], starts[-1])
        since = starts[bisect_right(starts, moment) - 1]
        clock = Clock(self.clock.at(int(since + length)))
        # Older logs lend the rest of the days to one that was rotated of late.
        files = self._during(since + length - _LONGEST_STRETCH, since + length)
        platform = platform_of(self.log.path, self.files)
        logs = dict(platform["logs"])
        if not tier.wipes_history:
            del logs["exec"]
        near = bisect_right(self.sshd, (since + length / 2, 0)) / len(self.sshd)
        own = {kind: self.files[path].data for kind, path in logs.items() if path in self.files}
        existing = [each for each in self.accounts if self.created.get(each.name, 0) <= since]
        return LivedMachine(
            host=self,
            wording=Wording({kind: _around(each, near) for kind, each in own.items()}, near),
            hostname=self.log.last["host"].decode(),
            clock=clock,
            platform=platform | {"logs": logs},
            accounts=tuple(existing or self.accounts),
            files=files,
            style=style_of(self.log, clock),
            logs=Logbook(clock),
            since=since,
            app="/var/www",
            first_pid=self.sshd[0][1],
            audited=tier.wipes_history or "audit" in own,
        )

    def _during(self, start: float, end: float) -> dict[str, File]:
        """The logs hold those days alone. Another file that changed later is dated before them."""
        files = {}
        for path, file in self.files.items():
            if path in self._logs:
                lines = [each for each in self._logs[path] if start <= each[0] <= end]
                if not lines and re.search(r"[.-]\d+(\.\w+)?$", path):
                    continue  # a rotated log of other days
                data = b"".join(line + b"\n" for _, line in lines)
                time = int(lines[-1][0] if lines else start)
                data = gzipped(data) if is_compressed(file.data) else data
                file = replace(file, data=data, mtime=time, ctime=time)
            elif file.touched > end:
                data = _history_until(file.data, end) if path.endswith("_history") else file.data
                mtime, ctime = (min(each, int(start) - DAY) for each in (file.mtime, file.ctime))
                file = replace(file, data=data, mtime=mtime, ctime=ctime)
            files[path] = file
        return files


@dataclass(kw_only=True)
class LivedMachine(RealMachine):
    """A machine whose new processes and sessions are numbered among the real ones."""

    host: RealHost = field(repr=False)
    _pids: dict[float, int] = field(default_factory=dict)
    _sessions: dict[float, int] = field(default_factory=dict)

    def number_as(self, rehearsal: "LivedMachine") -> None:
        """Number processes and sessions in order of time, given a run of the same story."""
        for time in sorted(rehearsal._pids):
            self.pid(time)
        for time in sorted(rehearsal._sessions):
            self.session_number(time)

    def login_time(self, dice: Dice) -> float:
        """When someone logs in, be they honest or not: at an hour when the machine's users do."""
        latest, logins = self.now - LONGEST_SECONDS, self.host.logins
        earliest = self.since + min(3600, (latest - self.since) / 10)
        if len(logins) >= _LOGINS_THAT_SHOW_HOURS:
            usual = dice.pick(logins)[0] + dice.uniform(-1800, 1800)
            first = int(earliest + (usual - earliest) % DAY)
            if days := range(first, int(latest), DAY):
                return dice.pick(days) + dice.random()
        return dice.uniform(earliest, latest)

    def pid(self, time: float) -> int:
        if time not in self._pids:
            real = self.host.sshd
            place = bisect_right(real, (time, 0))
            then, pid = real[max(place - 1, 0)]
            later, next_pid = real[min(place, len(real) - 1)]
            rate = (next_pid - pid) / (later - then) if next_pid > pid and later > then else None
            start = pid + 1 + int(max(time - then, 0) * (rate or _PIDS_PER_SECOND))
            self._pids[time] = _first_free(start, self._taken["pids"])
        return self._pids[time]

    def session_number(self, time: float) -> int:
        if time not in self._sessions:
            before = [number for then, number in self.host.sessions if then <= time]
            start = before[-1] if before else super().session_number(time)
            self._sessions[time] = _first_free(start, self._taken["sessions"])
        return self._sessions[time]

    @cached_property
    def _taken(self) -> dict[str, set[int]]:
        return {
            kind: {number for time, number in real if self.since - DAY <= time <= self.now}
            for kind, real in (("pids", self.host.sshd), ("sessions", self.host.sessions))
        }

    def syslog(self, log: str, time: float, tag: str, message: str) -> None:
        if tag == "sudo" and (found := _SUDO_PROGRAM.search(message)):
            message = message.replace(found[1], self.host.programs.get(found[2], found[1]), 1)
        super().syslog(log, time, tag, message)
        if opened := re.match(r"pam_unix\(sshd(:session\): session opened .*)", message):
            super().syslog(log, time + 0.008, "systemd", f"pam_unix(systemd-user{opened[1]}")

    def usual_addresses(self, account: Account) -> list[str]:
        """Where the account's owner logs in from."""
        return [ip for _, name, ip in self.host.logins if name == account.name]


def _first_free(start: int, taken: set[int]) -> int:
    number = next(each for each in count(start) if each not in taken)
    taken.add(number)
    return number


def _around(log: bytes, near: float) -> bytes:
    """A part of a long log, in which the same line is as far through."""
    start = int(near * max(len(log) - _WORDING_BYTES, 0))
    return log[start : start + _WORDING_BYTES]


def _history_until(history: bytes, end: float) -> bytes:
    later = (each.start() for each in _HISTORY_STAMP.finditer(history) if int(each[1]) > end)
    return history[: next(later, None)]
