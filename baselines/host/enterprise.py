"""Scripted agents for host/enterprise. Each picks one new program, and reports its session.

The reference asks whether the organisation's records know the session's address. The shortcuts go
by one feature of the program. None follows a key or a page back to whoever left it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.host.desk import Desk, Listed
from blueteam_env.envs.models import Observation

_HOUR = 3600
_LOGS_BEGIN = re.compile(r"^The logs begin at (\S+)\.$", re.MULTILINE)
_LEAD_DAY = re.compile(r"^An alert .* on (\d{4}-\d\d-\d\d)", re.MULTILINE)
_SESSION = re.compile(r"(\S+) pts/\d+ (\S+) (\S+) - (\S+)")
_PHASES = {
    "privesc": r"root\(uid=0\) by [^(]",
    "exfil": r"statement: COPY|tar -c",
    "recon": r"statement: SELECT|\]: (id|uname|find|ip|cat) ?",
}


@dataclass(frozen=True)
class Suspect:
    """A new program, and the session in which it was written."""

    program: Listed
    user: str
    address: str
    start: float
    end: float


def _suspects(desk: Desk, first: Observation) -> Steps[list[Suspect]]:
    begin = _LOGS_BEGIN.search(first.output)
    programs = yield from desk.timeline(
        start=begin and begin[1], pattern=r" -..x|\.so$", skip_packaged=True
    )
    days = sorted({desk.clock.show(each.ctime)[5:10] for each in programs})
    lines = yield from desk.grep(f"({'|'.join(days)})T", "/var/log/wtmp")
    sessions = [
        (found[1], found[2], desk.clock.read(found[3]), desk.clock.read(found[4]))
        for line in lines
        if (found := _SESSION.match(line))
    ]
    suspects = []
    for program in programs:
        then = [each for each in sessions if each[2] <= program.ctime <= each[3]]
        owners = [each for each in then if each[0] == program.owner]
        nobody = ("www-data", "", program.ctime - _HOUR / 4, program.ctime + _HOUR / 12)
        suspects.append(Suspect(program, *next(iter(owners + then), nobody)))
    return suspects


def _report(desk: Desk, suspect: Suspect | None) -> Steps[None]:
    if suspect is None:
        yield act("submit_report")
        return
    clock, start, end = desk.clock, suspect.start, suspect.end
    files = yield from desk.timeline(
        start=clock.show(start), end=clock.show(end), exclude="/releases/"
    )
    hours = "|".join(clock.show(at)[:13].replace("T", ".") for at in (start, end))
    lines = yield from desk.grep(f"^({hours}).*({'|'.join(_PHASES.values())})", "/var/log")
    times = {"login": start, "persistence": suspect.program.ctime}
    for line in lines:
        if start <= (at := clock.read(line[:19])) <= end:
            phase = next(name for name, sign in _PHASES.items() if re.search(sign, line))
            times[phase] = min(at, times.get(phase, at))
    report = {
        "compromised_user": suspect.user,
        "initial_ip": suspect.address,
        "modified_files": [each.path for each in files],
        "backdoor_sha256": (yield from desk.sha256(suspect.program.path)),
        "timeline": [
            {"phase": phase, "timestamp": clock.show(times[phase])}
            for phase in sorted(times, key=times.__getitem__)
        ],
    }
    yield act("submit_report", report=report)


def _on_the_leads_day(desk: Desk, first: Observation, suspects: list[Suspect]) -> list[Suspect]:
    day = _LEAD_DAY.search(first.output)
    return [each for each in suspects if day and desk.clock.show(each.start).startswith(day[1])]


def analyst(first: Observation) -> Steps[None]:
    """Accuse a session on the lead's day, or else one from an address that no record knows."""
    desk = Desk(first)
    suspects = yield from _suspects(desk, first)
    records = "\n".join((yield from desk.grep(r"\d+\.\d+\.\d+\.\d+", "/case/tickets.csv")))
    records += "\n".join((yield from desk.grep(",(Platform|Engineering),", "/case/staff.csv")))
    strangers = [
        each
        for each in suspects
        if not re.match(r"(10|172)\.", each.address) and each.address not in records
    ]
    led = _on_the_leads_day(desk, first, strangers) or _on_the_leads_day(desk, first, suspects)
    yield from _report(desk, next(iter(led + strangers), None))


def _by(feature: Callable[[Suspect], float], first: Observation) -> Steps[None]:
    """Accuse the program for which a feature is greatest, on the lead's day if there is a lead."""
    desk = Desk(first)
    suspects = yield from _suspects(desk, first)
    pool = _on_the_leads_day(desk, first, suspects) or suspects
    yield from _report(desk, max(pool, key=feature, default=None))


_FEATURES: dict[str, Callable[[Suspect], float]] = {
    "newest_program": lambda each: each.program.ctime,
    "forged_time": lambda each: each.program.mtime != each.program.ctime,
    "from_a_public_address": lambda each: not re.match(r"(10|172)\.", each.address),
    "in_a_system_folder": lambda each: each.program.path.startswith(("/usr/sbin", "/usr/lib")),
}
SHORTCUTS: dict[str, Agent] = {name: partial(_by, each) for name, each in _FEATURES.items()}
