"""Who logged in from somewhere new, and what they typed."""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.host.desk import Desk
from blueteam_env.baselines.host.logs import LOGS, Logs

_ACCEPTED = re.compile(r"\[(?P<pid>\d+)\]: Accepted \S+ for (?P<user>\S+) from (?P<ip>\S+)")
_AUDITED = re.compile(
    r' pid=(?P<pid>\d+) .* addr=(?P<ip>\S+) terminal=(?P<tty>\S+) res=success.* ID="(?P<user>.+?)"'
)
_EXEC = re.compile(r"\[uid:(\d+) .*?\]: (.*)")
_HISTORY = re.compile(r"^#(\d{9,10})\n(.*)", re.MULTILINE)
_ROOT_SHELL = re.compile(r"^(sudo (-[is]|su|bash)|su\b)|^sudo .*/bin/(ba)?sh")
_INSIDE = [
    ipaddress.ip_network(each)
    for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "fc00::/7", "::1")
]
_HABIT_SECONDS = 9 * 3600  # a night
_UNCLOSED_SECONDS = 6 * 3600
_MOST_SUSPECTS = 10


class Command(NamedTuple):
    """Something that was run."""

    time: float
    line: str
    as_root: bool = False


@dataclass
class Session:
    """One login."""

    user: str
    ip: str
    start: float
    end: float
    pid: str = ""
    tty: str | None = None  # as the exec log names it
    commands: list[Command] = field(default_factory=list)


def is_inside(ip: str) -> bool:
    """Whether this is an address of the organisation's own network."""
    try:
        return any(ipaddress.ip_address(ip) in network for network in _INSIDE)
    except ValueError:
        return False


def logins(desk: Desk, logs: Logs) -> Steps[list[Session]]:
    """Every login, oldest first. auditd comes first, as intruders edit syslog and forget it."""
    lines = []
    if logs.has_audit_log:
        lines = yield from desk.grep("^type=USER_LOGIN .*res=success", f"{LOGS}/audit")
    if not any(_AUDITED.search(line) for line in lines):
        lines = yield from desk.grep(r"sshd.*: Accepted ", logs.folder)
    sessions = []
    for line in lines:
        if found := _AUDITED.search(line) or _ACCEPTED.search(line):
            start = logs.time(line)
            end, tty = start + _UNCLOSED_SECONDS, found.groupdict().get("tty")
            sessions.append(Session(found["user"], found["ip"], start, end, found["pid"], tty))
    return sorted(sessions, key=lambda each: each.start)


def from_strange_places(sessions: Sequence[Session]) -> list[Session]:
    """The latest logins from outside addresses that were not used day after day."""
    times = defaultdict(list)
    for each in sessions:
        times[each.ip].append(each.start)
    strange = [
        each
        for each in sessions
        if not is_inside(each.ip) and times[each.ip][-1] - times[each.ip][0] < _HABIT_SECONDS
    ]
    return strange[-_MOST_SUSPECTS:]


def find_ends(desk: Desk, logs: Logs, sessions: Sequence[Session]) -> Steps[None]:
    """Fill in when each session closed."""
    pids = "|".join(each.pid for each in sessions)
    if any(each.tty for each in sessions):
        lines = yield from desk.grep(f"^type=USER_LOGOUT .* pid=({pids}) ", f"{LOGS}/audit")
    else:
        lines = yield from desk.grep(rf"sshd.*\[({pids})\].*session closed", logs.folder)
    for session in sessions:
        ends = [logs.time(line) for line in lines if re.search(rf"[\[=]{session.pid}\b", line)]
        session.end = min((end for end in ends if end >= session.start), default=session.end)


def read_commands(desk: Desk, logs: Logs, sessions: Sequence[Session]) -> Steps[None]:
    """Fill in what was run in each session: from the exec log, or else from shell histories."""
    histories: dict[str, list[Command]] = {}
    for session in sessions:
        if logs.has_exec_log and session.tty:
            session.commands = yield from _executed(desk, logs, session)
            continue
        session.commands = yield from _typed(desk, histories, session.user, session)
        if any(_ROOT_SHELL.search(each.line) for each in session.commands):
            session.commands += yield from _typed(desk, histories, "root", session)
            session.commands.sort()


def _executed(desk: Desk, logs: Logs, session: Session) -> Steps[list[Command]]:
    pattern = f"{logs.during(session.start, session.end)}.* tty:{re.escape(session.tty or '')} "
    commands = [
        Command(logs.time(line), found[2], found[1] == "0")
        for line in (yield from desk.grep(pattern, LOGS))
        if (found := _EXEC.search(line))
    ]
    return _during(session, sorted(commands, key=lambda each: each.time))


def _typed(
    desk: Desk, histories: dict[str, list[Command]], user: str, session: Session
) -> Steps[list[Command]]:
    if user not in histories:
        path = f"{'' if user == 'root' else '/home'}/{user}/.bash_history"
        text = yield from desk.ask("read_file", path=path, offset=-8000, max_bytes=8000)
        histories[user] = [
            Command(float(time), line, user == "root") for time, line in _HISTORY.findall(text)
        ]
    return _during(session, histories[user])


def _during(session: Session, commands: list[Command]) -> list[Command]:
    return [each for each in commands if session.start - 1 <= each.time <= session.end + 1]
