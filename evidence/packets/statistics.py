"""Conversations sorted and rolled up, and traffic by host and over time."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.conversations import Conversation
from blueteam_env.evidence.packets.record import UDP
from blueteam_env.evidence.packets.summaries import endpoint, exchange, protocol_name
from blueteam_env.evidence.packets.text import shortened

GroupBy: TypeAlias = Literal[
    "client", "server", "service", "client_server", "client_service", "user_agent"
]
SortBy: TypeAlias = Literal["start", "packets", "bytes", "sent", "duration", "flows"]

_TIME_BUCKETS = 60
_AGENT_LENGTH = 160


class Group(NamedTuple):
    """Conversations with something in common, in the order of their first packets."""

    name: str
    flows: Sequence[Conversation]

    @property
    def packets(self) -> int:
        return sum(len(flow.numbers) for flow in self.flows)

    @property
    def size(self) -> int:
        return sum(flow.size for flow in self.flows)

    @property
    def sent(self) -> int:
        return sum(flow.sent for flow in self.flows)

    @property
    def received(self) -> int:
        return sum(flow.received for flow in self.flows)

    @property
    def first(self) -> int:
        return self.flows[0].numbers[0]

    @property
    def last(self) -> int:
        return max(flow.numbers[-1] for flow in self.flows)


class Talker(NamedTuple):
    address: str
    packets: int
    size: int


def service(capture: Capture, flow: Conversation) -> str:
    """Such as `10.0.0.5:80/tcp`."""
    transport = "udp" if flow.protocol == UDP else protocol_name(capture.packet(flow.numbers[0]))
    return f"{endpoint(flow.server, flow.server_port)}/{transport.lower()}"


def _user_agent(capture: Capture, flow: Conversation) -> str:
    agent = capture.derived(exchange, flow).user_agent.replace('"', r"\x22")
    return f'"{shortened(agent, _AGENT_LENGTH)}"' if agent else "(none)"


_NAMES: dict[GroupBy, Callable[[Capture, Conversation], str]] = {
    "client": lambda _, flow: flow.client,
    "server": lambda _, flow: flow.server,
    "service": service,
    "client_server": lambda _, flow: f"{flow.client} > {flow.server}",
    "client_service": lambda capture, flow: f"{flow.client} > {service(capture, flow)}",
    "user_agent": _user_agent,
}
_RANKS: dict[SortBy, Callable[[Capture, Group], float]] = {
    "start": lambda _, group: group.first,
    "packets": lambda _, group: -group.packets,
    "bytes": lambda _, group: -group.size,
    "sent": lambda _, group: -group.sent,
    "duration": lambda capture, group: capture.seconds(group.first) - capture.seconds(group.last),
    "flows": lambda _, group: -len(group.flows),
}


def roll_up(
    capture: Capture, flows: Iterable[Conversation], by: GroupBy | None, order: SortBy
) -> list[Group]:
    """Groups, earliest or largest first. Without `by`, each conversation is its own."""
    if by is None:
        groups = [Group("", (flow,)) for flow in flows]
    else:
        named: dict[str, list[Conversation]] = {}
        for flow in flows:
            named.setdefault(_NAMES[by](capture, flow), []).append(flow)
        groups = [Group(name, members) for name, members in named.items()]
    return sorted(groups, key=lambda group: _RANKS[order](capture, group))


def talkers(capture: Capture) -> list[Talker]:
    """Every host with its traffic in both directions, busiest first."""
    packets: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for flow in capture.conversations:
        for address in dict.fromkeys((flow.client, flow.server)):
            packets[address] += len(flow.numbers)
            sizes[address] += flow.size
    return [Talker(address, count, sizes[address]) for address, count in packets.most_common()]


def time_span(capture: Capture) -> tuple[int, int]:
    """The earliest and latest times, in microseconds. Merged captures are not always in order."""
    times = [packet.time_us for packet in capture.packets]
    return min(times), max(times)


def packets_over_time(capture: Capture) -> tuple[float, tuple[int, ...]]:
    """The width of equal slices of the capture, in seconds, and the packets in each."""
    start, end = capture.derived(time_span)
    width = (end - start) // _TIME_BUCKETS + 1
    counts = Counter((packet.time_us - start) // width for packet in capture.packets)
    return width / 1e6, tuple(counts[bucket] for bucket in range(_TIME_BUCKETS))
