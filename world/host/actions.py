"""Actions that leave contents on a server's disk. In their text, `\\n` is a line break."""

from typing import Any

from blueteam_env.evidence.host.made import Content
from blueteam_env.world.actions.programs import launch, run
from blueteam_env.world.events import Request
from blueteam_env.world.host.events import FileWrite, RootShell, Statement, Touch
from blueteam_env.world.life import as_job
from blueteam_env.world.organisation import DAY, ROOT
from blueteam_env.world.session import Session, action


def store(s: Session, path: str, content: Content, mode: str = "644", **details: Any) -> None:
    """What is put in somebody's home is made theirs."""
    owner = path.split("/")[2] if path.startswith("/home/") else s.account.name
    details |= {"content": content, "owner": owner, "mode": int(mode, 8)}
    s.record(FileWrite(s.tick(), s.machine, s.acting, path, **details))


def _lines(text: str) -> str:
    return text.replace("\\n", "\n") + "\n"


@action
def put(s: Session, path: str, text: str, mode: str = "644") -> None:
    store(s, path, Content(_lines(text)), mode)


@action
def append(s: Session, path: str, text: str, mode: str = "644") -> None:
    store(s, path, Content(_lines(text)), mode, appends=True)


@action
def symlink(s: Session, path: str, target: str) -> None:
    store(s, path, Content(target, "link"), "777")


@action
def put_program(s: Session, path: str, size: str, strings: str, mode: str = "755") -> None:
    store(s, path, Content(_lines(strings), "program", int(size), s.dice.noise(8).hex()), mode)


@action
def put_archive(s: Session, path: str, size: str, strings: str) -> None:
    s.tick(20)
    store(s, path, Content(_lines(strings), "data", int(size), s.dice.noise(8).hex()))


@action
def backdate(s: Session, path: str) -> None:
    mtime = s.at - DAY * s.dice.skewed(60, 700)
    run(s, f"touch -m -d @{int(mtime)} {path}")
    s.record(Touch(s.tick(), s.machine, s.acting, path, mtime=mtime))


@action
def become_root(s: Session, command: str) -> None:
    """Through su, or through a command that sudo allows. The rest of the session is root's."""
    run(s, "su -" if command == "su" else f"sudo {command}")
    s.record(RootShell(s.tick(0.05), s.machine, s.account, s.logon, command))
    s.account = ROOT
    s.shell = launch(s, "bash", s.acting)


@action
def sql(s: Session, text: str) -> None:
    """The last program sends a statement to the server's own database."""
    client = s.acting
    s.record(Statement(s.tick(3), s.machine, s.account, client, client.program.name, text))


@action
def download(s: Session, uri: str, size: str) -> None:
    """The actor's own device fetches a file from the site."""
    device = s.device
    assert device and device.uplink
    asked = ("GET", uri, 200, 400, int(size))
    s.record(Request(s.think(), s.machine, device.uplink, device.user_agent, *asked))


@action
def run_daily(s: Session, hour: str, minute: str, command: str) -> None:
    """From now on, cron runs a command every day."""
    for day in range(s.world.setting.days):
        at = s.world.moment(day, int(hour) + int(minute) / 60) + 1
        if at > s.at:
            job = as_job(s.world, s.dice, s.deed, at, s.machine, s.account)
            launch(job, command, job.shell)
