"""Which logs a host keeps, and by which clock."""

import re
from dataclasses import dataclass, replace

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.host.desk import Desk
from blueteam_env.evidence.host.clock import Clock

LOGS = "/var/log"
_QUARTER_HOUR = 900
_MOST_HOURS = 24


@dataclass(frozen=True)
class Logs:
    """Reads the times of syslog lines."""

    clock: Clock
    folder: str = LOGS  # where to search for logins
    has_exec_log: bool = False
    has_audit_log: bool = False
    lag: float = 0  # how far syslog's wall clock is behind the host's
    is_classic: bool = True

    def time(self, line: str) -> float:
        """A line's Unix time, or 0 if it has none."""
        time = self.clock.read_line(line)
        return time + self.lag * line[0].isupper() if time else 0.0

    def during(self, start: float, end: float) -> str:
        """A regex for the stamps of the lines from those hours."""
        layout = "%b {day:2} %H" if self.is_classic else "%Y-%m-%dT%H"
        hours = [*range(int(start), int(end), 3600)[:_MOST_HOURS], end]
        moments = [self.clock.at(time - self.lag) for time in hours]
        stamps = dict.fromkeys(each.strftime(layout.format(day=each.day)) for each in moments)
        return f"^({'|'.join(stamps)}):"


def survey_logs(desk: Desk) -> Steps[Logs]:
    """A log's last line was written at its mtime. A gap between them is a difference of zones."""
    listing = yield from desk.files(
        "find", path="/", pattern=r"/((auth|snoopy|audit)\.log|secure)[-.\d]*$"
    )
    paths = " ".join(each.path for each in listing)
    folder = LOGS if re.search(f"{LOGS}/(auth|secure)", paths) else "/"
    logs = Logs(desk.clock, folder, "snoopy" in paths, "audit.log" in paths)
    syslogs = [each for each in listing if each.size and "audit" not in each.path]
    if not syslogs:
        return logs
    newest = max(syslogs, key=lambda each: each.mtime)
    tail = yield from desk.ask("read_file", path=newest.path, offset=-400)
    stamps = re.findall(r"^(?:\w{3} .\d |\d{4}-\d\d-\d\dT)\d\d:\d\d:\d\d", tail, re.MULTILINE)
    if not stamps:
        return logs
    gap = newest.mtime - (desk.clock.read_line(stamps[-1]) or 0)
    lag = round(gap / _QUARTER_HOUR) * _QUARTER_HOUR
    is_a_zone = abs(gap - lag) < 60 and abs(lag) < 86400
    return replace(logs, lag=lag * is_a_zone, is_classic=stamps[-1][0].isalpha())
