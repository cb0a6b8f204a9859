"""Streams the requests in access logs, and counts what was read and what was not."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.request import Request, address
from blueteam_env.scenarios.importers.access_lines import UnreadableError, parse_line
from blueteam_env.scenarios.importers.source import GIB, Progress, no_progress, open_source

MAX_BYTES = 8 * GIB
MAX_LINES = 20_000_000
MAX_LINE_LENGTH = 65_536
_PATIENCE = 1000  # unreadable lines before the first request


@dataclass
class Census:
    """What the logs have held so far."""

    lines: int = 0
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
        return [
            f"{count} skipped, first at {self.first_skipped[reason]}: {reason}"
            for reason, count in self.skipped.items()
        ]


def read_requests(
    paths: Sequence[Path], census: Census, progress: Progress = no_progress
) -> Iterator[Request]:
    """The requests of each file in turn.

    Raises:
        InputError: A file is over a limit, or most of its lines hold no request.
    """
    for path in paths:
        with open_source(path, limit=MAX_BYTES, progress=progress) as stream:
            text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
            yield from _requests(path, text, census)


def _requests(path: Path, text: io.TextIOWrapper, census: Census) -> Iterator[Request]:
    read, skipped, first_fault = 0, 0, ""
    for number, line in enumerate(_lines(text), 1):
        census.lines += 1
        if census.lines > MAX_LINES:
            raise InputError(f"{path}: the limit is {MAX_LINES:,} lines; import a part of the log")
        if line == "":
            continue
        try:
            if line is None:
                raise UnreadableError(f"longer than {MAX_LINE_LENGTH:,} characters")
            request = parse_line(line)
        except UnreadableError as fault:
            skipped += 1
            census.skipped[str(fault)] += 1
            census.first_skipped.setdefault(str(fault), f"{path}, line {number}")
            first_fault = first_fault or f"line {number}, {line or ''!a:.80}: {fault}"
            if skipped >= _PATIENCE and not read:
                break
            continue
        read += 1
        census.clients.add(request.ip)
        census.statuses[request.status_code] += 1
        yield request
    if not (read or skipped):
        raise InputError(f"{path} is empty")
    if skipped > read:
        raise InputError(
            f"{path} is not a UTF-8 access log: {skipped} of {skipped + read} lines hold no "
            f"request, such as {first_fault}"
        )


def _lines(text: io.TextIOWrapper) -> Iterator[str | None]:
    """Each line, stripped; or None for one that is too long to hold in memory."""
    while line := text.readline(MAX_LINE_LENGTH):
        is_whole = len(line) < MAX_LINE_LENGTH or line.endswith("\n")
        while line and not is_whole and not line.endswith("\n"):
            line = text.readline(MAX_LINE_LENGTH)
        # A log that was truncated under its writer, as logrotate's copytruncate does, has NULs.
        yield line.strip().lstrip("\ufeff\0") if is_whole else None
