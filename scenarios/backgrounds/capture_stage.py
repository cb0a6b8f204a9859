"""Sets a generated story on a user's network, and frames its packets as that network's are."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from ipaddress import IPv4Network
from itertools import count

from blueteam_env.evidence.packets.record import ACK, ETHERNET, RST, SYN, TCP, Frame, Packet
from blueteam_env.evidence.packets.wire import frame_of
from blueteam_env.scenarios.backgrounds.capture_network import TIMESTAMPS, Host, Network
from blueteam_env.scenarios.backgrounds.neighbours import Neighbours
from blueteam_env.scenarios.cast import Cast, Server, draw_cast
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import Device, device
from blueteam_env.scenarios.packet.stage import Stage
from blueteam_env.scenarios.packet.website import Website, draw_website
from blueteam_env.scenarios.wordlists import table

_ETHERNET_HEADER = 14
_BROWSER_VERSION = re.compile(r"(?:Chrome/|Firefox/|Edg/|rv:)(\d{2,3})")
_ASSET = re.compile(r"\.(css|js|png|jpe?g|gif|svg|ico|webp|woff2?|ttf)$", re.IGNORECASE)
_FEWEST_PAGES = 4


class RealStage(Stage):
    """Real machines take the parts that they are seen to play, and new ones take the rest."""

    def __init__(self, dice: Dice, network: Network, start_us: int, length_us: int) -> None:
        self.network = network
        cast = _cast(dice.fork("cast"), network)
        web = network.hosts.get(cast.servers["web"].ip)
        super().__init__(dice, cast, start_us, length_us, _website(dice, cast, web))
        if web and web.web_ports:
            self.website = self.website._replace(port=web.web_ports.most_common(1)[0][0])
        self._used_ports |= {
            (each.client, each.client_port) for each in network.capture.conversations
        }

    def describe(self) -> str:
        cast, network = self.cast, self.network
        ranges = dict.fromkeys(f"{each.ip.rpartition('.')[0]}.0/24" for each in network.inside)
        inside = str(
            network.own_range or ", ".join(list(ranges)[:6]) + " and more" * (len(ranges) > 6)
        )
        return (
            f"Inside: {inside} (backup {cast.servers['backup'].ip}, monitor "
            f"{cast.servers['monitor'].ip}). Off-site backups go to {self.offsite.name}."
        )

    def client(self, kind: str) -> Device:
        """Browsers are those of the capture, or a few releases older."""
        drawn, browsers = super().client(kind), list(self.network.browsers)
        if not browsers:
            return drawn
        dice = Dice(f"{drawn.ip} {drawn.rtt_us}".encode())
        older = dice.integer(0, 6)
        agent = _BROWSER_VERSION.sub(
            lambda found: found[0].removesuffix(found[1]) + str(int(found[1]) - older),
            dice.pick(browsers),
        )
        return replace(drawn, user_agent=agent)


def _cast(dice: Dice, network: Network) -> Cast:
    known = table("backgrounds/data/capture.toml")
    accused = {each.src for each in map(network.capture.packet, network.ignored)}
    internet = Neighbours([each.ip for each in network.outside if each.ip not in accused])
    for ip in network.hosts:
        internet.reserve(ip)
    cast = draw_cast(dice, internet)
    serving = [each for each in network.inside if each.served]
    clients = [each for each in network.inside if not each.served]
    server_prefix, office_prefix = (
        (hosts or network.inside)[0].ip.rpartition(".")[0] for hosts in (serving, clients)
    )
    taken = set(network.hosts)
    new_servers, new_desks = (_unused(dice, each, taken) for each in (server_prefix, office_prefix))

    servers = {}
    for role, server in cast.servers.items():
        ports = known["roles"].get(role, ())
        # Clients ask a resolver wherever it is.
        candidates = network.hosts.values() if role == "dns" else serving
        fitting = [each for port in ports for each in candidates if each.served[port]]
        if real := next(iter(fitting or serving * (role in known["shared"])), None):
            listening = tuple(sorted({*server.ports, *real.served}))
            servers[role] = Server(server.hostname, _as(server.device, real), listening)
        else:
            servers[role] = replace(server, device=replace(server.device, ip=next(new_servers)))
    desks = dice.shuffled(clients)
    people = [
        replace(
            person,
            workstation=_as(person.workstation, desks.pop())
            if desks
            else replace(person.workstation, ip=next(new_desks)),
        )
        for person in cast.people
    ]
    # One machine with several roles listens on the ports of them all.
    for role, server in servers.items():
        ports = {port for each in servers.values() if each.ip == server.ip for port in each.ports}
        servers[role] = replace(server, ports=tuple(sorted(ports)))
    return replace(
        cast,
        server_prefix=server_prefix,
        office_prefix=office_prefix,
        people=tuple(people),
        servers=servers,
    )


def _unused(dice: Dice, prefix: str, taken: set[str]) -> Iterator[str]:
    """Addresses in a /24 and, once that is full, in the next ones."""
    first = IPv4Network(f"{prefix}.0/24").network_address
    hosts = dice.shuffled(range(4, 250))
    for step in count():
        for ip in (str(first + 256 * step + host) for host in hosts):
            if ip not in taken:
                taken.add(ip)
                yield ip


def _as(drawn: Device, real: Host) -> Device:
    """The real machine, with the system that its time to live suggests."""
    ttl = real.ttls.most_common(1)[0][0] if real.ttls else drawn.ttl
    system = "windows" if 64 < ttl <= 128 else "linux"
    like = device(Dice(real.ip.encode()), real.ip, hops=0, system=system)
    return replace(like, ttl=ttl, rtt_us=drawn.rtt_us)


def _website(dice: Dice, cast: Cast, web: Host | None) -> Website:
    site = draw_website(dice, cast.domain)
    if web is None:
        return site
    pages = [each for each in web.said("page") if not _ASSET.search(each)][:8]
    forms = web.said("form")
    logins = [each for each in [*forms, *pages] if re.search("(?i)log.?[io]n|sign.?in|auth", each)]
    queries = web.said("query")[:4]
    return replace(
        site,
        host=[*web.said("host"), site.host][0],
        software=[*web.said("server"), site.software][0],
        cookie=[*web.said("cookie"), site.cookie][0],
        login=[*logins, site.login][0],
        comment=[*(each for each in forms if each not in logins), site.comment][0],
        search=dice.pick(queries or [site.search]),
        item=dice.pick(queries or [site.item]),
        pages=tuple(dict.fromkeys([*pages, *site.pages[: max(_FEWEST_PAGES - len(pages), 1)]])),
    )


def framed(packet: Packet, network: Network) -> Frame:
    """A generated packet as the user's sensor would have recorded it."""
    if (sender := network.hosts.get(packet.src)) and packet.protocol == TCP:
        packet = _as_sent_by(sender, packet)
    frame = frame_of(packet)
    link = _link_header(packet.src, network)
    if link is None:
        return frame
    link_type, header = link
    if link_type == ETHERNET:
        header = _mac(packet.dst, network) + _mac(packet.src, network) + header[12:]
    data = header + frame.data[_ETHERNET_HEADER:][: packet.headers.ip_length]
    if link_type == ETHERNET and network.is_padded:
        data = data.ljust(len(frame.data), b"\0")
    return Frame(frame.time_ns, link_type, len(data), data)


