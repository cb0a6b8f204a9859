"""Reads and writes times the way a host's logs do."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

# Shell histories write "#1741000272", and auditd "1741000272.350:487".
_EPOCH = re.compile(r"#?(\d{9,10})(?:\.\d+)?(?::\d+)?", re.ASCII)
_SYSLOG = re.compile(r"[A-Z]{3} \d\d? \d\d:\d\d:\d\d([+-][\d:]+)?", re.ASCII)
_LINE_START = re.compile(
    r"\w{3} [ \d]?\d \d\d:\d\d:\d\d"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
    r"|type=\w+ msg=audit\((\d+)"
)
_FORMATS = (
    "%b %d %H:%M:%S %Y",
    "%b %d %Y %H:%M:%S",
    "%a %b %d %H:%M:%S %Y",
    "%d %b %Y %H:%M:%S",
    "%d/%b/%Y:%H:%M:%S",
    "%Y/%m/%d %H:%M:%S",
)


@dataclass(frozen=True)
class Clock:
    """When a host's files were collected. That gives a zone and a year to times that lack them."""

    now: datetime

    @property
    def zone_name(self) -> str:
        """Such as `UTC+05:30`."""
        return f"UTC{self.now.isoformat()[-6:]}"

    def at(self, seconds: float) -> datetime:
        """A Unix time, in the host's zone."""
        return datetime.fromtimestamp(seconds, self.now.tzinfo)

    def show(self, seconds: float) -> str:
        """A Unix time as the host's wall clock read, in ISO 8601."""
        return self.at(seconds).isoformat()[:19]

    def read(self, text: str) -> float:
        """The Unix time of a timestamp in ISO 8601 or in a log's own spelling.

        Raises:
            ValueError: It is neither.
        """
        spelling = " ".join(text[:100].strip(" []").upper().split())
        if epoch := _EPOCH.fullmatch(spelling):
            return float(epoch[1])
        moment = self._parse(re.sub(r" ?(UTC|GMT)$", " +0000", spelling))
        if moment is None or not 1970 <= moment.year < 9999:
            raise ValueError(
                f"{text!r:.60} is not a time; write it like {self.now.isoformat()} "
                f"or {self.now:%b %d %H:%M:%S}"
            )
        return (moment if moment.tzinfo else moment.replace(tzinfo=self.now.tzinfo)).timestamp()

    def read_line(self, line: str) -> float | None:
        """The time at the start of a log line, if it has one."""
        if stamp := _LINE_START.match(line):
            with suppress(ValueError):
                return self.read(stamp[1] or stamp[0])
        return None

    def _parse(self, text: str) -> datetime | None:
        text = re.sub(r" (UTC)?(?=[+-]\d\d:?\d\d$)", "", text)
        if syslog := _SYSLOG.fullmatch(text):
            return self._latest_past(text, "%z" if syslog[1] else "")
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        for layout in _FORMATS:
            for zone in ("", "%z"):
                with suppress(ValueError):
                    return datetime.strptime(text, layout + zone)
        return None

    def _latest_past(self, text: str, zone: str) -> datetime | None:
        """Syslog gives no year: a December line collected in January is last year's."""
        horizon = self.now.replace(tzinfo=None) + timedelta(days=31)
        for year in (self.now.year, self.now.year - 1):
            with suppress(ValueError):
                moment = datetime.strptime(f"{year} {text}", f"%Y %b %d %H:%M:%S{zone}")
                if moment.replace(tzinfo=None) <= horizon:
                    return moment
        return None
