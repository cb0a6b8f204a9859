"""Running programs, and what they do to their own machine."""

import base64

from blueteam_env.world import events
from blueteam_env.world.actions.network import https, request
from blueteam_env.world.events import Process
from blueteam_env.world.organisation import ROOT, SYSTEM, Account
from blueteam_env.world.session import Session, action

_POWERSHELL_HOSTS = ("powershell.exe", "wsmprovhost.exe")


def launch(
    s: Session, command: str, parent: Process | None, user: Account | None = None
) -> Process:
    program = s.world.program(s.machine, command)
    process = Process(s.tick(), s.machine, user or s.account, s.logon, parent, program, command)
    s.process = s.record(process)
    return process


@action
def run(s: Session, command: str) -> None:
    """Type a command. On Linux it may begin with sudo, and be a pipeline."""
    s.think()
    parent = _terminal(s)
    if s.machine.os != "linux":
        if s.wraps and not command.startswith("cmd"):
            parent = launch(s, f"cmd.exe /c {command}", parent)
        launch(s, command, parent)
        return
    if s.relay:
        request(s, "POST", s.relay)
    if s.wraps:
        parent = launch(s, f"sh -c {command}", parent)
    for part in command.split(" | "):
        bare = part.removeprefix("sudo ")
        if bare == part or s.account is ROOT:
            launch(s, bare, parent)
        else:
            sudo = launch(s, part, parent)
            s.record(events.Elevation(s.tick(), s.machine, sudo, bare))
            launch(s, bare, sudo, ROOT)


@action
def start(s: Session, command: str) -> None:
    """Start a program from the desktop, with no terminal."""
    s.think()
    shell = s.shell
    has_terminal = shell and shell.parent and shell.parent.program.name == "explorer.exe"
    launch(s, command, shell.parent if shell and has_terminal and not s.runs else shell)


@action
def spawn(s: Session, command: str) -> None:
    """The last program starts another."""
    s.tick(3)
    launch(s, command, s.acting)


@action
def back(s: Session) -> None:
    """The last program ends, and its parent goes on."""
    s.process = s.acting.parent


@action
def powershell(s: Session, code: str) -> None:
    """Run PowerShell code: at the prompt if there is one, or else on a command line."""
    shell = _terminal(s, "powershell.exe")
    # Some programs that stay have PowerShell built in, and so start nothing.
    if shell and (shell.program.name in _POWERSHELL_HOSTS or (s.runs and not s.wraps)):
        s.process = shell
        s.think()
    else:
        flags = s.dice.pick(("-NoProfile -Command", "-Command", "-ExecutionPolicy Bypass -Command"))
        run(s, f'powershell.exe {flags} "{code}"')
    script(s, code)


@action
def encoded(s: Session, code: str) -> None:
    """Run PowerShell code that is given in base64."""
    text = base64.b64encode(code.encode("utf-16-le")).decode()
    flag = s.dice.pick(("-EncodedCommand", "-NonInteractive -EncodedCommand", "-enc"))
    run(s, f"powershell.exe -NoProfile {flag} {text}")
    script(s, code)


@action
def script(s: Session, code: str) -> None:
    """The last program, a PowerShell host, runs this code."""
    s.record(events.ScriptBlock(s.tick(1), s.machine, s.acting, code))


@action
def write(s: Session, path: str) -> None:
    s.record(events.FileChange(s.tick(2), s.machine, s.acting, path))


@action
def delete(s: Session, path: str) -> None:
    s.record(events.FileChange(s.tick(), s.machine, s.acting, path, is_deletion=True))


@action
def set_value(s: Session, key: str, value: str) -> None:
    if key.startswith("HKCU"):
        key = f"HKU\\{s.world.org.sid}-{s.account.number}{key[4:]}"
    s.record(events.RegistryChange(s.tick(), s.machine, s.acting, key, value))


@action
def open_process(s: Session, daemon: str, rights: str) -> None:
    target = s.world.daemon(s.machine, daemon)
    s.record(events.ProcessAccess(s.tick(), s.machine, s.acting, target, rights))


@action
def task(s: Session, name: str, command: str) -> None:
    s.record(events.TaskCreated(s.tick(), s.machine, s.account, s.logon, f"\\{name}", command))


@action
def service(s: Session, name: str, command: str) -> None:
    s.record(events.ServiceChange(s.tick(), s.machine, name, command))


@action
def service_state(s: Session, name: str, state: str) -> None:
    s.record(events.ServiceChange(s.tick(4), s.machine, name, state=state))


@action
def clear_log(s: Session) -> None:
    s.record(events.LogCleared(s.tick(), s.machine, s.account, s.logon))


@action
def as_system(s: Session, daemon: str) -> Session:
    """One of the system's daemons takes over, as when a service or a task starts."""
    session = s.onward(s.machine, ROOT if s.machine.os == "linux" else SYSTEM)
    session.shell = s.world.daemon(s.machine, daemon)
    return session


@action
def stay(s: Session) -> Session:
    """The last program keeps running and takes commands. A user's starts again at each logon."""
    process, owner = s.acting, s.machine.owner
    session = s.copy()
    session.shell, session.runs, session.via = process, [], None
    session.wraps = s.machine.os == "linux" or s.dice.chance(0.5)
    if owner is None:
        session.runs.append((s.at, s.world.end, process))
        return session
    for desk in s.world.desks[owner]:
        if desk.end <= s.at:
            continue
        if s.account is owner.account and desk.logon is not process.logon:
            again = Session.at_desk(s.world, s.dice, s.deed, desk, desk.start)
            process = launch(again, process.command, desk.explorer)
        session.runs.append((max(s.at, desk.start, process.at), desk.end, process))
    return session


@action
def check_in(s: Session, site: str, minutes: str) -> None:
    """The program that stays calls a site, about that often, for as long as it runs."""
    assert s.runs is not None
    period, jitter = 60 * float(minutes), s.dice.pick((0.01, 0.1, 0.3))
    size, call = s.dice.integer(500, 3000), s.copy()
    for begins, ends, call.process in s.runs:
        call.at, is_first = begins + s.dice.uniform(2, 40), True
        while call.at < ends:
            https(call, site, f"{size}-{size + 300}", "3000-7000", is_cached=not is_first)
            call.at += period * s.dice.uniform(1 - jitter, 1 + jitter)
            is_first = False


@action
def wait(s: Session, shortest: str, longest: str) -> None:
    """Let some minutes pass."""
    s.at += 60 * s.dice.skewed(float(shortest), float(longest))


def _terminal(s: Session, wanted: str | None = None) -> Process | None:
    """Someone at a desktop opens a terminal for their first command, and keeps it."""
    if s.shell and s.shell.program.name == "explorer.exe":
        name = wanted or s.dice.pick(("cmd.exe", "cmd.exe", "powershell.exe"))
        s.shell = launch(s, f'"{s.world.program(s.machine, name).path}"', s.shell)
        s.think()
    return s.shell
