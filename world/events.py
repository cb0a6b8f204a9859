"""What happens, by one true clock. Sensors write down the part of it that they could see."""

from dataclasses import dataclass, field
from typing import Any

from blueteam_env.world.organisation import Account, Machine
from blueteam_env.world.outside import Uplink


@dataclass(slots=True, eq=False)
class Event:
    at: float  # seconds since 1970, UTC
    machine: Machine
    is_kept: bool = field(default=False, kw_only=True)  # so that no sensor loses its record


@dataclass(frozen=True, slots=True)
class Program:
    path: str
    name: str
    company: str
    sha256: str


@dataclass(slots=True, eq=False)
class Connection(Event):
    """Opened by `machine`.

    Attributes:
        process: None where the system itself connects, or the machine is not the organisation's.
        peer: The server, if it is one of the organisation's machines.
        server_name: The name in a TLS handshake or an HTTP request.
        uri: What a plain HTTP request asked for.
        source_port: Given once all events are in order.
    """

    process: "Process | None"
    source: str
    destination: str
    port: int
    sent: int
    received: int
    duration: float
    peer: Machine | None = None
    server_name: str | None = None
    uri: str | None = None
    is_refused: bool = False
    source_port: int = 0


@dataclass(slots=True, eq=False)
class Logon(Event):
    """Attributes:
    kind: console, unlock, network, batch, service, desktop (Remote Desktop) or ssh.
    proof: Kerberos, NTLM, Negotiate, publickey or password.
    failure: "password", or "rights" where the account may not log on there.
    number: The session's id, given once all events are in order.
    """

    account: Account
    kind: str
    proof: str = "Negotiate"
    connection: Connection | None = None
    failure: str | None = None
    number: int = 0


@dataclass(slots=True, eq=False)
class Logoff(Event):
    logon: Logon


@dataclass(slots=True, eq=False)
class Process(Event):
    """`logon` is None for the system's own. `pid` is given once all events are in order."""

    account: Account
    logon: Logon | None
    parent: "Process | None"
    program: Program
    command: str
    pid: int = 0


@dataclass(slots=True, eq=False)
class ByProcess(Event):
    process: Process


@dataclass(slots=True, eq=False)
class Lookup(Event):
    process: Process | None
    source: str
    name: str
    answer: str | None
    record_type: str = "A"


@dataclass(slots=True, eq=False)
class FileChange(ByProcess):
    path: str
    is_deletion: bool = False


@dataclass(slots=True, eq=False)
class RegistryChange(ByProcess):
    key: str
    value: str


@dataclass(slots=True, eq=False)
class ProcessAccess(ByProcess):
    target: Process
    rights: str


@dataclass(slots=True, eq=False)
class ScriptBlock(ByProcess):
    text: str


@dataclass(slots=True, eq=False)
class Elevation(ByProcess):
    """A command run through sudo."""

    command: str


@dataclass(slots=True, eq=False)
class ExplicitCredentials(ByProcess):
    account: Account
    target: Machine


@dataclass(slots=True, eq=False)
class Authentication(Event):
    """A domain controller checks an account.

    Attributes:
        kind: tgt, service (a Kerberos ticket to `service`) or ntlm.
        is_weak: A ticket is encrypted with RC4; or, for a TGT, given without a password.
    """

    account: Account
    kind: str
    client: Machine
    source: str
    service: str = "krbtgt"
    is_weak: bool = False
    has_failed: bool = False


@dataclass(slots=True, eq=False)
class BySession(Event):
    account: Account
    logon: Logon | None


@dataclass(slots=True, eq=False)
class ShareAccess(BySession):
    share: str
    path: str | None  # None when the share itself is opened
    is_write: bool = False


@dataclass(slots=True, eq=False)
class AccountChange(BySession):
    """`change` is created, reset, disabled, or joined (with `group`)."""

    change: str
    subject: str
    group: str | None = None


@dataclass(slots=True, eq=False)
class Replication(BySession):
    """A domain controller hands over the directory's secrets."""


@dataclass(slots=True, eq=False)
class TaskCreated(BySession):
    name: str
    command: str


@dataclass(slots=True, eq=False)
class LogCleared(BySession):
    pass


@dataclass(slots=True, eq=False)
class ServiceChange(Event):
    """A service is installed with `command`, or else enters `state`."""

    name: str
    command: str | None = None
    state: str = "running"


@dataclass(slots=True, eq=False)
class Lease(Event):
    address: str
    is_new: bool


@dataclass(slots=True, eq=False)
class Request(Event):
    """To the public site. `machine` is the web server that answers."""

    uplink: Uplink
    user_agent: str
    method: str
    uri: str
    status: int
    sent: int
    received: int


@dataclass(slots=True, eq=False)
class Remote(Event):
    """Something that `machine` asks of a service on the internet."""

    account: Account
    uplink: Uplink


@dataclass(slots=True, eq=False)
class Tunnel(Remote):
    """The VPN. `action` is up, down or failed."""

    action: str
    address: str | None = None
    duration: float = 0


@dataclass(slots=True, eq=False)
class SignIn(Remote):
    """`failure` is "password" or "second factor"."""

    application: str
    method: str
    session: str | None
    failure: str | None = None


@dataclass(slots=True, eq=False)
class OfficeOperation(Remote):
    session: str | None
    operation: str
    target: str
    parameters: str | None


@dataclass(slots=True, eq=False)
class CloudCall(Remote):
    """`role` is the one that the caller has assumed, if any."""

    key: str
    role: str | None
    user_agent: str
    region: str
    service: str
    name: str
    parameters: str | None
    response: dict[str, Any] | None = None
    is_denied: bool = False


@dataclass(slots=True, eq=False)
class Mail(Event):
    sender: str
    recipient: str
    source: str
    subject: str
    attachment: str | None = None
    link: str | None = None
