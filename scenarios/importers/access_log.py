"""Streams the requests in access logs, and counts what was read and what was not."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.request import Request, address
from blueteam_env.scenarios.importers.access_lines import LineReader, UnreadableError
from blueteam_env.scenarios.importers.source import GIB, Progress, as_text, each_file, no_progress

MAX_BYTES = 8 * GIB
MAX_LINES = 20_000_000
MAX_LINE_LENGTH = 65_536
_PATIENCE = 1000  # unreadable lines before the first request
_SAMPLE = 500  # lines
_WAYS_ON = (
    "Give the server's own log_format or LogFormat to --log-format, or name the keys of JSON with "
    "--field PART=KEY"
)


@dataclass
class Census:
    """What the logs have held so far."""

    lines: int = 0
    has_agents: bool = False
    clients: set[str] = field(default_factory=set)
    statuses: Counter[int] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    first_skipped: dict[str, str] = field(default_factory=dict)  # the place, by reason

    def summary(self) -> dict[str, Any]:
        addresses = sum(address(client) is not None for client in self.clients)
        return {
            "requests": self.statuses.total(),
            "clients": addresses,
            "client_host_names": len(self.clients) - addresses,
            "statuses": {str(code): count for code, count in sorted(self.statuses.items())},
            "skipped": self.skipped.total(),
            "skipped_because": dict(self.skipped),
        }

    def warnings(self) -> list[str]:
        skips = [
            f"{count} skipped, first at {self.first_skipped[reason]}: {reason}"
            for reason, count in self.skipped.items()
        ]
        if self.has_agents or not self.statuses:
            return skips
        return [*skips, "no request has a user agent; --log-format or --field can say where it is"]


def read_requests(
    paths: Sequence[Path],
    census: Census,
    progress: Progress = no_progress,
    reader: LineReader | None = None,
) -> Iterator[Request]:
    """The requests of each file in turn.

    Raises:
        InputError: A file is over a limit, or most of its lines hold no request.
    """
    reader = reader or LineReader()
    for path in paths:
        for name, stream in each_file(path, limit=MAX_BYTES, progress=progress):
            lines = _lines(as_text(stream))
            sample = list(islice(lines, _SAMPLE))
            reader.begin(filter(None, sample))
            yield from _requests(name, chain(sample, lines), census, reader)


def _requests(
    path: str, lines: Iterator[str | None], census: Census, reader: LineReader
) -> Iterator[Request]:
    read, skipped, first_fault = 0, 0, ""
    for number, line in enumerate(lines, 1):
        census.lines += 1
        if census.lines > MAX_LINES:
            raise InputError(f"{path}: the limit is {MAX_LINES:,} lines; import a part of the log")
        if line == "":
            continue
        try:
            if line is None:
                raise UnreadableError(f"longer than {MAX_LINE_LENGTH:,} characters")
            request = reader.read(line)
        except UnreadableError as fault:
            skipped += 1
            census.skipped[str(fault)] += 1
            census.first_skipped.setdefault(str(fault), f"{path}, line {number}")
            first_fault = first_fault or f"line {number}, {line or ''!a:.400}: {fault}"
            if skipped >= _PATIENCE and not read:
                break
            continue
        if request is None:
            continue
        read += 1
        census.has_agents = census.has_agents or bool(request.user_agent)
        census.clients.add(request.ip)
        census.statuses[request.status_code] += 1
        yield request
    if not (read or skipped):
        raise InputError(f"{path} is empty")
    if skipped > read:
        raise InputError(
            f"{path} is in no known format of access log: {skipped} of {skipped + read} lines hold "
            f"no request, such as {first_fault}. {_WAYS_ON}"
        )


def _lines(text: io.TextIOWrapper) -> Iterator[str | None]:
    """Each line, stripped; or None for one that is too long to hold in memory."""
    while line := text.readline(MAX_LINE_LENGTH):
        is_whole = len(line) < MAX_LINE_LENGTH or line.endswith("\n")
        while line and not is_whole and not line.endswith("\n"):
            line = text.readline(MAX_LINE_LENGTH)
        # A log that was truncated under its writer, as logrotate's copytruncate does, has NULs.
        yield line.strip().lstrip("\ufeff\0") if is_whole else None
