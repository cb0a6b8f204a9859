"""Logging on: at a desk, to another machine, or to the VPN."""

from typing import Any

from blueteam_env.world import events
from blueteam_env.world.actions.network import reach
from blueteam_env.world.actions.programs import launch, run, service
from blueteam_env.world.events import Authentication, Logon
from blueteam_env.world.organisation import HOUR, SYSTEM, WEB_USER, Account, Machine
from blueteam_env.world.session import RefusedError, Session, action

_EXPOSING = ("console", "desktop", "batch", "service")


def check(s: Session, account: Account, kind: str, **details: Any) -> None:
    """The domain controller nearest to this machine checks an account."""
    controllers = s.world.org.roles["dc"]
    controller = controllers[ord(s.machine.name[-1]) % len(controllers)]
    s.record(
        Authentication(s.tick(0.05), controller, account, kind, s.machine, s.address, **details)
    )


def log_on(
    s: Session, target: Machine, account: Account, kind: str, port: int, *, is_wrong: bool = False
) -> Session:
    """Reach a machine and prove who one is.

    Raises:
        RefusedError: The password is wrong, or the account may not log on there.
    """
    proof = _prove(s, target, account, is_wrong=is_wrong)
    connection = reach(s, target, port)
    may = account.may_use(target) or port == 445  # anyone in the domain may open a share
    failure = "password" if is_wrong else None if may else "rights"
    logon = s.record(Logon(s.tick(), target, account, kind, proof, connection, failure))
    if failure:
        raise RefusedError
    session = s.onward(target, account)
    settle(session, logon)
    s.world.visits.append(session)
    return session


def settle(s: Session, logon: Logon) -> None:
    s.logon = logon
    if logon.kind in _EXPOSING:
        s.world.exposed[logon.machine].append(logon)


def _prove(s: Session, target: Machine, account: Account, *, is_wrong: bool) -> str:
    if target.os == "linux":
        return (
            "password"
            if is_wrong or (account.kind != "service" and account.number % 4 == 0)
            else "publickey"
        )
    if s.machine.role == "outside" or s.machine.os == "linux":
        check(s, account, "ntlm", has_failed=is_wrong)
        return "NTLM"
    if account is not s.account:
        s.record(events.ExplicitCredentials(s.tick(), s.machine, s.acting, account, target))
        check(s, account, "tgt", has_failed=is_wrong)
    if not is_wrong:
        check(s, account, "service", service=f"{target.name}$")
    return "Kerberos"


def _named(s: Session, target: str, login: str) -> tuple[Machine, Account]:
    return s.world.org.machines[target], s.world.org.accounts[login]


def open_desktop(s: Session) -> None:
    s.shell = launch(
        s,
        "C:\\Windows\\explorer.exe",
        launch(s, "userinit.exe", s.world.daemon(s.machine, "winlogon")),
    )


@action
def remote_desktop(s: Session, target: str, login: str) -> Session:
    if s.machine.os == "windows" and not s.runs:
        launch(s, f"mstsc.exe /v:{target}", s.shell)
    s.think()
    session = log_on(s, *_named(s, target, login), "desktop", 3389)
    open_desktop(session)
    return session


@action
def winrm(s: Session, target: str, login: str) -> Session:
    session = log_on(s, *_named(s, target, login), "network", 5985)
    parent = s.world.daemon(session.machine, "dcom")
    session.shell = launch(session, "wsmprovhost.exe -Embedding", parent)
    return session


@action
def wmi(s: Session, target: str, login: str) -> Session:
    session = log_on(s, *_named(s, target, login), "network", 135)
    session.shell, session.wraps = s.world.daemon(session.machine, "wmi"), True
    return session


