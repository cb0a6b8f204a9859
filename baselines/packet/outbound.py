"""Hunts for inside hosts that are already in an attacker's hands."""

import re
from itertools import pairwise
from statistics import mean, pstdev

from blueteam_env.baselines.agent import Steps, act
from blueteam_env.baselines.packet.findings import Finding
from blueteam_env.baselines.packet.views import among, flows, packet_id, roll_up

_INSIDE = "{10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16}"
_OUTBOUND = f"tcp.flags == 0x002 && ip.src in {_INSIDE} && ip.dst not in {_INSIDE}"
_LONG_QUERY = "dns.flags.response == 0 && dns.qry.name.len > 64"
_QUERIED_DOMAIN = re.compile(r"^Info: .*?query \S+ \S*\.([\w-]+\.[\w-]+)$", re.MULTILINE)
_TUNNEL_PACKETS = 30
CHECK_INS = 7
_LARGEST_CHECK_IN = 5000  # bytes
_STEADY = 0.3  # the gaps' deviation, as a share of their mean
_BULK = 60_000  # bytes


def dns_tunnels() -> Steps[list[Finding]]:
    """One host asks for very long names under a domain that nobody else asks about."""
    found = []
    for group in (yield from roll_up("client", _LONG_QUERY, limit=3)):
        if group.packets < _TUNNEL_PACKETS:
            continue
        origin = among("src", [group.client])
        for longest in (yield from flows(f"{origin} && {_LONG_QUERY}", sort_by="sent", limit=1)):
            seen = yield act("inspect_packet", packet_id=packet_id(longest.first))
            for domain in _QUERIED_DOMAIN.findall(seen.output):
                sign = f'dns.flags.response == 0 && dns.qry.name contains ".{domain}"'
                if len((yield from roll_up("client", sign, limit=3))) == 1:
                    found.append(Finding("dns_tunnel", sign))
    return found


def beacons() -> Steps[list[Finding]]:
    """Small, regular calls to an outside service. Honest software calls from many hosts."""
    found: list[Finding] = []
    for group in (yield from roll_up("service", _OUTBOUND, sort_by="flows", limit=12)):
        small = group.sent + group.received < _LARGEST_CHECK_IN * group.flows
        if group.clients == 1 and group.flows >= CHECK_INS and small and len(found) < 3:
            calls = yield from flows(group.service.filter, limit=10)
            gaps = [later.start - earlier.start for earlier, later in pairwise(calls)]
            if gaps and pstdev(gaps) < _STEADY * mean(gaps):
                found.append(Finding("c2_beacon", group.service.filter))
    return found


def exfiltration(brief: str) -> Steps[list[Finding]]:
    """Far more goes out than comes back, to a place that the brief does not vouch for."""
    vouched = set(re.findall(r"[\w-]+(?:\.[\w-]+)+", brief))
    uploads = [
        group
        for group in (yield from roll_up("client_service", _OUTBOUND, sort_by="sent", limit=4))
        if group.sent > max(_BULK, 10 * group.received)
        and group.request.rpartition("SNI=")[2] not in vouched
    ]
    return [
        Finding("exfiltration", f"{among('src', [each.client])} && {each.service.filter}")
        for each in uploads
    ]
