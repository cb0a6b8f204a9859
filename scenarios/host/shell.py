"""A shell at which someone types. Honest users and the intruder get the very same one.

A command leaves its traces (history, sudo's log, the exec log) and has its effects on files, so
the two cannot disagree. The syntax is as much as the playbooks use: single quotes, `~`, and
`|`, `&&`, `>`, `>>` and `<` set off by spaces.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host.machine import ROOT, Account, Machine
from blueteam_env.scenarios.host.programs import Process, execute
from blueteam_env.scenarios.host.templates import fill

_WORD = re.compile(r"'[^']*'|\S+")
_BUILTINS = frozenset({"cd", "echo", "exit", "export", "history", "printf", "unset"})
_IN_SBIN = frozenset({"ip", "nginx", "useradd"})


class Typed(NamedTuple):
    """A command line, and whose history it belongs in."""

    owner: Account
    time: float
    line: str


@dataclass
class Shell:
    """`time` moves on as commands are typed."""

    machine: Machine
    dice: Dice
    account: Account
    time: float
    tty: str | None = None  # such as "pts/0"; without one, as in a web shell, there is no history
    hostile: bool = False
    is_root: bool = False
    keeps_history: bool = True
    typed: list[Typed] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._sid = self.machine.pid(self.time) + 2
        self._home_of = self.account
        self._cwd = self.account.home
        self._last_pid = self._sid
        self._root_session: tuple[str, str, float] | None = None

    def wait(self, seconds: float) -> None:
        self.time += seconds

    def play(self, commands: Iterable[str], values: Mapping[str, object]) -> None:
        """Type a playbook's commands."""
        for command in commands:
            self.run(fill(command, values))

    def run(self, line: str) -> None:
        """Type a command. One written with sudo loses that in a root shell."""
        if self.is_root:
            line = line.replace("| sudo tee -a", ">>").replace("| sudo tee", ">")
            line = re.sub(r"(^|\| |&& )sudo ", r"\1", line)
        self._type(line)
        output = b""
        for words in _stages(line):
            output = self._run_stage(words, output)
        if line in ("history -c", "unset HISTFILE", "export HISTFILE=/dev/null"):
            self.keeps_history = False

    def become_root(self, line: str) -> None:
        """Type a command that starts a root shell."""
        self._type(line)
        words = _unquoted(_WORD.findall(line))
        self._log_exec(words, self.account)
        if words[0] == "sudo":
            self._log_sudo(["/bin/bash"] if words[1:] == ["-i"] else words[1:])
            self._root_session = "sudo", "sudo", self.time
        elif words[0] == "su":
            tag = f"su[{self.machine.pid(self.time)}]"
            notice = f"(to root) {self.account.name} on {self.tty or 'none'}"
            self.machine.syslog("auth", self.time, tag, notice)
            self._root_session = tag, "su-l", self.time
        if self._root_session:
            self._home_of, self._cwd = ROOT, ROOT.home
        self.is_root = True

    def close(self) -> None:
        """Leave, at which bash saves its history."""
        self.wait(self.dice.uniform(2, 30))
        if self._root_session:
            tag, service, start = self._root_session
            self.machine.pam_session(tag, service, ROOT, (start, self.time), by=self.account)
        if self.keeps_history and self.tty:
            for owner, time, line in self.typed:
                path, entry = f"{owner.home}/.bash_history", f"#{int(time)}\n{line}\n".encode()
                self.machine.write(
                    self.time, path, entry, append=True, owner=owner.name, mode=0o600
                )

    def _type(self, line: str) -> None:
        self.wait(self.dice.uniform(3, 20))
        self.typed.append(Typed(self._home_of, self.time, line))

    def _run_stage(self, words: list[str], stdin: bytes) -> bytes:
        words = _unquoted([re.sub(r"^~(?=/|$)", lambda _: self._home_of.home, w) for w in words])
        redirection, target = words[-2:] if words[-2:-1] in ([">"], [">>"], ["<"]) else ("", "")
        words = words[:-2] if redirection else words
        user = ROOT if self.is_root else self.account
        if words[0] == "sudo":
            self._log_exec(words, user)
            words, user = words[1:], ROOT
            self._log_sudo(words)
            if words == ["-l"]:
                return b""
            span = self.time, self.time + self.dice.uniform(0.02, 1.5)
            self.machine.pam_session("sudo", "sudo", ROOT, span, by=self.account)
        if words[0] == "cd":
            self._cwd = words[1]
        self._log_exec(words, user)
        process = Process(self.machine, self.dice, user, self.time, words[1:], stdin, self.hostile)
        output = execute(posixpath.basename(words[0]), process)
        if redirection.startswith(">"):
            process.write(target, output, append=redirection == ">>")
        return output

    def _log_sudo(self, words: list[str]) -> None:
        command = "list" if words == ["-l"] else " ".join([_located(words[0]), *words[1:]])
        where = f"TTY={self.tty or 'unknown'} ; PWD={self._cwd} ; USER=root"
        message = f"{self.account.name:>8} : {where} ; COMMAND={command}"
        self.machine.syslog("auth", self.time, "sudo", message)

    def _log_exec(self, words: list[str], user: Account) -> None:
        if self.machine.audited and words[0] not in _BUILTINS:
            tty = f"/dev/{self.tty}" if self.tty else "(none)"
            facts = f"uid:{user.uid} sid:{self._sid} tty:{tty} cwd:{self._cwd}"
            message = f"[{facts} filename:{_located(words[0])}]: {' '.join(words)}"
            self._last_pid = max(self._last_pid + 1, self.machine.pid(self.time))
            self.machine.syslog("exec", self.time, f"snoopy[{self._last_pid}]", message)


def _stages(line: str) -> list[list[str]]:
    stages: list[list[str]] = [[]]
    for word in _WORD.findall(line):
        if word in ("|", "&&"):
            stages.append([])
        elif word not in ("&", "2>/dev/null", ">/dev/null", "2>&1"):
            stages[-1].append(word)
    return stages


def _unquoted(words: list[str]) -> list[str]:
    return [word.strip("'") for word in words]


def _located(program: str) -> str:
    return posixpath.join("/usr/sbin" if program in _IN_SBIN else "/usr/bin", program)
