"""Plants a generated breach among a real machine's users and log lines."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from blueteam_env.errors import InputError
from blueteam_env.evidence.compression import is_compressed
from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.tree import File, normal_path
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host.entry import WAYS_IN, Approach
from blueteam_env.scenarios.host.generate import collect
from blueteam_env.scenarios.host.intrusion import LONGEST_SECONDS, break_in
from blueteam_env.scenarios.host.logs import Logbook, SyslogStyle, timed_lines
from blueteam_env.scenarios.host.machine import ROOT, Account
from blueteam_env.scenarios.host.scenario import HostScenario
from blueteam_env.scenarios.host.templates import data
from blueteam_env.scenarios.host.tiers import TIERS, Tier
from blueteam_env.scenarios.importers.host_collection import Collection
from blueteam_env.scenarios.importers.host_wording import RealMachine, Wording
from blueteam_env.scenarios.internet import Internet

JOURNAL_ADVICE = (
    "systemd's binary journal is not decoded. Write it as text with `mkdir -p text/var/log && "
    "journalctl --directory /var/log/journal -o short-iso > text/var/log/auth.log`, and give "
    "`text` as a further source"
)
# What a breach may edit or pack. The scenario's tree holds these alone; the rest is streamed.
_IN_REACH = re.compile(
    r"^/etc/|/\.[^/]+$|/\.ssh/|^/var/spool/cron/|^/usr/bin/(env|ls)$"
    r"|^/var/log/(syslog|messages|cron|snoopy\.log|audit/audit\.log)$"
)
_SSHD_LINE = re.compile(
    rb"^(?:\w{3} [ \d]\d [\d:]{8}"
    rb"|[\d-]{10}T[\d:]{8}(?:\.(?P<fraction>\d{1,9}))?(?P<offset>Z|[+-]\d\d:?\d\d))"
    rb" (?P<host>[\w.-]+) (?P<sshd>sshd(?:-session)?)(?:\(pam_unix\))?"
    rb"\[(?P<pid>\d{1,9})\]: ",
    re.MULTILINE,
)
_NAME = r"\w[\w.@+\\-]{0,99}"  # a directory's users are `ada@corp.example` or `CORP\\ada`
_ACCEPTED = re.compile(
    rf"Accepted \S+ for ({_NAME}) from \S+ port \d+ ssh2(?:: (\S+ [^\r\n]*\S))?", re.ASCII
)
_BY_KEY = re.compile(rf"Accepted publickey for ({_NAME}) from ", re.ASCII)
_SESSION = re.compile(
    rf"sshd\S*: (?:\S+ )?session opened for user ({_NAME})(?:\(uid=(\d{{1,10}})\))? by", re.ASCII
)
_WITH_SHELL = re.compile(
    rf"^({_NAME}):[^:]*:(\d{{1,10}}):\d+:[^:]*:(/[\w.@/-]+):\S*sh$", re.MULTILINE | re.ASCII
)
_SYSTEM_UIDS = (range(1000), range(60_000, 65_536))


@dataclass(frozen=True)
class _AuthLog:
    path: str
    file: File
    last: re.Match[bytes]  # its last line from sshd


def inject(collection: Collection, clock: Clock, tier: str, seed: int) -> HostScenario:
    """A scenario whose tree has the files that were in the breach's reach. See `overlaid`."""
    files, log = _read(collection)
    dice, text = Dice(f"{tier} {seed}".encode()), log.file.text.decode()
    accounts = _accounts(collection, text)
    times = _sshd_times(log.file, clock)
    first, last = min(times)[0], max(times)[0]
    start = dice.uniform(
        first + (last - first) / 3, max(last - LONGEST_SECONDS, (first + last) / 2)
    )
    # The breach may outlast a short log, and then the host is collected that much later.
    clock = Clock(clock.at(int(max(clock.now.timestamp(), last, start + LONGEST_SECONDS))))
    since, first_pid = max((each for each in times if each[0] <= start), default=min(times))
    platform = _platform(log.path, files)
    logs = {kind: files[path].data for kind, path in platform["logs"].items() if path in files}
    wording = Wording(logs, near=sum(time <= start for time, _ in times) / len(times))
    machine = RealMachine(
        wording=wording,
        hostname=log.last["host"].decode(),
        clock=clock,
        platform=platform,
        accounts=accounts,
        files=files,
        style=_style(log, clock),
        logs=Logbook(clock),
        since=since,
        app="/var/www",
        first_pid=first_pid + 1,
        pids_per_second=0.05,
        audited=TIERS[tier].wipes_history,
    )
    internet = Internet()
    for ip in re.finditer(r"\d+\.\d+\.\d+\.\d+", text):
        internet.reserve(ip[0])
    logged_in = {name for name, _ in _ACCEPTED.findall(text)}
    regulars = [each for each in accounts if each.name in logged_in]
    victim, client = dice.pick(regulars or accounts), internet.stranger(dice)
    approach = Approach(machine, dice, internet, client, victim, start)
    return collect(tier, machine, break_in(approach, _fitted(TIERS[tier], wording, victim)))


