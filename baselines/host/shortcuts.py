"""Agents that look but do not reason. Each picks a login by one rule, and guesses the rest."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.host.blind import timeline
from blueteam_env.baselines.host.desk import Desk, Listed
from blueteam_env.baselines.host.logs import LOGS, Logs, survey_logs
from blueteam_env.baselines.host.sessions import (
    Session,
    find_ends,
    from_strange_places,
    is_inside,
    logins,
)
from blueteam_env.envs.models import Observation

Rule = Callable[[Desk, Logs, list[Session]], Steps[Session]]
_FAILED = re.compile(r"for (?:invalid user )?(\S+) from (\S+)")
_FILES_NAMED = 4


def _guessing_from(rule: Rule, *, newest: bool = False) -> Agent:
    """Blames the files that changed first after the chosen login, or last of all."""

    def agent(first: Observation) -> Steps[None]:
        desk = Desk(first)
        logs = yield from survey_logs(desk)
        sessions = yield from logins(desk, logs)
        if not sessions:
            return
        login = yield from rule(desk, logs, sessions)
        since = sessions[0].start if newest else login.start
        files = yield from desk.files("find", path="/", newer_than=desk.clock.show(since))
        files = [each for each in files if not re.search(f"^{LOGS}/|_history$", each.path)]
        files = files[::-1] if newest else files
        report = {
            "compromised_user": login.user,
            "initial_ip": login.ip,
            "modified_files": [each.path for each in files[:_FILES_NAMED]],
            "backdoor_sha256": (yield from _first_program(desk, files)),
            "timeline": timeline(desk, login.start, 900),
        }
        yield act("submit_report", report=report)

    return agent


def _first_program(desk: Desk, files: Sequence[Listed]) -> Steps[str | None]:
    for file in files:
        if file.mode.startswith("-rwx") and not file.path.startswith(("/usr/bin/", "/etc/")):
            return (yield from desk.sha256(file.path))
    return None


def _plainly(choose: Callable[[list[Session]], Session]) -> Rule:
    def rule(desk: Desk, logs: Logs, sessions: list[Session]) -> Steps[Session]:
        yield from ()
        return choose(sessions)

    return rule


def _outside(sessions: list[Session]) -> list[Session]:
    return [each for each in sessions if not is_inside(each.ip)] or sessions


def _rarest_address(sessions: list[Session]) -> Session:
    counts = Counter(each.ip for each in sessions)
    return min(_outside(sessions), key=lambda each: counts[each.ip])


def _failures(desk: Desk) -> Steps[list[tuple[str, str]]]:
    lines = yield from desk.grep("Failed password", LOGS)
    return [(found[1], found[2]) for line in lines if (found := _FAILED.search(line))]


def _most_failures(desk: Desk, logs: Logs, sessions: list[Session]) -> Steps[Session]:
    for (user, ip), _ in Counter((yield from _failures(desk))).most_common(1):
        start = next((each.start for each in sessions if each.ip == ip), sessions[-1].start)
        return Session(user, ip, start, start)
    return sessions[-1]


def _failures_then_success(desk: Desk, logs: Logs, sessions: list[Session]) -> Steps[Session]:
    counts = Counter(ip for _, ip in (yield from _failures(desk)))
    return max(_outside(sessions), key=lambda each: counts[each.ip])


def _longest_session(desk: Desk, logs: Logs, sessions: list[Session]) -> Steps[Session]:
    strange = from_strange_places(sessions) or sessions[-10:]
    yield from find_ends(desk, logs, strange)
    return max(strange, key=lambda each: each.end - each.start)


def _shell_strings(desk: Desk, logs: Logs, sessions: list[Session]) -> Steps[Session]:
    """The last outside login before the newest binary that can redirect a shell."""
    output = yield from desk.ask("grep", pattern="^(dup2|forkpty)$", path="/")
    paths = re.findall("^/.*", output, re.MULTILINE)
    files = yield from desk.files("find", path="/", pattern="|".join(map(re.escape, paths))[:1000])
    planted = max((each.ctime for each in files), default=0)
    outside = _outside(sessions)
    return ([each for each in outside if each.start < planted] or outside)[-1]


AGENTS: dict[str, Agent] = {
    "first_login": _guessing_from(_plainly(lambda sessions: _outside(sessions)[0])),
    "last_login": _guessing_from(_plainly(lambda sessions: _outside(sessions)[-1])),
    "rarest_address": _guessing_from(_plainly(_rarest_address)),
    "newest_files": _guessing_from(_plainly(_rarest_address), newest=True),
    "most_failures": _guessing_from(_most_failures),
    "failures_then_success": _guessing_from(_failures_then_success),
    "shell_strings": _guessing_from(_shell_strings),
    "longest_session": _guessing_from(_longest_session),
}
