"""What sshd, PAM, logind and auditd record of logins and of failed attempts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host.machine import Account, Caller, Machine, Visit
from blueteam_env.scenarios.host.shell import Shell
from blueteam_env.scenarios.internet import Device


@dataclass(frozen=True)
class Login:
    """Someone getting in over SSH."""

    account: Account
    client: Device
    time: float
    by_key: bool
    hostile: bool = False
    typos: int = 0
    port: int | None = None  # the client's; drawn if not given
    longest: float = 8 * 3600  # how long their terminal must be free for


@contextmanager
def session(machine: Machine, dice: Dice, login: Login) -> Iterator[Shell]:
    """Log in, hand over the shell, and log out when the block ends."""
    account, start = login.account, login.time
    link = _Connection(machine, dice, login.client, start - 4 * login.typos - 1, login.port)
    link.fail(account.name, login.typos)
    method, key = ("publickey", f": {account.fingerprint}") if login.by_key else ("password", "")
    link.log(start, f"Accepted {method} for {account.name} from {link.peer} ssh2{key}")

    tty = _free_tty(machine, start, start + login.longest)
    shell = Shell(machine, dice, account, start, tty, login.hostile)
    yield shell
    shell.close()

    end, number = shell.time, machine.session_number(start)
    link.caller.visit = Visit(account, tty, start, end, login.hostile)
    link.caller.commands = [(each.time, each.line) for each in shell.typed]
    machine.visits.append(link.caller.visit)
    link.log(end, f"Received disconnect from {link.peer}:11: disconnected by user")
    link.log(end, f"Disconnected from user {account.name} {link.peer}")
    machine.pam_session(link.tag, "sshd", account, (start + 0.004, end + 0.002))
    logind = f"systemd-logind[{400 + machine.first_pid % 500}]"
    machine.syslog("auth", start + 0.02, logind, f"New session {number} of user {account.name}.")
    machine.syslog("auth", end + 0.01, logind, f"Removed session {number}.")
    scope = f"session-{number}.scope"
    machine.syslog("system", start + 0.03, "systemd[1]", f"Started {scope}.")
    machine.syslog("system", end + 0.01, "systemd[1]", f"{scope}: Deactivated successfully.")
    if machine.audited:
        ip, uid = login.client.ip, account.uid
        for kind, time in (("USER_LOGIN", start), ("USER_LOGOUT", end)):
            record = (
                f"type={kind} msg=audit({time:.3f}:{machine.pid(time) % 100_000}): pid={link.pid} "
                f'uid=0 auid={uid} ses={number} msg=\'op=login id={uid} exe="/usr/sbin/sshd" '
                f"hostname={ip} addr={ip} terminal=/dev/{tty} res=success'"
                f'\x1dUID="root" AUID="{account.name}" ID="{account.name}"'
            )
            machine.logs.add(machine.platform["logs"]["audit"], time, record)


def pause(dice: Dice) -> int:
    """How long an open terminal is left idle. The least keeps phases apart for the grader."""
    return int(dice.skewed(240, 4500))


def guess(machine: Machine, dice: Dice, client: Device, name: str, time: float, tries: int) -> None:
    """One connection that tries wrong passwords for a name, and gives up."""
    link = _Connection(machine, dice, client, time)
    link.fail(name, tries)
    who = "authenticating user" if _exists(machine, name) else "invalid user"
    link.log(link.time + 0.4, f"Connection closed by {who} {name} {link.peer} [preauth]")


class _Connection:
    def __init__(
        self, machine: Machine, dice: Dice, client: Device, time: float, port: int | None = None
    ) -> None:
        self.machine, self.dice, self.ip, self.time = machine, dice, client.ip, time
        self.pid = machine.pid(time)
        self.tag = f"{machine.style.sshd}[{self.pid}]"
        self.caller = Caller(client, port or dice.integer(*client.ports), time)
        self.peer = f"{client.ip} port {self.caller.port}"
        machine.callers.append(self.caller)

    def log(self, time: float, message: str) -> None:
        self.machine.syslog("auth", time, self.tag, message)

    def fail(self, name: str, tries: int) -> None:
        if not tries:
            return
        exists = _exists(self.machine, name)
        if not exists:
            self.log(self.time, f"Invalid user {name} from {self.peer}")
            self.log(self.time, "pam_unix(sshd:auth): check pass; user unknown")
        self.log(
            self.time,
            "pam_unix(sshd:auth): authentication failure; logname= uid=0 euid=0 tty=ssh ruser= "
            f"rhost={self.ip} " + f" user={name}" * exists,
        )
        who = name if exists else f"invalid user {name}"
        for _ in range(tries):
            self.time += self.dice.uniform(1.8, 3.6)
            self.caller.refused_at.append(self.time)
            self.log(self.time, f"Failed password for {who} from {self.peer} ssh2")


def _exists(machine: Machine, name: str) -> bool:
    return name == "root" or any(account.name == name for account in machine.accounts)


def _free_tty(machine: Machine, start: float, end: float) -> str:
    busy = {visit.tty for visit in machine.visits if visit.overlaps(start, end)}
    return next(tty for number in count() if (tty := f"pts/{number}") not in busy)