@action
def remote_service(s: Session, target: str, login: str, name: str) -> Session:
    """Copy a program to the admin share and start it as a service, as PsExec does."""
    machine, account = _named(s, target, login)
    session = log_on(s, machine, account, "network", 445)
    if not account.is_admin_of(machine):
        s.record(
            events.ShareAccess(session.tick(), machine, account, session.logon, "IPC$", "svcctl")
        )
        raise RefusedError
    copy = events.ShareAccess(
        session.tick(), machine, account, session.logon, "ADMIN$", f"{name}.exe", True
    )
    session.record(copy)
    service(session, name, f"%SystemRoot%\\{name}.exe")
    logon, session.logon = session.logon, None
    parent = s.world.daemon(machine, "services")
    agent = launch(session, f"C:\\Windows\\{name}.exe", parent, SYSTEM)
    session.logon = logon
    session.shell = launch(session, "cmd.exe", agent)
    return session


@action
def ssh(s: Session, target: str, login: str) -> Session:
    s.think()
    if s.shell:
        run(s, f"ssh {login}@{target}")
    session = log_on(s, *_named(s, target, login), "ssh", 22)
    session.shell = launch(session, "bash", s.world.daemon(session.machine, "sshd"))
    return session


@action
def mistype(s: Session, target: str, login: str) -> None:
    """Give a machine the wrong password."""
    machine, account = _named(s, target, login)
    kind, port = ("ssh", 22) if machine.os == "linux" else ("network", 445)
    s.tick(9)
    try:
        log_on(s, machine, account, kind, port, is_wrong=True)
    except RefusedError:
        return


@action
def share(s: Session, target: str, name: str, login: str | None = None) -> Session:
    """Open a share. `read` and `save` then work on it."""
    machine, account = (
        _named(s, target, login) if login else (s.world.org.machines[target], s.account)
    )
    if account.kind == "builtin" or machine is s.machine:
        visit = s.onward(machine, account)
    else:
        visit = log_on(s, machine, account, "network", 445)
    visit.share, visit.pause = name, min(s.pause, 4)
    s.record(events.ShareAccess(visit.tick(), machine, account, visit.logon, name, None))
    return visit


@action
def read(s: Session, path: str, *, is_write: bool = False) -> None:
    assert s.share
    s.record(events.ShareAccess(s.think(), s.machine, s.account, s.logon, s.share, path, is_write))
    if s.logon and s.logon.connection:
        amount = int(s.dice.skewed(2e4, 8e6))
        s.logon.connection.sent += amount * is_write
        s.logon.connection.received += amount * (not is_write)


@action
def save(s: Session, path: str) -> None:
    read(s, path, is_write=True)


@action
def leave(s: Session) -> Session:
    """Go back to the session from which this one was opened."""
    assert s.via
    s.via.at = s.at
    return s.via


@action
def vpn(s: Session, login: str) -> Session:
    account, address = s.world.org.accounts[login], s.world.lend_address(s.dice, s.at)
    session = s.onward(s.machine, account)
    session.tunnel = s.record(
        events.Tunnel(session.think(), s.machine, account, s.uplink, "up", address)
    )
    session.at += s.dice.skewed(40, 200)
    s.world.visits.append(session)
    return session


@action
def vpn_refused(s: Session, login: str) -> None:
    s.record(events.Tunnel(s.think(), s.machine, s.world.org.accounts[login], s.uplink, "failed"))


@action
def at_desk(s: Session, login: str) -> Session:
    """The account's holder does what follows, once at their workstation."""
    person = s.world.org.accounts[login].owner
    desk = s.world.desk_from(person, s.at, 0.2 * HOUR) if person else None
    if desk is None:
        raise RefusedError
    session = Session.at_desk(s.world, s.dice, s.deed, desk, s.at)
    session.device, session.pause = s.device, s.pause
    return session


@action
def outside(s: Session) -> Session:
    """Go on from the actor's own device."""
    assert s.device
    session = Session.outside(s.world, s.dice, s.deed, s.at, s.account, s.device)
    session.pause = s.pause
    return session


@action
def through_page(s: Session, target: str, uri: str) -> Session:
    """A page of the public site runs commands on its server."""
    session = s.onward(s.world.org.machines[target], WEB_USER)
    session.shell = s.world.daemon(session.machine, "php")
    session.wraps, session.relay = True, uri
    return session
