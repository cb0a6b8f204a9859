"""Collects log lines in any order, and writes them out as the files that a host would have."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from heapq import merge
from io import BytesIO
from operator import itemgetter

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.text import gzipped
from blueteam_env.evidence.host.tree import File

Entry = tuple[float, bytes]


@dataclass(frozen=True)
class SyslogStyle:
    """How a host's syslog writes. Its zone need not be the host's."""

    zone: tzinfo
    offset: str | None = None  # how an RFC 3339 stamp ends, such as "+01:00"; None for classic
    fraction_digits: int = 0
    day_padding: str = " "  # of a classic stamp
    names_uids: bool = True  # PAM 1.4 and later write "alice(uid=1000)"
    sshd: str = "sshd"  # OpenSSH 9.8 and later log as "sshd-session"

    def stamp(self, time: float) -> str:
        moment = datetime.fromtimestamp(time, self.zone)
        if self.offset is None:
            text = moment.ctime()
            return f"{text[4:7]} {moment.day:{self.day_padding}>2} {text[11:19]}"
        digits = f"{moment.microsecond:06}000"[: self.fraction_digits]
        return f"{moment.isoformat()[:19]}{digits and '.'}{digits}{self.offset}"


@dataclass
class Logbook:
    """The lines of every log."""

    clock: Clock
    rotations: Sequence[float] = ()  # when logrotate ran
    dated_names: bool = False  # secure-20250303.gz, as Red Hat has it, or auth.log.2.gz
    _entries: dict[str, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    _erasures: list[tuple[str, bytes, float]] = field(default_factory=list)

    def add(self, path: str, time: float, line: str) -> None:
        if time <= self.clock.now.timestamp():
            self._entries[path].append((time, line.encode()))

    def erase(self, path: str, text: str, time: float) -> None:
        """Delete the lines that hold `text` from the file as it then was, not from older ones."""
        self._erasures.append((path, text.encode(), time))

    def files(self, existing: dict[str, File]) -> Iterator[tuple[str, File]]:
        """Each log and its rotated forms. New lines go among those that a file already has."""
        for path, entries in self._entries.items():
            entries = sorted(self._surviving(path, entries), key=itemgetter(0))
            # auditd rotates its own log, by size.
            rotations = () if "/audit/" in path else self.rotations
            periods = defaultdict(list)
            for entry in entries:
                periods[bisect_right(rotations, entry[0])].append(entry)
            if current := periods.pop(len(rotations), None):
                yield path, self._extended(existing.get(path), current)
            elif periods:
                yield path, _log_file(b"", rotations[-1])
            for age, period in enumerate(reversed(periods), 1):
                yield self._rotated(path, periods[period], age, rotations[period])

    def _surviving(self, path: str, entries: list[Entry]) -> list[Entry]:
        for log, text, until in self._erasures:
            if log == path:
                since = max((each for each in self.rotations if each <= until), default=0)
                entries = [e for e in entries if not (since <= e[0] <= until and text in e[1])]
        return entries

    def _extended(self, file: File | None, entries: list[Entry]) -> File:
        last = int(entries[-1][0])
        if file is None or file.is_link:
            return _log_file(_joined(entries), last)
        if b"\r\n" in file.data:
            entries = [(time, line + b"\r") for time, line in entries]
        merged = merge(timed_lines(file.data, self.clock), entries, key=itemgetter(0))
        last = max(last, file.mtime)
        return replace(file, data=_joined(merged), mtime=last, ctime=last)

    def _rotated(self, path: str, entries: list[Entry], age: int, at: float) -> tuple[str, File]:
        name = f"{path}-{self.clock.at(at):%Y%m%d}" if self.dated_names else f"{path}.{age}"
        file = _log_file(_joined(entries), entries[-1][0])
        if age == 1:
            return name, replace(file, ctime=int(at))
        moved = self.rotations[bisect_right(self.rotations, at)] if self.dated_names else None
        return f"{name}.gz", replace(
            file, data=gzipped(file.data), ctime=int(moved or self.rotations[-1])
        )


def timed_lines(log: bytes, clock: Clock) -> Iterator[Entry]:
    """A syslog file's lines. One without a time of its own has that of the line before."""
    time = 0.0
    for whole in BytesIO(log):
        line = whole.removesuffix(b"\n")
        time = clock.read_line(line[:40].decode(errors="replace")) or time
        yield time, line


def _joined(entries: Iterable[Entry]) -> bytes:
    joined = BytesIO()  # `join` would hold over 100 bytes for each line, however short
    joined.writelines(line + b"\n" for _, line in entries)
    return joined.getvalue()


def _log_file(content: bytes, time: float) -> File:
    return File(content, int(time), int(time), 0o640, group="adm")