def _as_sent_by(sender: Host, packet: Packet) -> Packet:
    """A real machine keeps its own TCP settings."""
    if packet.flags & SYN:
        before, has_times, after = packet.options.partition(TIMESTAMPS)
        own = sender.syns.get((bool(packet.flags & ACK), bool(has_times)))
        if own is None or not before:
            return packet
        window, options = own
        if has_times:
            at = options.index(TIMESTAMPS) + len(TIMESTAMPS)
            options = (options[:at] + after[:8] + options[at + 8 :])[: len(options)]
        return packet._replace(window=window, options=options)
    return packet if packet.flags & RST else packet._replace(window=sender.window or packet.window)


def _link_header(ip: str, network: Network) -> tuple[int, bytes] | None:
    """That of a frame from this address, or else from the same side of the network."""
    own = [network.hosts[ip]] if ip in network.hosts else []
    sides = (network.inside, network.outside)[:: 1 if network.is_inside(ip) else -1]
    return next(
        (each.link_header for side in (own, *sides) for each in side if each.link_header), None
    )


def _mac(ip: str, network: Network) -> bytes:
    """Outsiders are behind the router. A new machine inside is of the same make as a real one."""
    link = _link_header(ip, network)
    mac = link[1][6:12] if link and link[0] == ETHERNET else bytes(6)
    if ip in network.hosts or not network.is_inside(ip):
        return mac
    return mac[:3] + hashlib.sha256(ip.encode()).digest()[:3]
