"""What a user's capture shows of its network: the machines, what they serve, and how they speak."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network
from statistics import median_low

from blueteam_env.errors import InputError
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.conversations import Conversation
from blueteam_env.evidence.packets.links import network_layer
from blueteam_env.evidence.packets.record import ACK, ETHERNET, IPV4, RST, SYN, TCP, UDP, Packet

TIMESTAMPS = b"\x08\x0a"  # the TCP option's kind and length
_PRIVATE = [IPv4Network(each) for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
# Link headers that say nothing of the packet behind them, and so can be put before another.
_PLAIN_LINKS = frozenset({0, 12, 14, 101, 108, 113, 228, 276})
_REQUEST = re.compile(rb"(GET|POST) (/[\w./~-]{0,80})(?:\?([\w-]{1,30}=)\S*)? HTTP/1\.[01]\r\n")
_HEADER = re.compile(rb"\r\n(Host|User-Agent|Server|Set-Cookie): ([ -~]{1,300})(?=\r\n)", re.I)
_BANNER = re.compile(rb"SSH-2\.0-([ -~]{1,200})\r?\n")


@dataclass
class Host:
    """One IPv4 address. Each counter holds what it was seen to send."""

    ip: str
    packets: int = 0
    ttls: Counter[int] = field(default_factory=Counter)
    windows: list[int] = field(default_factory=list)
    # The window and options of its SYNs, by whether they answer one and whether they have times.
    syns: dict[tuple[bool, bool], tuple[int, bytes]] = field(default_factory=dict)
    link_header: tuple[int, bytes] | None = None  # with its link type
    served: Counter[int] = field(default_factory=Counter)  # connections, by port
    web_ports: Counter[int] = field(default_factory=Counter)
    # By kind: `host`, `server`, `cookie`, `page`, `query`, `form` and `ssh`.
    words: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @property
    def window(self) -> int | None:
        return median_low(self.windows) if self.windows else None

    def said(self, kind: str) -> list[str]:
        """The commonest first."""
        return [word for word, _ in self.words.get(kind, Counter()).most_common()]


class Network:
    """What is learnt once from a capture. Scenarios share it."""

    def __init__(self, capture: Capture, ignored: Collection[int]) -> None:
        """The `ignored` frames count neither way."""
        self.capture, self.ignored = capture, frozenset(ignored)
        self.hosts: dict[str, Host] = {}
        self.browsers: dict[str, None] = {}
        for conversation in capture.conversations:
            self._learn(conversation)
        if not self.hosts:
            raise InputError("attacks are added over IPv4, and the capture has no such packets")
        busiest = sorted(self.hosts.values(), key=lambda each: -each.packets)
        private = [each for each in busiest if _is_private(each.ip)]
        # A network with public addresses is taken to be the /16 of its busiest machine.
        self.own_range = None if private else IPv4Network(f"{busiest[0].ip}/16", strict=False)
        self.inside = [each for each in busiest if self.is_inside(each.ip)]
        self.outside = [each for each in busiest if not self.is_inside(each.ip)]
        self.times = sorted(packet.time_us for packet in capture.packets)
        self.is_padded = all(packet.length >= 60 for packet in capture.packets)

    def is_inside(self, ip: str) -> bool:
        return IPv4Address(ip) in self.own_range if self.own_range else _is_private(ip)

    def _learn(self, conversation: Conversation) -> None:
        is_answered = False
        for packet in self._ipv4(conversation):
            host = self.hosts.get(packet.src) or self.hosts.setdefault(packet.src, Host(packet.src))
            host.packets += 1
            host.ttls[packet.ttl] += 1
            host.link_header = host.link_header or _link_header(packet)
            if packet.protocol == TCP:
                self._learn_tcp(host, packet)
            is_reply = packet.src == conversation.server and packet.protocol in (TCP, UDP)
            accepts = packet.payload or packet.flags & (SYN | ACK) == SYN | ACK
            is_answered = is_answered or bool(is_reply and accepts)
        if is_answered:
            self.hosts[conversation.server].served[conversation.server_port] += 1

    def _ipv4(self, conversation: Conversation) -> Iterator[Packet]:
        for packet in map(self.capture.packet, conversation.numbers):
            is_ipv4 = packet.headers.ether_type == IPV4 and packet.headers.ip_length
            if is_ipv4 and not packet.src.startswith("0."):
                yield packet

    def _learn_tcp(self, host: Host, packet: Packet) -> None:
        if packet.flags & SYN:
            kind = bool(packet.flags & ACK), TIMESTAMPS in packet.options
            host.syns.setdefault(kind, (packet.window, packet.options))
        elif not packet.flags & RST and packet.window:
            host.windows.append(packet.window)
        head = packet.payload[:2000]
        request = _REQUEST.match(head)
        if not (request or head.startswith(b"HTTP/1.")):
            if (banner := _BANNER.match(head)) and packet.src_port < packet.dst_port:
                host.words["ssh"][banner[1].decode()] += 1
            return
        headers = {name.decode().lower(): value.decode() for name, value in _HEADER.findall(head)}
        if not request:
            host.web_ports[packet.src_port] += 1
            cookie = headers.get("set-cookie", "").partition("=")[0]
            words = {"server": headers.get("server"), "cookie": cookie}
        else:
            host = self.hosts.setdefault(packet.dst, Host(packet.dst))
            method, path, parameter = ((each or b"").decode() for each in request.groups())
            kind_of = "form" if method == "POST" else "query" if parameter else "page"
            words = {"host": headers.get("host"), kind_of: f"{path}?{parameter}".removesuffix("?")}
            agent = headers.get("user-agent", "")
            if agent.startswith("Mozilla/5.0 (") and "compatible" not in agent:
                self.browsers[agent] = None
        for name, word in words.items():
            if word:
                host.words[name][word] += 1


def _is_private(ip: str) -> bool:
    return any(IPv4Address(ip) in each for each in _PRIVATE)


def _link_header(packet: Packet) -> tuple[int, bytes] | None:
    frame = packet.frame
    if frame is None or packet.headers.nested:
        return None
    _, start, vlans = network_layer(frame)
    is_plain = frame.link_type == ETHERNET and start == 14 + 4 * len(vlans)
    return (
        (frame.link_type, frame.data[:start])
        if is_plain or frame.link_type in _PLAIN_LINKS
        else None
    )
