"""Hunts for denial of service: floods, and connections that are held open."""

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.packet.findings import Finding, finding
from blueteam_env.baselines.packet.views import Group, follow, roll_up

_SYN = "tcp.flags == 0x002"
_TINY_WINDOW = 256
_SEVERAL = 3
_CROWD = 10  # sources
_FLOOD = 15  # connections from a single source
_UDP_FLOOD = 50  # datagrams


def request_floods() -> Steps[list[Finding]]:
    """One and the same HTTP/1.0 request over and over. A crowd of real browsers speaks 1.1."""
    sign = 'http.request.method == "GET" && http.request.version == "HTTP/1.0"'
    by_request: dict[str, list[Group]] = {}
    for group in (yield from roll_up("client_service", sign, limit=40)):
        by_request.setdefault(group.request, []).append(group)
    # A load balancer's check is the same request too, but from one place and at its leisure.
    flooders = [
        group
        for groups in by_request.values()
        if len(groups) >= _SEVERAL or sum(each.flows for each in groups) >= _FLOOD
        for group in groups
    ]
    return [finding("ddos", sign, flooders)] if flooders else []


def packet_floods() -> Steps[list[Finding]]:
    """SYNs without the options that every real stack sends, or datagrams that get no answer."""
    found = []
    crafted = f"{_SYN} && tcp.hdr_len <= 24 && tcp.window_size_value >= {_TINY_WINDOW}"
    for group in (yield from roll_up("service", crafted, sort_by="flows", limit=3)):
        if group.clients >= _CROWD and not group.sent:
            found.append(Finding("ddos", f"{crafted} && {group.service.filter}"))
    for group in (yield from roll_up("service", "udp && !dns && !ntp && !icmp", limit=3)):
        # A peer that retries in vain is one-way too, but waits seconds between its tries.
        rapid = group.packets > _SEVERAL * group.flows * max(group.duration, 1)
        if group.packets >= _UDP_FLOOD and rapid and _one_way(group):
            found.append(Finding("ddos", group.service.filter))
    return found


def cache_busters() -> Steps[list[Finding]]:
    """Random queries that also forbid caching. HULK hangs up, and GoldenEye holds the line."""
    busting = (
        'http.request.uri.query && http.cache_control && http.request.line contains "Keep-Alive:"'
    )
    found = []
    for pattern, connection in (("dos_hulk", "close"), ("dos_goldeneye", "keep-alive")):
        sign = f'{busting} && http.connection == "{connection}"'
        if repeaters := (yield from _repeaters(sign)):
            found.append(finding(pattern, sign, repeaters))
    return found


def slow_requests() -> Steps[list[Finding]]:
    """Requests that are begun and never answered, or whose answers are read a sip at a time."""
    found = []
    for pattern, method in (("dos_slowloris", "GET"), ("dos_slowhttptest", "POST")):
        sign = f'tcp.payload matches "^{method} " && !http.request'
        # A phone with a poor signal is slow too, but it finishes and gets its page.
        holders = [each for each in (yield from _repeaters(sign)) if _one_way(each)]
        if holders and all(turn.from_client for turn in (yield from follow(holders[0].first))):
            found.append(finding(pattern, sign, holders))
    sign = f"{_SYN} && tcp.window_size_value < {_TINY_WINDOW}"
    if sippers := [each for each in (yield from _repeaters(sign)) if each.sent]:
        found.append(finding("dos_slowhttptest", sign, sippers))
    return found


def _repeaters(sign: str) -> Steps[list[Group]]:
    groups = yield from roll_up("client_service", sign, sort_by="flows", limit=6)
    return [group for group in groups if group.flows >= _SEVERAL]


def _one_way(group: Group) -> bool:
    return group.received * 10 < group.sent
