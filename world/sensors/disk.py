"""A Linux server's disk: what was installed, and every change to it since."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from blueteam_env.evidence.host.made import Content, Inode
from blueteam_env.evidence.host.packages import INFO, STATUS
from blueteam_env.world import events
from blueteam_env.world.dice import Dice
from blueteam_env.world.host.events import FileWrite, Touch, Upgrade
from blueteam_env.world.host.keys import password_hash, public_key
from blueteam_env.world.host.server import Server, home
from blueteam_env.world.host.software import Package, system
from blueteam_env.world.organisation import DAY
from blueteam_env.world.sensors.log import Sensor, sees


def filled(server: Server, text: str, **more: str) -> str:
    """A text of data/system.toml, as this server has it."""
    org, deployer = server.world.org, server.deployer
    assert deployer.home
    blanks = {"host": server.machine.name, "domain": org.domain, "network": org.network}
    builder = f"{deployer.home.name} ({deployer.home.address(0)})"
    for name, value in (blanks | {"deployer": deployer.name, "builder": builder} | more).items():
        text = text.replace(f"<{name}>", value)
    return text


class Disk(Sensor):
    """Attributes:
    changes: For each file, the events that made it what it is.
    uids: By account.
    """

    def __init__(self, dice: Dice, server: Server) -> None:
        super().__init__(dice, server.world.org, server.world.setting, {})
        self._server = server
        self.files: dict[str, Inode] = {}
        self.changes: defaultdict[str, list[events.Event]] = defaultdict(list)
        self.packages = dict(server.packages)
        self.uids = {"root": 0, "www-data": 33}
        self._cause: events.Event | None = None
        self._now = server.world.start - DAY * dice.uniform(120, 400)
        self._install()

    def follow(self, happened: Iterable[events.Event]) -> Iterator[events.Event]:
        """Pass each event on once the disk has seen it, for a sensor that reads the disk."""
        methods = {kind: getattr(self, name) for kind, name in self._methods.items()}
        for event in happened:
            if method := methods.get(type(event)):
                self._cause, self._now = event, event.at
                method(event)
            yield event

    def _install(self) -> None:
        server, dice, facts = self._server, self.dice, system()
        for package in self.packages.values():
            self._now += dice.uniform(0.5, 4)
            self._unpack(package)
            for path, text in facts["conffiles"].get(package.name, {}).items():
                self._put(path, Content(text), facts["modes"].get(path, 0o644))
        self._write_status()
        machines = [m for m in self.org.machines.values() if m.os == "linux"]
        servers = "\n".join(f"{each.address(0)} {each.name}" for each in machines)
        extra = facts["audited"] if server.setting.logs_commands else {}
        for path, text in (facts["files"] | extra).items():
            self._now += dice.uniform(1, 90)
            text = filled(server, text, servers=servers, hash=password_hash(dice))
            self._put(path, Content(text), facts["modes"].get(path, 0o644))
        for account in dice.shuffled(server.accounts):
            self._now += (server.world.start - self._now) * dice.uniform(0, 0.1)
            name = account.name
            self._add_user(name, account.owner.name if account.owner else account.title)
            if account.is_admin_of(server.machine):
                self._join(name, "sudo")
            retired = [f"{public_key(dice)} {name}@old"] * dice.chance(0.3)
            keys = Content("\n".join([*retired, server.keys[name], ""]))
            self._put(f"{home(name)}/.ssh/authorized_keys", keys, 0o600, name)

    def _put(
        self,
        path: str,
        content: Content,
        mode: int = 0o644,
        owner: str = "root",
        mtime: float | None = None,
    ) -> None:
        now = int(self._now)
        blank = Inode(content, now, now, now, mode, owner, owner)
        self.files[path] = replace(
            self.files.get(path, blank), content=content, mtime=int(mtime or now), ctime=now
        )
        if self._cause:
            self.changes[path].append(self._cause)

    def _append(self, path: str, text: str) -> None:
        self._put(path, Content(self.files[path].content.text + text))

    def _unpack(self, package: Package) -> None:
        """dpkg puts new files in place of the old, with the time at which they were built."""
        built, sums = self._now - DAY * self.dice.uniform(2, 12), []
        for path, size, mode in package.files:
            content = package.content(path, size)
            self.files.pop(path, None)
            self._put(path, content, mode, mtime=built)
            sums.append(f"{content.md5()}  {path[1:]}\n")
        owned = [*system()["conffiles"].get(package.name, ()), *(p for p, _, _ in package.files)]
        self._put(f"{INFO}/{package.name}.md5sums", Content("".join(sums)), mtime=built)
        self._put(f"{INFO}/{package.name}.list", Content("".join(f"{p}\n" for p in owned)))

    def _write_status(self) -> None:
        paragraphs = []
        for name, package in self.packages.items():
            conffiles = system()["conffiles"].get(name, {})
            lines = [
                f"Package: {name}\nStatus: install ok installed\nMaintainer: Debian",
                f"Architecture: amd64\nVersion: {package.version}",
                *["Conffiles:"] * bool(conffiles),
                *(f" {path} {Content(text).md5()}" for path, text in conffiles.items()),
                f"Description: {name}\n\n",
            ]
            paragraphs.append("\n".join(lines))
        self._put(STATUS, Content("".join(paragraphs)))

    def _add_user(self, name: str, about: str = "") -> None:
        uid = self.uids[name] = 998 + len(self.uids)
        secret = password_hash(self.dice) if about else "!"
        self._append("/etc/passwd", f"{name}:x:{uid}:{uid}:{about}:{home(name)}:/bin/bash\n")
        self._append("/etc/shadow", f"{name}:{secret}:{int(self._now // DAY)}:0:99999:7:::\n")
        self._append("/etc/group", f"{name}:x:{uid}:\n")
        for path, text in system()["conffiles"]["bash"].items():
            self._put(path.replace("/etc/skel", home(name)), Content(text), owner=name)

    def _join(self, name: str, group: str) -> None:
        lines = self.files["/etc/group"].content.text.splitlines()
        joined = [
            f"{line}{',' * (line[-1] != ':')}{name}" if line.startswith(f"{group}:") else line
            for line in lines
        ]
        self._put("/etc/group", Content("\n".join([*joined, ""])))

    @sees(FileWrite)
    def _write(self, e: FileWrite) -> None:
        if e.appends and e.path in self.files:
            self._append(e.path, e.content.text)
        else:
            self._put(e.path, e.content, e.mode, e.owner, e.mtime)

    @sees(Touch)
    def _touch(self, e: Touch) -> None:
        self._put(e.path, self.files[e.path].content, mtime=e.mtime)

    @sees(events.FileChange)
    def _remove(self, e: events.FileChange) -> None:
        """A path that ends in a slash is a folder."""
        if e.is_deletion:
            inside = [p for p in self.files if p.startswith(e.path)] if e.path[-1] == "/" else []
            for path in (e.path, *inside):
                self.files.pop(path, None)
                self.changes.pop(path, None)

    @sees(events.AccountChange)
    def _account(self, e: events.AccountChange) -> None:
        if e.group:
            self._join(e.subject, e.group)
        else:
            self._add_user(e.subject)

    @sees(Upgrade)
    def _upgrade(self, e: Upgrade) -> None:
        self.packages[e.package] = self.packages[e.package].upgraded()
        self._unpack(self.packages[e.package])
        self._write_status()
