"""Which files a suspect changed, and whether one of them is a backdoor."""

import re
from collections.abc import Sequence

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.host.desk import Desk, Listed
from blueteam_env.baselines.host.logs import LOGS, Logs
from blueteam_env.baselines.host.sessions import Command, Session

_NOT_ASKED = re.compile(r"^/var/log/|_history$")
# A shell's own `echo ... > file` starts no program, so it shows only as a change near the others.
_NEARBY_SECONDS = 90
_SAME_MOMENT = 1.5
_MOST_PROGRAMS = 3


def changed_files(desk: Desk, logs: Logs, sessions: Sequence[Session]) -> Steps[list[Listed]]:
    """Files whose ctime falls among the suspect's commands, and that nobody else accounts for."""
    commands = [each for session in sessions for each in session.commands]
    user, start, end = sessions[0].user, sessions[0].start, sessions[-1].end
    recent = yield from desk.files("find", path="/", newer_than=desk.clock.show(start))
    nearby = [
        file
        for file in recent
        if file.owner in (user, "root")
        and not _NOT_ASKED.search(file.path)
        and any(abs(file.ctime - each.time) <= _NEARBY_SECONDS for each in commands)
    ]
    if not nearby:
        return []
    others = yield from _others_work(desk, logs, user, start, end)
    return [file for file in nearby if _is_theirs(file, commands, others)]


def find_backdoor(desk: Desk, files: Sequence[Listed]) -> Steps[tuple[Listed, bool] | None]:
    """The binary among these files, and whether its strings are those of a remote shell."""
    programs = [each for each in files if each.mode[0] == "-" and each.mode[3] in "xs"]
    found = None
    for program in sorted(programs, key=lambda each: -each.size)[:_MOST_PROGRAMS]:
        strings = yield from desk.ask("read_file", path=program.path, max_bytes=1500)
        if strings.startswith("[a binary file"):
            if _is_remote_shell(strings):
                return program, True
            found = found or (program, False)
    return found


def _is_remote_shell(strings: str) -> bool:
    """It can tie a shell to a socket, and does not introduce itself as real software does."""
    traits = (r"\bsocket\b", r"/bin/(ba)?sh", r"\b(dup2|forkpty|openpty)\b")
    return all(re.search(each, strings) for each in traits) and "usage:" not in strings.lower()


def _others_work(desk: Desk, logs: Logs, user: str, start: float, end: float) -> Steps[list[float]]:
    """When other people used sudo, and when the package manager replaced files."""
    sudo = yield from desk.grep(f"{logs.during(start, end)}.* sudo.*COMMAND=", logs.folder)
    days = "|".join(dict.fromkeys(desk.clock.show(time)[:10] for time in (start, end)))
    packages = yield from desk.grep(f"^({days}).* (install|upgrade|Install:|Upgrade:) ", LOGS)
    return [logs.time(line) for line in [*sudo, *packages] if f" {user} : " not in line]


def _is_theirs(file: Listed, commands: Sequence[Command], others: Sequence[float]) -> bool:
    if all(abs(file.ctime - time) > _SAME_MOMENT for time in others):
        return True
    return any(
        file.path in each.line and abs(file.ctime - each.time) <= _SAME_MOMENT for each in commands
    )
