"""The one way from a flow table, simulated or real, to a capture and its answer key."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.record import UDP, Packet
from blueteam_env.graders.packet import PacketKey
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import Device, device, domain_name
from blueteam_env.scenarios.packet.activities import activities, variants
from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import SECOND, Dialogue
from blueteam_env.scenarios.packet.fitting import PACKET_CAP, capped, fit_datagrams, fit_segments
from blueteam_env.scenarios.packet.flow import BENIGN, Flow
from blueteam_env.scenarios.packet.protocols import dns, http
from blueteam_env.scenarios.packet.recognition import recognised
from blueteam_env.scenarios.packet.scenario import PacketScenario
from blueteam_env.scenarios.packet.transport import Link, tcp, transmit, udp
from blueteam_env.scenarios.packet.website import Website, draw_website

_INSIDE = ("10.", "192.168.", *(f"172.{octet}." for octet in range(16, 32)))


class Connection(NamedTuple):
    """A connection's packets, and what the answer key says of them."""

    packets: Sequence[Packet]
    label: str = BENIGN
    techniques: tuple[str, ...] = ()


def synthesise(
    flows: Iterable[Flow], dice: Dice, *, tier: str, cap: int = PACKET_CAP
) -> PacketScenario:
    """A scenario from any rows. A measured row keeps at most `cap` packets."""
    site = draw_website(dice, domain_name(dice))
    capture, key = assemble(Synthesiser(dice, site, cap).render(flows))
    return PacketScenario(tier=tier, key=key, capture=capture)


class Synthesiser:
    """Gives each row its activity's voice, and puts what is said on the wire."""

    def __init__(
        self,
        dice: Dice,
        site: Website,
        cap: int = PACKET_CAP,
        banners: Mapping[str, str] | None = None,
    ) -> None:
        """`banners` has the SSH software of the servers whose own is known, by address."""
        self._dice, self._site, self._cap = dice, site, cap
        self._banners = banners or {}
        self._devices: dict[str, Device] = {}
        self._names: dict[str, str] = {}
        self._habits: dict[str, int] = {}
        self._progress: Counter[str] = Counter()
        self._busy_until: dict[tuple[object, ...], int] = {}

    def render(self, flows: Iterable[Flow]) -> list[Connection]:
        """One connection for each row, in the order in which they begin."""
        return [self._connect(flow) for flow in sorted(flows, key=lambda flow: flow.start_us)]

    def _connect(self, flow: Flow) -> Connection:
        if not flow.activity:
            flow = recognised(capped(flow, self._cap))
        activity = activities()[flow.activity]
        call = self._call(flow)
        dialogue = activity.voice(call)
        if activity.udp and flow.protocol != UDP:
            dialogue = dialogue._replace(messages=dns.over_tcp(dialogue.messages))
        # Tables round their times, so two rows may claim one pair of ports at once.
        ends = flow.protocol, *sorted([(flow.src, flow.src_port), (flow.dst, flow.dst_port)])
        start_us = max(flow.start_us, self._busy_until.get(ends, flow.start_us))
        ports = call.client, flow.src_port, call.server, flow.dst_port
        packets = self._carry(
            flow, Link(*ports, start_us, flow.duration_us, flow.measured), dialogue
        )
        if packets[-1].time_us // SECOND != flow.start_us // SECOND:
            packets = [http.dated(each) if each.payload else each for each in packets]
        self._busy_until[ends] = packets[-1].time_us + 1
        techniques = activity.techniques
        if activity.pattern != flow.label:
            techniques = variants(flow.label)[0].techniques
        return Connection(packets, flow.label, techniques)

    def _carry(self, flow: Flow, link: Link, dialogue: Dialogue) -> list[Packet]:
        counts = flow.forward_packets, flow.backward_packets
        if flow.protocol == UDP:
            messages = fit_datagrams(dialogue, *counts) if flow.measured else dialogue.messages
            return udp(self._dice, link, messages)
        if flow.measured:
            script = fit_segments(dialogue, *counts)
            return transmit(self._dice, link, script, dialogue.crafted_window)
        return tcp(self._dice, link, dialogue)

    def _call(self, flow: Flow) -> Call:
        if flow.activity not in self._habits:
            self._habits[flow.activity] = self._dice.integer(0, 1 << 30)
        turns, progress = max(flow.turns, 1), self._progress[flow.activity]
        self._progress[flow.activity] += turns
        return Call(
            flow=flow,
            client=flow.client or self._device(flow.src),
            server=flow.server or self._device(flow.dst),
            name=flow.name or self._name(flow),
            turns=turns,
            progress=progress,
            habit=self._habits[flow.activity],
            site=self._site,
            dice=self._dice,
            banner=self._banners.get(flow.dst),
        )

    def _device(self, ip: str) -> Device:
        if ip not in self._devices:
            hops = 1 if ip.startswith(_INSIDE) else self._dice.integer(7, 22)
            self._devices[ip] = device(self._dice, ip, hops=hops)
        return self._devices[ip]

    def _name(self, flow: Flow) -> str:
        """A server keeps one name, and a tunnel one domain; honest look-ups differ."""
        if flow.activity == "lookup":
            return f"www.{domain_name(self._dice)}"
        if flow.dst not in self._names:
            self._names[flow.dst] = f"www.{domain_name(self._dice)}"
        return self._names[flow.dst]


def assemble(connections: Sequence[Connection]) -> tuple[Capture, PacketKey]:
    """The connections' packets in order of time, and the key that is read off their labels."""
    packets = [packet for connection in connections for packet in connection.packets]
    times = [packet.time_us for packet in packets]
    order = sorted(range(len(packets)), key=times.__getitem__)
    numbers = [0] * len(packets)
    for number, position in enumerate(order, 1):
        numbers[position] = number

    numbering = iter(numbers)
    framed = [(list(islice(numbering, len(each.packets))), each.label) for each in connections]
    attacks = sorted((frames, label) for frames, label in framed if label != BENIGN)
    campaigns: dict[str, list[int]] = {}
    for frames, label in attacks:
        campaigns.setdefault(label, []).extend(frames)
    roles = {f"campaign_{place}": pattern for place, pattern in enumerate(campaigns, 1)}
    first = attacks[0][0] if attacks else []
    return Capture([packets[position] for position in order]), PacketKey(
        sessions={name: frozenset(campaigns[pattern]) for name, pattern in roles.items()},
        session_roles=roles,
        entry_point=min(first, default=None),
        entry_connection=frozenset(first),
        techniques=tuple(sorted({each for c in connections for each in c.techniques})),
    )
