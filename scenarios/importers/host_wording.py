"""Words planted log lines as the host's own sshd, PAM, sudo and systemd word theirs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from blueteam_env.scenarios.host.machine import Machine
from blueteam_env.scenarios.wordlists import table

_WORD, _REST = r"[^\s(]+", r"[^\r\n]+"
# The other blanks are numbers.
_BLANKS = {
    **dict.fromkeys(("user", "tty", "path", "shell"), _WORD),
    **dict.fromkeys(("key", "command"), _REST),
    "ip": r"[^\s]*[^\s:]",
    "padded_user": r" *[^\s:]+",
}
_TAG = re.compile(rb" ([\w()-]+)(?:\[(\d+)\])?\Z")
_LONGEST_TAG = 60


class _Form(NamedTuple):
    program: str  # such as `sshd-session`
    pid: str  # empty if the program logs none
    text: str


class Wording:
    """A host may be upgraded within one log, so the form nearest to the breach is the one used."""

    def __init__(self, logs: Mapping[str, bytes], near: float) -> None:
        """`logs` are by kind, such as `auth`. `near` is how far through them the breach comes."""
        self._logs, self._near = logs, near
        self._forms: dict[tuple[str, str], _Form | None] = {}
        self._values = {"uid": "0", "tty": "pts/0"}  # a form may name what an earlier record did
        # What was written in the software's usual words: a record's name, or else a program's.
        self.unlearnt: set[str] = set()

    def has(self, name: str) -> bool:
        """Whether the host's sshd has logged a `password` or a `key` login, or a `refusal`."""
        record = next(each for each in _records() if each.get("name") == name)
        return self._form("auth", record) is not None

    def reworded(self, log: str, tag: str, message: str, pid: int = 1) -> tuple[str, str] | None:
        """A generated line's tag and message, or None if the host writes no such line.

        `pid` is for a tag that has none, should the host log one.
        """
        for record in _records():
            found = next(
                filter(None, (_regex(f).fullmatch(message) for f in record["forms"])), None
            )
            if not (found and tag.startswith(record["program"])):
                continue
            self._values |= found.groupdict()
            form = self._form(log, record)
            if form is None and not record.get("needed"):
                return None
            if form is None:
                self.unlearnt.add(record["name"])
                return tag, message
            own_pid = tag.partition("[")[2][:-1] or str(pid)
            number = form.pid if record["program"].startswith("systemd") else own_pid
            return form.program + f"[{number}]" * bool(form.pid), form.text.format_map(self._values)
        self.unlearnt.add(tag.partition("[")[0])
        return tag, message

    def _form(self, log: str, record: Mapping[str, Any]) -> _Form | None:
        key = log, record["forms"][0]
        if key not in self._forms:
            self._forms[key] = self._nearest(self._logs.get(log, b""), record)
        return self._forms[key]

    def _nearest(self, data: bytes, record: Mapping[str, Any]) -> _Form | None:
        best, least = None, float(len(data))
        for text in record["forms"]:
            for line in re.finditer(rf"(?m): {_regex(text).pattern}( *)\r?$".encode(), data):
                distance = abs(line.start() - self._near * len(data))
                if distance >= least:
                    continue
                tag = _TAG.search(data, max(0, line.start() - _LONGEST_TAG), line.start())
                if tag and tag[1].startswith(record["program"].encode()):
                    spaces = line.groups()[-1].decode()
                    form = _Form(tag[1].decode(), (tag[2] or b"").decode(), text + spaces)
                    best, least = form, distance
        return best


@dataclass(kw_only=True)
class RealMachine(Machine):
    """A machine that logs in the words of a user's own."""

    wording: Wording = field(repr=False)
    _sudo_pid: int = 1

    def syslog(self, log: str, time: float, tag: str, message: str) -> None:
        if tag == "sudo" and "COMMAND=" in message:
            self._sudo_pid = self.pid(time)
        if line := self.wording.reworded(log, tag, message, self._sudo_pid):
            super().syslog(log, time, *line)


def _records() -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = table("importers/data/login_wording.toml")["records"]
    return records


@cache
def _regex(form: str) -> re.Pattern[str]:
    pattern, seen = "", set()
    for literal, blank in re.findall(r"([^{]*)(?:\{(\w+)\})?", form):
        pattern += re.escape(literal)
        if blank in seen:
            pattern += f"(?P={blank})"
        elif blank:
            pattern += f"(?P<{blank}>{_BLANKS.get(blank, 'c?[0-9]+')})"
            seen.add(blank)
    return re.compile(pattern)
