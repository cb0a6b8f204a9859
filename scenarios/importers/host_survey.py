"""What a real machine's files say of its accounts, its logs and how they are written."""

import re
from collections import deque
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from blueteam_env.errors import InputError
from blueteam_env.evidence.compression import is_compressed
from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.tree import File, normal_path
from blueteam_env.scenarios.host.logs import SyslogStyle, timed_lines
from blueteam_env.scenarios.host.machine import ROOT, Account
from blueteam_env.scenarios.host.templates import data
from blueteam_env.scenarios.wordlists import words

JOURNAL_ADVICE = (
    "systemd's binary journal is not decoded. Write it as text with `mkdir -p text/var/log && "
    "journalctl --directory /var/log/journal -o short-iso > text/var/log/auth.log`, and give "
    "`text` as a further source"
)
# What a breach may edit or pack. The scenario's tree holds these alone; the rest is streamed.
IN_REACH = re.compile(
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
ACCEPTED = re.compile(
    rf"Accepted \S+ for ({_NAME}) from \S+ port \d+ ssh2(?:: (\S+ [^\r\n]*\S))?", re.ASCII
)
_BY_KEY = re.compile(rf"Accepted publickey for ({_NAME}) from ", re.ASCII)
_SESSION = re.compile(
    rf"sshd\S*: (?:\S+ )?session opened for user ({_NAME})(?:\(uid=(\d{{1,10}})\))? by", re.ASCII
)
_WITH_SHELL = re.compile(
    rf"^({_NAME}):[^:]*:(\d{{1,10}}):\d+:[^:]*:(/[\w.@/-]+):\S*sh$", re.MULTILINE | re.ASCII
)
_REFUSED = re.compile(r"Failed password for ([a-z_][\w.-]{0,31}) from ", re.ASCII)
FEWEST_ACCOUNTS = 4  # with fewer, a guess at the victim pays
_SYSTEM_UIDS = (range(1000), range(60_000, 65_536))


@dataclass(frozen=True)
class AuthLog:
    path: str
    file: File
    last: re.Match[bytes]  # its last line from sshd


def read_machine(
    every_file: Iterable[tuple[str, File]], *, has_journal: bool = False
) -> tuple[dict[str, File], AuthLog]:
    """The files within reach, and the log that sshd writes to now."""
    files, best = {}, None
    for path, file in every_file:
        if IN_REACH.search(path):
            files[path] = file
        is_plain = not file.is_link and not is_compressed(file.data)
        if is_plain and b" sshd" in file.data and (last := _last_sshd_line(file)):
            found = AuthLog(path, file, last)
            best = max(best or found, found, key=_currency)
    if best is None and has_journal:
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


def _currency(log: AuthLog) -> tuple[bool, int, int]:
    return log.path.endswith(("/auth.log", "/secure")), log.file.mtime, len(log.file.data)


def sshd_times(file: File, clock: Clock) -> list[tuple[float, int]]:
    """When each of sshd's lines was written, and by which process."""
    lines = ((time, _SSHD_LINE.match(line)) for time, line in timed_lines(file.data, clock))
    times = [(time, int(found["pid"])) for time, found in lines if found and time]
    if not times:
        raise InputError("--inject cannot read the time of any line from sshd")
    return times


def accounts_of(files: Mapping[str, File], log: str) -> tuple[Account, ...]:
    """The people in /etc/passwd, and whoever else has logged in; or else root."""
    logins, sessions = ACCEPTED.findall(log), _SESSION.findall(log)
    # Before OpenSSH 6.3, a key's fingerprint was not logged.
    keys = dict.fromkeys(_BY_KEY.findall(log), "-") | {name: key for name, key in logins if key}
    uids = {name: int(uid) for name, uid in sessions if uid}
    names = dict.fromkeys([*dict(logins), *dict(sessions)])
    known = {
        name: (uids.get(name, 2001 + n), re.sub(r"\\+", "/", f"/home/{name}"))
        for n, name in enumerate(names)
    }
    for name, uid, home in _WITH_SHELL.findall(_text(files, "/etc/passwd")):
        if name in names or not any(int(uid) in each for each in _SYSTEM_UIDS):
            known[name] = int(uid), normal_path(home)
    known.pop("root", None)
    if not known or names.keys() == {"root"}:
        return (replace(ROOT, fingerprint=keys.get("root")),)
    groups = re.findall(r"^(?:sudo|wheel|admin):.*:(.*)", _text(files, "/etc/group"), re.MULTILINE)
    admins = [*",".join(groups).split(","), *re.findall(r"sudo\S*: +(\S+) : TTY=", log)]
    return tuple(
        Account(name, uid, home, name in admins, keys.get(name))
        for name, (uid, home) in known.items()
    )


def visitors(files: Mapping[str, File], log: str, spared: Container[str]) -> tuple[Account, ...]:
    """A background's accounts: where the people are few, also others that sshd says exist."""
    people = accounts_of(files, log)
    if len(people) >= FEWEST_ACCOUNTS:
        return victims(people, spared)
    known = {each.name for each in people}.union(words("importers/data/service_accounts.txt"))
    others = [
        ROOT if name == "root" else Account(name, 3001 + number, f"/home/{name}")
        for number, name in enumerate(dict.fromkeys(_REFUSED.findall(log)))
        # Where /etc/passwd is at hand, it has already shown who has a shell.
        if name not in known and (name == "root" or "/etc/passwd" not in files)
    ]
    return victims([*people, *others], spared)


def victims(accounts: Iterable[Account], spared: Container[str]) -> tuple[Account, ...]:
    """The accounts that `--ignore` does not name."""
    if left := tuple(each for each in accounts if each.name.lower() not in spared):
        return left
    raise InputError("--ignore names every account, so there is none left to break into")


def platform_of(auth_log: str, files: Mapping[str, File]) -> dict[str, Any]:
    """A syslog that the machine lacks is not begun: it would hold nothing but the breach."""
    platform = data("platforms")["redhat" if auth_log.endswith("/secure") else "debian"]
    logs = {
        kind: path
        for kind, path in platform["logs"].items()
        if path in files or kind in ("exec", "audit")
    }
    return {**platform, "logs": logs | {"auth": auth_log}}


def style_of(log: AuthLog, clock: Clock) -> SyslogStyle:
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


def _text(files: Mapping[str, File], path: str) -> str:
    return files[path].text.decode("utf-8-sig") if path in files else ""
