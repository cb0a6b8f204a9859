"""What happens on a server, in the detail that its disk keeps."""

from dataclasses import dataclass

from blueteam_env.evidence.host.made import Content
from blueteam_env.world.events import Event, FileChange, Logon
from blueteam_env.world.organisation import Account


@dataclass(slots=True, eq=False, kw_only=True)
class FileWrite(FileChange):
    """A file that exists keeps its `mode` and `owner`. `mtime` is one that the writer sets."""

    content: Content
    owner: str
    mode: int = 0o644
    appends: bool = False
    mtime: float | None = None


@dataclass(slots=True, eq=False, kw_only=True)
class Touch(FileChange):
    mtime: float


@dataclass(slots=True, eq=False)
class KeyAccepted(Event):
    logon: Logon
    key: str


@dataclass(slots=True, eq=False)
class RootShell(Event):
    """`command` is "su", or else what sudo ran. A page of the site has no `logon`."""

    account: Account
    logon: Logon | None
    command: str


@dataclass(slots=True, eq=False)
class Statement(Event):
    """A program other than the site asks something of the database. `client` is its process."""

    account: Account
    client: Event
    application: str
    text: str


@dataclass(slots=True, eq=False)
class Upgrade(Event):
    package: str
