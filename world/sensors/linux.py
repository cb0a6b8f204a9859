"""A Linux server's auth.log and audit log."""

import base64
import hashlib

from blueteam_env.world import events
from blueteam_env.world.organisation import Account, Machine
from blueteam_env.world.sensors.log import Sensor, sees

_NO_SESSION = 4294967295


def _home(account: Account) -> str:
    return {"root": "/root", "www-data": "/var/www/html"}.get(account.name, f"/home/{account.name}")


class Linux(Sensor):
    def covers(self, machine: Machine) -> bool:
        return machine.os == "linux"

    def _say(self, e: events.Event, program: str, pid: int, message: str) -> None:
        self.write("linux_auth", e, program=program, pid=pid, message=message)

    def _session(self, e: events.Event, logon: events.Logon, change: str) -> None:
        program, service = ("sshd", "sshd") if logon.kind == "ssh" else ("CRON", "cron")
        message = f"pam_unix({service}:session): session {change} for user {logon.account.name}"
        self._say(e, program, _daemon_pid(logon), message)

    @sees(events.Logon)
    def _logon(self, e: events.Logon) -> None:
        name = e.account.name
        if link := e.connection:
            client, pid = f"from {link.source} port {link.source_port} ssh2", _daemon_pid(e)
            if e.failure == "rights":
                refusal = "not allowed because none of user's groups are listed in AllowGroups"
                self._say(e, "sshd", pid, f"User {name} from {link.source} {refusal}")
            elif e.failure:
                self._say(e, "sshd", pid, f"Failed password for {name} {client}")
            else:
                digest = hashlib.sha256(f"{self.org.sid} {name}".encode()).digest()
                key = f": ED25519 SHA256:{base64.b64encode(digest).decode()[:43]}"
                self._say(
                    e,
                    "sshd",
                    pid,
                    f"Accepted {e.proof} for {name} {client}{key * (e.proof == 'publickey')}",
                )
        if not e.failure:
            self._session(e, e, "opened")

    @sees(events.Logoff)
    def _logoff(self, e: events.Logoff) -> None:
        self._session(e, e.logon, "closed")

    @sees(events.Elevation)
    def _sudo(self, e: events.Elevation) -> None:
        account = e.process.account
        line = (
            f"{account.name} : TTY=pts/0 ; PWD={_home(account)} ; USER=root ; COMMAND={e.command}"
        )
        self._say(e, "sudo", e.process.pid, line)

    @sees(events.AccountChange)
    def _account(self, e: events.AccountChange) -> None:
        pid = self.dice.integer(2000, 60000)
        if e.group:
            self._say(e, "usermod", pid, f"add '{e.subject}' to group '{e.group}'")
        else:
            self._say(
                e,
                "useradd",
                pid,
                f"new user: name={e.subject}, home=/home/{e.subject}, shell=/bin/bash",
            )

    def _audit(
        self, e: events.Event, process: events.Process, syscall: str, key: str, name: str | None
    ) -> None:
        logon, parent = process.logon, process.parent
        self.write(
            "auditd",
            e,
            auid=logon.account.name if logon else "unset",
            uid=process.account.name,
            ses=logon.number if logon else _NO_SESSION,
            proctitle=process.command,
            pid=process.pid,
            ppid=parent.pid if parent else 1,
            syscall=syscall,
            exe=process.program.path,
            comm=process.program.name[:15],
            cwd=_home(logon.account if logon else process.account),
            key=key,
            name=name,
        )

    @sees(events.Process)
    def _exec(self, e: events.Process) -> None:
        self._audit(e, e, "execve", "exec", None)

    @sees(events.FileChange)
    def _file(self, e: events.FileChange) -> None:
        self._audit(e, e.process, "unlink" if e.is_deletion else "openat", "files", e.path)


def _daemon_pid(logon: events.Logon) -> int:
    return 1200 + int(logon.at) // 3 % 400_000
