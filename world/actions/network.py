"""Connections: to the internet, to the organisation's machines, and to its public site."""

from functools import lru_cache
from urllib.parse import urlsplit

from blueteam_env.world.events import Connection, Lookup, Request
from blueteam_env.world.organisation import Machine
from blueteam_env.world.session import Session, action
from blueteam_env.world.wordlists import table

_SMALL, _PAGE = "600-6000", "4000-900000"


def size(s: Session, span: str) -> int:
    """A number of bytes within a span such as "500-2e6"."""
    return int(s.dice.skewed(*_bounds(span)))


@lru_cache(256)
def _bounds(span: str) -> tuple[float, float]:
    low, _, high = span.partition("-")
    return float(low), float(high)


def dial(
    s: Session, destination: str, port: int, sent: str = _SMALL, received: str = _SMALL
) -> Connection:
    up, down = size(s, sent), size(s, received)
    duration = s.dice.skewed(0.05, 6) + (up + down) / s.dice.uniform(2e6, 9e6)
    connection = Connection(
        s.tick(), s.machine, s.process or s.shell, s.address, destination, port, up, down, duration
    )
    return s.record(connection)


def reach(
    s: Session, peer: Machine, port: int, sent: str = _SMALL, received: str = _SMALL
) -> Connection:
    connection = dial(s, peer.address(s.at), port, sent, received)
    connection.peer = peer
    return connection


@action
def lookup(s: Session, name: str, record_type: str = "A") -> None:
    answer = s.world.org.outside.resolve(name) if record_type == "A" else None
    process = s.process or s.shell
    s.record(Lookup(s.tick(), s.machine, process, s.address, name, answer, record_type))


@action
def https(
    s: Session, name: str, sent: str = _SMALL, received: str = _PAGE, *, is_cached: bool = False
) -> None:
    if not is_cached:
        lookup(s, name)
    dial(s, s.world.org.outside.resolve(name), 443, sent, received).server_name = name


@action
def fetch(s: Session, url: str, received: str = "2e5-3e7") -> None:
    """Download something, over TLS or not."""
    parts = urlsplit(url)
    if parts.scheme == "https":
        https(s, parts.netloc, "600-2000", received)
        return
    lookup(s, parts.netloc)
    connection = dial(s, s.world.org.outside.resolve(parts.netloc), 80, "150-500", received)
    connection.server_name, connection.uri = parts.netloc, parts.path or "/"


@action
def connect(s: Session, name: str, port: str, sent: str = _SMALL, received: str = _SMALL) -> None:
    """Talk to one of the organisation's machines, or to a name on the internet."""
    if peer := s.world.org.machines.get(name):
        if peer is not s.machine:
            reach(s, peer, int(port), sent, received)
    else:
        lookup(s, name)
        dial(s, s.world.org.outside.resolve(name), int(port), sent, received)


@action
def hold(s: Session, shortest: str, longest: str) -> None:
    """The connection just made stays open for some minutes."""
    connection = next(reversed(s.world.provenance))
    assert isinstance(connection, Connection)
    connection.duration = 60 * s.dice.skewed(float(shortest), float(longest))


@action
def scan(s: Session, ports: str, system: str = "") -> None:
    """Try some ports on a good part of the servers."""
    servers = [m for m in s.world.org.machines.values() if not m.owner and m is not s.machine]
    servers = [each for each in servers if system in ("", each.os)]
    listening = table("data/programs.toml")["ports"]
    for server in s.dice.sample(servers, min(len(servers), s.dice.integer(6, 16))):
        for port in map(int, ports.split(",")):
            probe = reach(s, server, port)
            probe.sent = probe.received = 0
            probe.duration /= 100
            probe.is_refused = port not in listening[server.os] + listening.get(server.role, [])


@action
def request(s: Session, method: str, uri: str, status: str = "200", sent: str = "300-1500") -> None:
    """Ask the public site for a page, from the actor's own device."""
    device, servers = s.device, s.world.org.roles["web"]
    assert device and device.uplink
    server = s.machine if s.machine in servers else s.dice.pick(servers)
    received = size(s, "400-60000" if status == "200" else "150-600")
    asked = (method, uri, int(status), size(s, sent), received)
    s.record(Request(s.tick(6), server, device.uplink, device.user_agent, *asked))
