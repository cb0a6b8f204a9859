"""Asks for the environment's tables, and reads their text back into rows."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from blueteam_env.baselines.agent import Steps, act

_GROUP = re.compile(
    r"^(?P<name>.+?) flows=(?P<flows>\d+)(?: clients=(?P<clients>\d+))?"
    r"(?: services=(?P<services>\d+))? (?P<packets>\d+)p (?P<sent>\d+)/(?P<received>\d+)B "
    r"(?P<start>-?\d+)-(?P<end>-?\d+) ~(?P<duration>\S+) pkt_(?P<first>\d+) ?(?P<request>.*)$",
    re.MULTILINE,
)
_FLOW = re.compile(
    r"^pkt_(?P<first>\d+) (?:tcp|udp):(?P<stream>\d+) (?P<start>-?[\d.]+)\+(?P<duration>[\d.]+) "
    r"(?P<client>\S+) > \S+ \d+p \d+/\d+B \S+"
    r"(?: \((?P<requests>\d+) requests\))? ?(?P<said>.*)$",
    re.MULTILINE,
)
_TURN = re.compile(r"^([<>]) pkt_\d+ \+\S+ (\d+)B ?(.*)$", re.MULTILINE)
_ENDPOINT = re.compile(r"\[(.+)\]:(\d+)|([\d.]+):(\d+)|(.+)")


class Service(NamedTuple):
    address: str
    port: int
    transport: str

    @property
    def filter(self) -> str:
        """Selects what is sent to this service."""
        return f"{among('dst', [self.address])} && {self.transport}.dstport == {self.port}"


class Group(NamedTuple):
    """A row of a roll-up. `first` is the frame number of its first packet."""

    name: str
    flows: int
    clients: int
    services: int
    packets: int
    sent: int
    received: int
    start: int
    end: int
    first: int
    request: str
    duration: float  # the median of its flows

    @property
    def client(self) -> str:
        """Of a roll-up by client, or by client and service."""
        return self.name.partition(" > ")[0]

    @property
    def service(self) -> Service:
        """Of a roll-up by service, or by client and service."""
        endpoint, _, transport = self.name.rpartition(" > ")[2].rpartition("/")
        return Service(*_split(endpoint), transport)


class Flow(NamedTuple):
    first: int
    stream: int
    start: float
    duration: float
    client: str
    requests: int
    request: str
    reply: str


class Turn(NamedTuple):
    from_client: bool
    size: int
    text: str


def roll_up(by: str, filter: str = "", **options: Any) -> Steps[list[Group]]:
    """`list_flows` with `group_by`."""
    where = {"filter": filter} if filter else {}
    seen = yield act("list_flows", **where, group_by=by, **options)
    return [
        Group._make([name, *(int(n or 1) for n in counts), int(first), request, float(duration)])
        for name, *counts, duration, first, request in _GROUP.findall(seen.output)
    ]


def flows(filter: str, **options: Any) -> Steps[list[Flow]]:
    """`list_flows`, one row for each TCP or UDP conversation."""
    seen = yield act("list_flows", filter=filter, **options)
    rows = []
    for row in _FLOW.finditer(seen.output):
        request, _, reply = row["said"].partition(" => ")
        place = int(row["first"]), int(row["stream"]), float(row["start"]), float(row["duration"])
        rows.append(
            Flow(*place, _split(row["client"])[0], int(row["requests"] or 1), request, reply)
        )
    return rows


def follow(number: int) -> Steps[list[Turn]]:
    """The first page of the dialogue that this frame belongs to."""
    seen = yield act("follow_stream", packet_id=packet_id(number))
    return [Turn(side == ">", int(size), text) for side, size, text in _TURN.findall(seen.output)]


def packet_id(number: int) -> str:
    return f"pkt_{number:04d}"


def among(field: str, addresses: Iterable[str]) -> str:
    """A filter for packets whose "src", "dst" or "addr" is one of these, in either IP version."""
    families: dict[str, list[str]] = {}
    for address in dict.fromkeys(addresses):
        families.setdefault("ipv6" if ":" in address else "ip", []).append(address)
    tests = [
        f"{ip}.{field} in {{{', '.join(members)}}}"
        if members[1:]
        else f"{ip}.{field} == {members[0]}"
        for ip, members in families.items()
    ]
    return any_of(tests)


def any_of(filters: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(filters))
    return distinct[0] if len(distinct) == 1 else f"({' || '.join(f'({f})' for f in distinct)})"


def _split(endpoint: str) -> tuple[str, int]:
    match = _ENDPOINT.fullmatch(endpoint)
    address, *port = [part for part in match.groups() if part] if match else [endpoint]
    return address, int(port[0]) if port else 0