def _fitted(tier: Tier, wording: Wording, victim: Account) -> Tier:
    """Nobody guesses a password on a host whose sshd has never taken or refused one."""
    fits = {"stolen key": bool(victim.fingerprint), "reused password": wording.has("password")}
    may_guess = wording.has("password") and wording.has("refusal")
    ways = tuple(name for name in WAYS_IN if fits.get(name, may_guess))
    return replace(tier, ways_in=ways or ("reused password",))


def overlaid(collection: Collection, scenario: HostScenario) -> Iterator[tuple[str, File]]:
    """All of the machine's files, as they are after the breach."""
    tree = scenario.tree
    planted = tuple(f"{path}/" for path in tree.paths if not _IN_REACH.search(path))
    untouched = (
        (path, file)
        for path, file in collection
        if path not in tree.files and not _IN_REACH.search(path)
    )
    for path, file in chain(tree.files.items(), untouched):
        # The breach may have made a directory where a link was, or a file where a directory was.
        if path not in tree.directories and not path.startswith(planted):
            yield path, file


def _read(collection: Collection) -> tuple[dict[str, File], _AuthLog]:
    """The files within reach, and the log that sshd writes to now."""
    files, best = {}, None
    for path, file in collection:
        if _IN_REACH.search(path):
            files[path] = file
        is_plain = not file.is_link and not is_compressed(file.data)
        if is_plain and b" sshd" in file.data and (last := _last_sshd_line(file)):
            found = _AuthLog(path, file, last)
            best = max(best or found, found, key=_currency)
    if best is None and collection.has_journal:
        raise InputError(f"--inject needs a log with lines from sshd, and {JOURNAL_ADVICE}")
    if best is None:
        raise InputError(
            "--inject needs an uncompressed log such as auth.log, with lines that begin like "
            "'Mar  3 10:11:12 web1 sshd[901]: ' or have an RFC 3339 time in that place; "
            "`journalctl -o short-iso` writes such lines"
        )
    return files | {best.path: best.file}, best


def _last_sshd_line(file: File) -> re.Match[bytes] | None:
    return next(iter(deque(_SSHD_LINE.finditer(file.data), maxlen=1)), None)


def _currency(log: _AuthLog) -> tuple[bool, int, int]:
    return log.path.endswith(("/auth.log", "/secure")), log.file.mtime, len(log.file.data)


def _sshd_times(file: File, clock: Clock) -> list[tuple[float, int]]:
    """When each of sshd's lines was written, and by which process."""
    lines = ((time, _SSHD_LINE.match(line)) for time, line in timed_lines(file.data, clock))
    times = [(time, int(found["pid"])) for time, found in lines if found and time]
    if not times:
        raise InputError("--inject cannot read the time of any line from sshd")
    return times


def _accounts(collection: Collection, log: str) -> tuple[Account, ...]:
    """The people in /etc/passwd, and whoever else has logged in; or else root."""
    logins, sessions = _ACCEPTED.findall(log), _SESSION.findall(log)
    # Before OpenSSH 6.3, a key's fingerprint was not logged.
    keys = dict.fromkeys(_BY_KEY.findall(log), "-") | {name: key for name, key in logins if key}
    uids = {name: int(uid) for name, uid in sessions if uid}
    names = dict.fromkeys([*dict(logins), *dict(sessions)])
    known = {
        name: (uids.get(name, 2001 + n), re.sub(r"\\+", "/", f"/home/{name}"))
        for n, name in enumerate(names)
    }
    for name, uid, home in _WITH_SHELL.findall(collection.setting("/etc/passwd")):
        if name in names or not any(int(uid) in each for each in _SYSTEM_UIDS):
            known[name] = int(uid), normal_path(home)
    known.pop("root", None)
    if not known or names.keys() == {"root"}:
        return (replace(ROOT, fingerprint=keys.get("root")),)
    groups = re.findall(
        r"^(?:sudo|wheel|admin):.*:(.*)", collection.setting("/etc/group"), re.MULTILINE
    )
    admins = [*",".join(groups).split(","), *re.findall(r"sudo\S*: +(\S+) : TTY=", log)]
    return tuple(
        Account(name, uid, home, name in admins, keys.get(name))
        for name, (uid, home) in known.items()
    )


def _platform(auth_log: str, files: Mapping[str, File]) -> dict[str, Any]:
    """A syslog that the machine lacks is not begun: it would hold nothing but the breach."""
    platform = data("platforms")["redhat" if auth_log.endswith("/secure") else "debian"]
    logs = {
        kind: path
        for kind, path in platform["logs"].items()
        if path in files or kind in ("exec", "audit")
    }
    return {**platform, "logs": logs | {"auth": auth_log}}


def _style(log: _AuthLog, clock: Clock) -> SyslogStyle:
    last, text = log.last, log.file.data
    offset = last["offset"].decode() if last["offset"] else None
    zone = (datetime.strptime(offset, "%z") if offset else clock.now).tzinfo
    return SyslogStyle(
        zone=zone or UTC,
        offset=offset,
        fraction_digits=len(last["fraction"] or b""),
        day_padding="0" if re.search(rb"(?m)^\w{3} 0\d ", text) else " ",
        names_uids=re.search(rb"opened for user \S+\(uid=", text) is not None,
        sshd=last["sshd"].decode(),
    )
