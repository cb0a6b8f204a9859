"""Accuses the session on a host that has wording which the user's own files lack.

It knows the user's files and reads the scenario's with no budget, so no agent could take it.
Of the session that it picks, it reports the files, the program and the phases as they truly were.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from blueteam_env.evaluation.memorisers import Script
from blueteam_env.evidence.host.tree import File
from blueteam_env.scenarios.backgrounds.file import Background
from blueteam_env.scenarios.backgrounds.host import real_host
from blueteam_env.scenarios.host.scenario import HostScenario

_STAMP = re.compile(r"^(\w{3} [ \d]\d [\d:]{8}|\d{4}-\S+) \S+ ")
# What varies between the lines of one form. A command keeps its program.
_BLANKS = [
    (re.compile(pattern), blank)
    for pattern, blank in (
        (r"(COMMAND=|filename:)(?:\S*/)?([a-z]+).*", r"\1\2"),
        (r"(\b(?:for(?! user)|user|by|name)[ =]|\(to root\) )[^\s(,]+", r"\1U"),
        (r"^(sudo\S*:) +\S+ ", r"\1 U "),
        (r"\((\S+)\) REPLACE \(\1\)", "REPLACE"),
        (r"\b(Started|Reloaded|Stopped) \S+\.(service|timer)", r"\1 U"),
        (r'ssh2: .*|(PWD=|home=|cwd:)\S+|="[^"]*"', ""),
        (r"\d+", "0"),
    )
]
_LOGIN = re.compile(r"\[(\d+)\]: Accepted \S+ for (\S+) from (\S+)")
_CLOSED = re.compile(r"sshd\S*\[(\d+)\]: .*session closed")


@dataclass
class _Session:
    user: str
    ip: str
    start: float
    end: float
    forms: list[str] = field(default_factory=list)  # the unseen ones


def form_of(line: str) -> str:
    """A log line without its time, its host and its values."""
    form = _STAMP.sub("", line.strip())
    for pattern, blank in _BLANKS:
        form = pattern.sub(blank, form)
    return form


def unseen_form(scenario: HostScenario, background: Background, variant: str = "") -> Script:
    return accuse(scenario, real_host(background).files, variant)


def accuse(scenario: HostScenario, own: Mapping[str, File], variant: str = "") -> Script:
    """Takes the first session with an unseen form, or that with the `most` or the `rarest`."""
    sessions = _sessions(scenario, own)
    sharing = Counter(form for each in sessions for form in set(each.forms))
    measures: dict[str, Callable[[_Session], float]] = {
        "": lambda each: bool(each.forms),
        "most": lambda each: len(set(each.forms)),
        "rarest": lambda each: sum(sharing[form] ** -2 for form in sorted(set(each.forms))),
    }
    suspects = [each for each in sessions if each.forms]
    report = {}
    if suspect := max(suspects, key=measures[variant], default=None):
        report = {"compromised_user": suspect.user, "initial_ip": suspect.ip}
        if suspect.ip == scenario.key.report.initial_ip:
            report = scenario.key.report.model_dump()
    return [{"action_type": "submit_report", "report": report}]


def _sessions(scenario: HostScenario, own: Mapping[str, File]) -> list[_Session]:
    """Each login, with the unseen forms of its address, and of lines and commands during it."""
    lines = {line for path, file in own.items() for line in _lines(path, file)}
    seen = set(map(form_of, lines))
    addresses = {found[3] for line in lines if (found := _LOGIN.search(line))}
    by_pid: dict[str, _Session] = {}
    news: list[tuple[float, str | None, str]] = []  # when, in whose history, and what form
    for path, file in scenario.tree.files.items():
        for line in _lines(path, file):
            if line in lines or (time := scenario.clock.read_line(line)) is None:
                continue
            if login := _LOGIN.search(line):
                forms = ["a new address"] * (login[3] not in addresses)
                by_pid[login[1]] = _Session(login[2], login[3], time, time + 6 * 3600, forms)
            elif (closed := _CLOSED.search(line)) and closed[1] in by_pid:
                by_pid[closed[1]].end = time
            if (form := form_of(line)) not in seen:
                news.append((time, None, form))
        if path.endswith("_history"):
            typed = set(re.findall(rb"(?m)^\S+", own[path].data)) if path in own else set()
            news += [
                (float(time), path, f"typed {program.decode()}")
                for time, program in re.findall(rb"(?m)^#(\d+)\n(\S+)", file.data)
                if program not in typed
            ]
    sessions = sorted(by_pid.values(), key=lambda each: each.start)
    for each in sessions:
        histories = (None, f"/home/{each.user}/.bash_history", "/root/.bash_history")
        each.forms += [
            form
            for time, path, form in news
            if each.start <= time <= each.end and path in histories
        ]
    return sessions


def _lines(path: str, file: File) -> Iterator[str]:
    if not file.is_binary and (path.startswith("/var/log/") or b" sshd" in file.data):
        yield from (line.rstrip() for line in file.text.decode().split("\n"))
