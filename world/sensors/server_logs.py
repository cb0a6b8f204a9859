"""A Linux server's /var/log: auth.log, syslog, wtmp, and the logs of nginx, PostgreSQL and dpkg."""

from datetime import datetime, timedelta, timezone

from blueteam_env.evidence.host import wtmp
from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.logbook import Logbook, SyslogStyle
from blueteam_env.evidence.host.made import Content, Inode
from blueteam_env.world import events
from blueteam_env.world.dice import Dice
from blueteam_env.world.host.events import KeyAccepted, RootShell, Statement, Upgrade
from blueteam_env.world.host.keys import fingerprint
from blueteam_env.world.host.server import Server, home
from blueteam_env.world.organisation import Account
from blueteam_env.world.sensors.disk import Disk
from blueteam_env.world.sensors.log import Sensor, sees
from blueteam_env.world.state import World

_AUTH, _SYSLOG, _WTMP = "/var/log/auth.log", "/var/log/syslog", "/var/log/wtmp"
_SUNDAY = 6


def clock_of(world: World) -> Clock:
    """The office's, at the end of the logs."""
    return Clock(datetime.fromtimestamp(world.end, timezone(timedelta(hours=world.org.utc_offset))))


class ServerLogs(Sensor):
    """It watches the server's events through `Disk.follow`, since sshd looks keys up on disk."""

    def __init__(self, dice: Dice, server: Server, disk: Disk) -> None:
        world = server.world
        super().__init__(dice, world.org, world.setting, {})
        self._server, self._disk, self._clock = server, disk, clock_of(world)
        days = range(1, world.setting.days)
        sundays = [world.moment(day, 0) for day in days if world.date(day).weekday() == _SUNDAY]
        self._book = Logbook(self._clock, sundays)
        zone = self._clock.now.tzinfo
        assert zone
        self._style = SyslogStyle(zone, self._clock.now.isoformat()[-6:], 6)
        self._last_pid, self._versions = dice.integer(20_000, 900_000), dict(server.packages)
        self._pids: dict[events.Event, int] = {}
        self._terminals: dict[events.Logon, str] = {}
        self._root_shells: dict[events.Logon, tuple[str, int]] = {}
        self._sessions: list[tuple[float, str]] = []
        self._last_logoff = world.start

    def files(self) -> dict[str, Inode]:
        found = {}
        for path, file in self._book.files({}):
            text = file.text.decode()
            content = Content(text, "gzip" if path.endswith(".gz") else "text")
            born = file.ctime if content.kind == "gzip" else self._born(file.mtime)
            found[path] = Inode(content, file.mtime, file.ctime, born, file.mode, group=file.group)
        text = "".join(f"{line}\n" for _, line in sorted(self._sessions))
        last, born = int(self._last_logoff), int(self._server.world.start)
        return found | {_WTMP: Inode(Content(text, "wtmp"), last, last, born, 0o664, group="utmp")}

    def _born(self, last_written: float) -> int:
        earlier = [each for each in self._book.rotations if each <= last_written]
        return int(max(earlier, default=self._server.world.start))

    def _pid(self, e: events.Event) -> int:
        if e not in self._pids:
            self._last_pid = self._pids[e] = self._last_pid + self.dice.integer(1, 60)
        return self._pids[e]

    def _say(self, log: str, at: float, program: str, message: str) -> None:
        host = self._server.machine.name
        self._book.add(log, at, f"{self._style.stamp(at)} {host} {program}: {message}")

    def _named(self, account: Account) -> str:
        return f"{account.name}(uid={self._disk.uids[account.name]})"

    @sees(events.Logon)
    def _logon(self, e: events.Logon) -> None:
        name, link = e.account.name, e.connection
        if link is None:
            opened = f"session opened for user {self._named(e.account)} by (uid=0)"
            self._say(_AUTH, e.at, f"CRON[{self._pid(e)}]", f"pam_unix(cron:session): {opened}")
        elif e.failure:
            user = "invalid user " * (name not in (*self._disk.uids, "postgres")) + name
            failed = f"Failed password for {user} from {link.source} port {link.source_port} ssh2"
            self._say(_AUTH, e.at, f"sshd[{self._pid(e)}]", failed)
        elif e.proof == "password":
            self._accept(e, "")

    @sees(KeyAccepted)
    def _key(self, e: KeyAccepted) -> None:
        folder, files = f"{home(e.logon.account.name)}/.ssh", self._disk.files
        place = next(
            f"{path}:{number}"
            for path in (f"{folder}/authorized_keys", f"{folder}/authorized_keys2")
            if path in files
            for number, line in enumerate(files[path].content.text.splitlines(), 1)
            if line == e.key
        )
        found = f"Accepted key {fingerprint(e.key)} found at {place}"
        self._say(_AUTH, e.at - 0.004, f"sshd[{self._pid(e.logon)}]", found)
        self._accept(e.logon, f": {fingerprint(e.key)}")

    def _accept(self, e: events.Logon, key: str) -> None:
        link, sshd, used = e.connection, f"sshd[{self._pid(e)}]", self._terminals.values()
        assert link
        self._terminals[e] = next(t for n in range(len(used) + 1) if (t := f"pts/{n}") not in used)
        client = f"{e.account.name} from {link.source} port {link.source_port}"
        self._say(_AUTH, e.at, sshd, f"Accepted {e.proof} for {client} ssh2{key}")
        opened = f"session opened for user {self._named(e.account)} by (uid=0)"
        self._say(_AUTH, e.at + 0.003, sshd, f"pam_unix(sshd:session): {opened}")

    @sees(events.Logoff)
    def _logoff(self, e: events.Logoff) -> None:
        logon, pid = e.logon, self._pid(e.logon)
        name, link = logon.account.name, logon.connection
        if shell := self._root_shells.pop(logon, None):
            closed = f"pam_unix({shell[0]}:session): session closed for user root"
            program = f"su[{shell[1]}]" if shell[0] == "su-l" else "sudo"
            self._say(_AUTH, e.at - 1, program, closed)
        program, service = ("sshd", "sshd") if link else ("CRON", "cron")
        closed = f"pam_unix({service}:session): session closed for user {name}"
        self._say(_AUTH, e.at, f"{program}[{pid}]", closed)
        if link:
            span = self._clock.at(logon.at), self._clock.at(e.at)
            line = wtmp.line(name, self._terminals.pop(logon), link.source, span, pid)
            self._sessions.append((logon.at, line))
            self._last_logoff = e.at

    @sees(events.Elevation)
    def _sudo(self, e: events.Elevation) -> None:
        account, terminal = e.process.account, self._terminal(e.process.logon)
        asked = f"{f'TTY={terminal} ; ' * bool(terminal)}PWD={home(account.name)} ; USER=root"
        self._say(_AUTH, e.at, "sudo", f"{account.name} : {asked} ; COMMAND={e.command}")

    @sees(RootShell)
    def _root_shell(self, e: RootShell) -> None:
        service, program = ("su-l", f"su[{self._pid(e)}]") if e.command == "su" else ("sudo",) * 2
        if e.command == "su":
            who = f"(to root) {e.account.name} on {self._terminal(e.logon)}"
            self._say(_AUTH, e.at - 0.002, program, who)
        opened = f"session opened for user root(uid=0) by {self._named(e.account)}"
        self._say(_AUTH, e.at, program, f"pam_unix({service}:session): {opened}")
        if e.logon:
            self._root_shells[e.logon] = service, self._pid(e)

    def _terminal(self, logon: events.Logon | None) -> str:
        return self._terminals.get(logon, "") if logon else ""

    @sees(events.AccountChange)
    def _account(self, e: events.AccountChange) -> None:
        name, pid = e.subject, self._pid(e)
        if e.group:
            self._say(_AUTH, e.at, f"usermod[{pid}]", f"add '{name}' to group '{e.group}'")
        else:
            uid = self._disk.uids[name]
            facts = f"name={name}, UID={uid}, GID={uid}, home={home(name)}, shell=/bin/bash"
            self._say(_AUTH, e.at, f"useradd[{pid}]", f"new user: {facts}")

    @sees(events.Process)
    def _process(self, e: events.Process) -> None:
        logon = e.logon
        if logon and logon.kind == "batch":
            if e.parent is self._server.world.daemon(e.machine, "cron"):
                job = f"({logon.account.name}) CMD ({e.command})"
                self._say(_SYSLOG, e.at, f"CRON[{self._pid(e)}]", job)
        elif self._server.setting.logs_commands and not e.command.startswith("sh -c "):
            who = f"login:{logon.account.name if logon else '(unknown)'} username:{e.account.name}"
            facts = f"[{who} tty:{self._terminal(logon) or '(none)'}]: {e.command}"
            self._say("/var/log/snoopy.log", e.at, f"snoopy[{self._pid(e)}]", facts)

    @sees(events.ServiceChange)
    def _service(self, e: events.ServiceChange) -> None:
        verbs = {"restarted": ("Stopped", "Started")}.get(e.state, (e.state.title(),))
        for place, verb in enumerate(verbs):
            self._say(_SYSLOG, e.at + 0.2 * place, "systemd[1]", f"{verb} {e.name}.service.")

    @sees(events.Request)
    def _request(self, e: events.Request) -> None:
        time = self._clock.at(e.at).isoformat(timespec="seconds")
        asked = f'"{e.method} {e.uri} HTTP/1.1" {e.status} {e.received} "-" "{e.user_agent}"'
        self._book.add("/var/log/nginx/access.log", e.at, f"{e.uplink.ip} - - [{time}] {asked}")

    @sees(Statement)
    def _statement(self, e: Statement) -> None:
        time = self._clock.at(e.at).isoformat(" ", "milliseconds")
        who = f"[{self._pid(e.client) + 1}] {e.account.name}@portal {e.application}"
        line = f"{time[:23]} {time[23:26]} {who} LOG:  statement: {e.text}"
        self._book.add("/var/log/postgresql/postgresql-15-main.log", e.at, line)

    @sees(Upgrade)
    def _upgrade(self, e: Upgrade) -> None:
        old, new = self._versions[e.package].version, self._disk.packages[e.package]
        self._versions[e.package] = new
        name = f"{e.package}:amd64"
        lines = (f"upgrade {name} {old} {new.version}", f"status installed {name} {new.version}")
        for at, line in zip((e.at, e.at + 2), lines, strict=True):
            time = self._clock.show(at).replace("T", " ")
            self._book.add("/var/log/dpkg.log", at, f"{time} {line}")
