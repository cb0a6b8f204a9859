"""The record of logons, /var/log/wtmp: as lines like those of `last`, and as glibc stores it."""

import ipaddress
import re
import struct
from datetime import datetime

_RECORD = struct.Struct("<hxxi32s4s32s256shhiii16s20x")
_USER_PROCESS, _DEAD_PROCESS = 7, 8
_LINE = re.compile(r"(\S+) (pts/\d+) (\S+) (\S+) - (\S+) pid (\d{1,7})")


def line(user: str, terminal: str, source: str, span: tuple[datetime, datetime], pid: int) -> str:
    start, end = (each.isoformat(timespec="seconds") for each in span)
    return f"{user} {terminal} {source} {start} - {end} pid {pid}"


def records(text: str) -> bytes:
    """The file that holds these lines' sessions.

    Raises:
        ValueError: A line is not one that `line` writes.
    """
    found = []
    for each in text.splitlines():
        if not (fields := _LINE.fullmatch(each)):
            raise ValueError(f"{each!r:.80} is not: user pts/0 address start - end pid 123")
        user, terminal, source, start, end, pid = fields.groups()
        found.append(_record(_USER_PROCESS, int(pid), terminal, start, user, source))
        found.append(_record(_DEAD_PROCESS, int(pid), terminal, end))
    return b"".join(record for _, record in sorted(found))


def _record(
    kind: int, pid: int, terminal: str, time: str, user: str = "", source: str = ""
) -> tuple[int, bytes]:
    moment = datetime.fromisoformat(time)
    if moment.tzinfo is None or not 1970 < moment.year < 2038:
        raise ValueError(f"{time} needs a zone, and a year from 1971 to 2037")
    seconds = int(moment.timestamp())
    address = ipaddress.ip_address(source).packed if source else b""
    names = (each.encode() for each in (terminal, terminal[-4:], user, source))
    return seconds, _RECORD.pack(kind, pid, *names, 0, 0, 0, seconds, 0, address)
