"""Finds the intruder's shell: who had one from outside, and what they did with it."""

import re
from dataclasses import dataclass, field

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.host import conduct
from blueteam_env.baselines.host.analyst import Suspect, examine
from blueteam_env.baselines.host.desk import Desk
from blueteam_env.baselines.host.logs import LOGS, Logs, survey_logs
from blueteam_env.baselines.host.sessions import Session, is_inside, read_commands
from blueteam_env.baselines.incident.case import Case
from blueteam_env.baselines.packet.views import Flow, flows

_SHORTEST_SESSION = 30  # seconds: guessing gives up sooner
_LOGIN_DELAY = 20  # seconds from a connection's opening to its session's
_NO_TTY = "(none)"
_SCRIPT = r"\.ph\w+$"
_PICTURE = re.compile(r"\.(jpe?g|png|gif|webp)$", re.IGNORECASE)


@dataclass
class Shells:
    """What the capture and the host say, between them, about shells on the host."""

    intruder: Suspect | None = None
    ssh_stream: int | None = None  # the intruder's
    web_shell: str | None = None  # its path on the host
    guessers: list[str] = field(default_factory=list)  # addresses that never got in


def find_shells(case: Case, desk: Desk) -> Steps[Shells]:
    """sshd's lines may be wiped, so sessions are taken from the wire and named by logind's."""
    logs = yield from survey_logs(desk)
    calls = yield from flows(f"ip.dst == {case.host_ip} && tcp.dstport == 22", limit=60)
    lasting = [each for each in calls if each.duration > _SHORTEST_SESSION]
    outside = [each for each in lasting if not is_inside(each.client)]
    insiders = {each.client for each in lasting}
    guessers = [each.client for each in calls if each.client not in insiders]
    shells = Shells(guessers=[ip for ip in dict.fromkeys(guessers) if not is_inside(ip)])

    sessions = yield from _named(case, desk, logs, outside)
    if logs.has_exec_log and (web_session := (yield from _without_terminal(desk, logs))):
        sessions[None] = web_session
    yield from read_commands(desk, logs, list(sessions.values()))
    if not sessions:
        return shells
    stream = max(sessions, key=lambda each: conduct.suspicion(sessions[each].commands))
    shells.intruder, shells.ssh_stream = Suspect([sessions[stream]]), stream
    yield from examine(desk, logs, shells.intruder)
    if stream is None:
        # Customers' uploads belong to the same account, and the script came before any command.
        scripts = yield from desk.files("find", path="/", pattern=f"(?i){_SCRIPT}")
        scripts = [each for each in scripts if each.owner == sessions[None].user]
        others = [each for each in shells.intruder.files if not _PICTURE.search(each.path)]
        shells.intruder.files = list(dict.fromkeys(others + scripts))
        shells.web_shell = scripts[0].path if scripts else None
    return shells


def _named(
    case: Case, desk: Desk, logs: Logs, connections: list[Flow]
) -> Steps[dict[int | None, Session]]:
    """The session that each connection carried, by its stream number."""
    if not connections:
        return {}
    starts = [case.host_time(each.start) for each in connections]
    hours = logs.during(min(starts), max(starts) + _LOGIN_DELAY)
    openings = yield from desk.grep(f"{hours}.* New session ", logs.folder)
    sessions: dict[int | None, Session] = {}
    for flow, start in zip(connections, starts, strict=True):
        for line in openings:
            if -1 <= logs.time(line) - start <= _LOGIN_DELAY:
                user, end = line.rpartition(" ")[2].removesuffix("."), start + flow.duration + 2
                sessions.setdefault(flow.stream, Session(user, flow.client, logs.time(line), end))
    return sessions


def _without_terminal(desk: Desk, logs: Logs) -> Steps[Session | None]:
    """Programs that were run with no terminal, as a web shell runs them."""
    lines = yield from desk.grep(
        rf"\[uid:[1-9]\d* .*tty:{re.escape(_NO_TTY)}.*\]: (id|whoami)", LOGS
    )
    if not lines:
        return None
    uid = re.findall(r"\[uid:(\d+)", lines[0])[0]
    accounts = yield from desk.grep(f"^[^:]+:[^:]*:{uid}:", "/etc/passwd")
    user = accounts[0].partition(":")[0] if accounts else uid
    return Session(user, "", logs.time(lines[0]), desk.clock.now.timestamp(), tty=_NO_TTY)
