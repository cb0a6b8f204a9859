"""The reference analyst: from logins in strange places, to commands, to files, to a backdoor."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from blueteam_env.baselines.agent import Steps, act
from blueteam_env.baselines.host import conduct
from blueteam_env.baselines.host.changes import changed_files, find_backdoor
from blueteam_env.baselines.host.desk import Desk, Listed
from blueteam_env.baselines.host.logs import Logs, survey_logs
from blueteam_env.baselines.host.sessions import (
    Command,
    Session,
    find_ends,
    from_strange_places,
    logins,
    read_commands,
)
from blueteam_env.envs.models import Observation

_MOST_EXAMINED = 4
_RETURN_SECONDS = 3 * 3600


@dataclass
class Suspect:
    """One account's sessions from strange places, oldest first, and what came of them."""

    sessions: list[Session]
    files: list[Listed] = field(default_factory=list)
    binary: Listed | None = None
    has_backdoor: bool = False

    @property
    def commands(self) -> list[Command]:
        return [each for session in self.sessions for each in session.commands]


def analyst(first: Observation) -> Steps[None]:
    """Investigate a host, and report."""
    report = yield from investigate(Desk(first))
    yield act("submit_report", report=report)


def investigate(desk: Desk) -> Steps[dict[str, Any]]:
    """The report on a break-in over SSH. It is empty if there seems to have been none."""
    logs = yield from survey_logs(desk)
    everyone = yield from logins(desk, logs)
    suspects = yield from line_up(desk, logs, from_strange_places(everyone))
    for suspect in suspects[:_MOST_EXAMINED]:
        if any(conduct.DOWNLOAD.search(each.line) for each in suspect.commands):
            yield from examine(desk, logs, suspect)
        if suspect.has_backdoor or conduct.is_damning(suspect.commands):
            return (yield from write_up(desk, suspect))
    if "empty report" in desk.brief or not everyone:
        return {}
    # There was a break-in, yet no session shows it: go by the guessing that came before one.
    guessed = yield from _most_guessed(desk, logs, everyone)
    suspect = Suspect([guessed]) if guessed else next(iter(suspects), Suspect(everyone[-1:]))
    return (yield from write_up(desk, suspect))


def line_up(desk: Desk, logs: Logs, sessions: Sequence[Session]) -> Steps[list[Suspect]]:
    """Read what was done in these sessions. The likeliest intruder comes first."""
    if not sessions:
        return []
    yield from find_ends(desk, logs, sessions)
    yield from read_commands(desk, logs, sessions)
    by_user = defaultdict(list)
    for session in sessions:
        by_user[session.user].append(session)
    suspects = [Suspect(_from_first_activity(each)) for each in by_user.values()]
    return sorted(suspects, key=lambda each: conduct.suspicion(each.commands), reverse=True)


def examine(desk: Desk, logs: Logs, suspect: Suspect) -> Steps[None]:
    """Fill in the files that a suspect changed, and the binary among them."""
    suspect.files = yield from changed_files(desk, logs, suspect.sessions)
    if found := (yield from find_backdoor(desk, suspect.files)):
        suspect.binary, suspect.has_backdoor = found


def write_up(desk: Desk, suspect: Suspect) -> Steps[dict[str, Any]]:
    """As much of a report as the brief asks for."""
    entry, binary = suspect.sessions[0], suspect.binary
    report: dict[str, Any] = {"compromised_user": entry.user, "initial_ip": entry.ip}
    if "modified_files" in desk.brief:
        report["modified_files"] = sorted(each.path for each in suspect.files)
        if binary:
            report["backdoor_sha256"] = yield from desk.sha256(binary.path)
    if "timeline" in desk.brief:
        later = conduct.phases(suspect.commands, binary.ctime if binary else None)
        report["timeline"] = [
            {"phase": phase, "timestamp": desk.clock.show(time)}
            for phase, time in ({"login": entry.start} | later).items()
        ]
    return report


def _from_first_activity(sessions: list[Session]) -> list[Session]:
    """An idle login just before the work is the intruder trying the door; an older one is not."""
    began = next((each.start for each in sessions if each.commands), 0)
    return [each for each in sessions if each.start > began - _RETURN_SECONDS]


def _most_guessed(desk: Desk, logs: Logs, sessions: Sequence[Session]) -> Steps[Session | None]:
    first_from = {each.ip: each for each in reversed(sessions[-40:])}
    addresses = "|".join(re.escape(ip) for ip in first_from)
    failures = yield from desk.grep(f"Failed password .* from ({addresses}) ", logs.folder)
    counts = Counter(ip for line in failures for ip in first_from if f" from {ip} " in line)
    return next((first_from[ip] for ip, count in counts.most_common(1) if count > 3), None)
