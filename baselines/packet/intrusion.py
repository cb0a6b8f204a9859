"""Hunts for attempts on the servers themselves: scans, SSH guessing and Heartbleed."""

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.packet.findings import Finding, finding
from blueteam_env.baselines.packet.views import among, follow, roll_up

_PROBE = "tcp.flags in {0x002, 0x001, 0x029, 0x000}"  # SYN, FIN, Xmas and null
_MANY_SERVICES = 12
_PACKETS_OF_A_PROBE = 5
_MANY_LOGINS = 4
_LARGEST_LOGIN = 5000  # bytes of a key exchange and a few passwords
_LARGEST_REFUSAL = 100  # bytes of an encrypted SSH message
_SMALLEST_HEARTBEAT = 19  # its header and the padding that RFC 6520 demands


def scans() -> Steps[list[Finding]]:
    """A client that knocks at many services and talks to none."""
    clients = yield from roll_up("client", _PROBE, sort_by="flows", limit=8)
    scanners = tuple(
        each.client
        for each in clients
        if each.services >= _MANY_SERVICES and each.packets <= _PACKETS_OF_A_PROBE * each.flows
    )
    if not scanners:
        return []
    return [Finding("port_scan", f"{among('src', scanners)} && {_PROBE}", scanners)]


def ssh_guessing() -> Steps[list[Finding]]:
    """Many SSH connections in which the server never says more than no."""
    clients = yield from roll_up("client_service", "ssh", sort_by="flows", limit=5)
    guessers = []
    for group in clients:
        if group.flows >= _MANY_LOGINS and group.sent < _LARGEST_LOGIN * group.flows:
            replies = [
                turn.size for turn in (yield from follow(group.first)) if not turn.from_client
            ]
            if max(replies[-2:], default=0) <= _LARGEST_REFUSAL:
                guessers.append(group)
    return [finding("ssh_bruteforce", "ssh", guessers)] if guessers else []


def heartbleed() -> Steps[list[Finding]]:
    """Heartbeats too short to hold the payload that they claim."""
    sign = f"tls.record.content_type == 24 && tls.record.length < {_SMALLEST_HEARTBEAT}"
    probers = yield from roll_up("client_service", sign, limit=5)
    return [finding("heartbleed", sign, probers)] if probers else []
