"""What the programs in the playbooks do to files and logs. Any other program only reads."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from blueteam_env.evidence.host.tree import File, Tree
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host import binaries
from blueteam_env.scenarios.host.machine import Account, Edit, Files, Machine

_ARCHIVED_FILES = 8


@dataclass(frozen=True)
class Process:
    """One run of a program. Paths among its arguments are absolute."""

    machine: Machine
    dice: Dice
    user: Account
    time: float
    arguments: list[str]
    stdin: bytes
    hostile: bool

    def option(self, flag: str) -> str:
        return self.arguments[self.arguments.index(flag) + 1]

    def edit(self, path: str, edit: Edit) -> None:
        self._claim(path)
        self.machine.edit(self.time, path, edit)

    def amend(self, path: str, **changes: Any) -> None:
        self.edit(path, lambda files: replace(files[path], **changes) if path in files else None)

    def write(
        self,
        path: str,
        content: bytes | Callable[[Files], bytes],
        *,
        append: bool = False,
        mode: int = 0o644,
    ) -> None:
        self._claim(path)
        owner = self.user.name
        self.machine.write(self.time, path, content, append=append, owner=owner, mode=mode)

    def link(self, path: str, target: str) -> None:
        name, time = self.user.name, int(self.time)
        self.edit(path, lambda _: File(target.encode(), time, time, 0o777, name, name, True))

    def log(self, log: str, program: str, message: str) -> None:
        self.machine.syslog(log, self.time, f"{program}[{self.machine.pid(self.time)}]", message)

    def _claim(self, path: str) -> None:
        if self.hostile:
            self.machine.tampered.add(path)


def execute(name: str, process: Process) -> bytes:
    """Run a program, and return what it prints, as far as a pipe or a redirection needs that."""
    program = _PROGRAMS.get(name)
    return (program and program(process)) or b""


def _echo(process: Process) -> bytes:
    return " ".join(process.arguments).encode() + b"\n"


def _printf(process: Process) -> bytes:
    return process.arguments[0].replace("\\n", "\n").encode()


def _pg_dump(process: Process) -> bytes:
    return b"PGDMP\x01\x0e\0" + process.dice.noise(process.dice.integer(900, 2400))


def _tee(process: Process) -> None:
    process.write(process.arguments[-1], process.stdin, append="-a" in process.arguments)


def _download(process: Process) -> None:
    for flag in ("-o", "-O"):
        if flag in process.arguments:
            url = next(each for each in process.arguments if "://" in each)
            process.write(process.option(flag), process.machine.web[url])


def _gcc(process: Process) -> None:
    process.write(process.option("-o"), binaries.program(process.dice), mode=0o755)


def _chmod(process: Process) -> None:
    mode, path = process.arguments
    process.amend(path, mode=0o755 if mode == "+x" else int(mode, 8))


def _cp(process: Process) -> None:
    *_, source, target = process.arguments
    process.write(target, lambda files: files[source].data)


def _mv(process: Process) -> None:
    source, target = process.arguments
    process.edit(target, lambda files: files[source])
    process.edit(source, lambda _: None)


def _install(process: Process) -> None:
    _cp(process)
    process.amend(process.arguments[-1], mode=int(process.option("-m"), 8))


def _rm(process: Process) -> None:
    for path in process.arguments:
        if path.startswith("/"):
            process.edit(path, lambda _: None)


def _ln(process: Process) -> None:
    *_, target, path = process.arguments
    process.link(path, target)


def _touch(process: Process) -> None:
    path, machine = process.arguments[-1], process.machine
    if "-r" in process.arguments:
        process.amend(path, mtime=machine.files[process.option("-r")].mtime)
    else:
        process.amend(path, mtime=int(machine.clock.read(process.option("-d"))))


def _sed(process: Process) -> None:
    """Edits in place, by `s/old/new/` or, in a log, `/text/d`."""
    _, script, path = process.arguments
    verb, old, new, *_ = script.split("/")
    if verb == "s":
        process.write(path, lambda files: files[path].data.replace(old.encode(), new.encode()))
    else:
        process.machine.logs.erase(path, old, process.time)


def _tar(process: Process) -> None:
    _, archive, *sources = process.arguments

    def packed(files: Files) -> bytes:
        tree = Tree(files)
        paths = [path for source in sources for path in tree.under(source)]
        smallest = sorted(paths, key=lambda path: len(files[path].data))[:_ARCHIVED_FILES]
        return binaries.tarball({path: files[path] for path in sorted(smallest)})

    process.write(archive, packed)


def _crontab(process: Process) -> None:
    name = process.user.name
    if process.arguments == ["-"]:
        process.write(f"{process.machine.platform['crontabs']}/{name}", process.stdin, mode=0o600)
        process.log("cron", "crontab", f"({name}) REPLACE ({name})")


def _systemctl(process: Process) -> None:
    verb, unit, machine = process.arguments[0], process.arguments[-1], process.machine
    if verb == "enable":
        target = "timers" if unit.endswith(".timer") else "multi-user"
        units = "/etc/systemd/system"
        process.link(f"{units}/{target}.target.wants/{unit}", posixpath.join(units, unit))
    messages = {
        "daemon-reload": ["Reloading."],
        "enable": [f"Started {unit}."],
        "restart": [f"Stopped {unit}.service.", f"Started {unit}.service."],
        "reload": [f"Reloaded {unit}.service."],
    }
    for message in messages.get(verb, ()):
        machine.syslog("system", process.time, "systemd[1]", message)


def _useradd(process: Process) -> None:
    name, uid, day = process.arguments[-1], process.option("-u"), int(process.time // 86400)
    home, shell = f"/home/{name}", process.option("-s")
    entries = {
        "/etc/passwd": f"{name}:x:{uid}:{uid}::{home}:{shell}\n",
        "/etc/shadow": f"{name}:{binaries.password_hash(process.dice)}:{day}:0:99999:7:::\n",
        "/etc/group": f"{name}:x:{uid}:\n",
    }
    for path, entry in entries.items():
        process.write(path, entry.encode(), append=True)
    facts = f"name={name}, UID={uid}, GID={uid}, home={home}, shell={shell}"
    process.log("auth", "useradd", f"new group: name={name}, GID={uid}")
    process.log("auth", "useradd", f"new user: {facts}")


def _logger(process: Process) -> None:
    process.log("auth", process.option("-t"), process.arguments[-1])


_PROGRAMS: dict[str, Callable[[Process], bytes | None]] = {
    "chmod": _chmod,
    "cp": _cp,
    "crontab": _crontab,
    "curl": _download,
    "echo": _echo,
    "gcc": _gcc,
    "install": _install,
    "ln": _ln,
    "logger": _logger,
    "mv": _mv,
    "pg_dump": _pg_dump,
    "printf": _printf,
    "rm": _rm,
    "sed": _sed,
    "shred": _rm,
    "systemctl": _systemctl,
    "tar": _tar,
    "tee": _tee,
    "touch": _touch,
    "useradd": _useradd,
    "wget": _download,
}
