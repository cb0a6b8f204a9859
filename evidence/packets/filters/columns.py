"""A field's values over a whole capture, and the ways in which they are read from it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from ipaddress import ip_address
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.filters.values import Kind
from blueteam_env.evidence.packets.frameset import FrameSet, frame_set
from blueteam_env.evidence.packets.record import (
    ARP,
    ETHERNET,
    ICMP,
    ICMPV6,
    IPV4,
    IPV6,
    NO_TRANSPORT,
    TCP,
    UDP,
    Packet,
)

Occurrences: TypeAlias = Callable[[Capture], Iterable[tuple[int, Any]]]
_TRANSPORTS = {TCP: "tcp", UDP: "udp", ICMP: "icmp", ICMPV6: "icmpv6"}
_NETWORKS = {IPV4: "ip", IPV6: "ipv6"}


class Field(NamedTuple):
    """`occurrences` gives frame numbers with values: a frame may have none, or several."""

    kind: Kind
    occurrences: Occurrences
    frames: Callable[[Capture], Iterable[int]] | None = None  # a cheaper way to find who has it


class Column:
    def __init__(self, capture: Capture, field: Field) -> None:
        pairs = [pair for pair in field.occurrences(capture) if pair[1] is not None]
        self._numbers = [number for number, _ in pairs]
        self._values = [value for _, value in pairs]
        self._distinct = list(dict.fromkeys(self._values))

    def where(self, holds: Callable[[Any], object]) -> FrameSet:
        """The frames with a value that passes a test, which runs once for each distinct value."""
        passed = set(filter(holds, self._distinct))
        return frame_set(compress(self._numbers, map(passed.__contains__, self._values)))


def frames_with(capture: Capture, field: Field) -> FrameSet:
    if field.frames:
        return frame_set(field.frames(capture))
    return capture.derived(Column, field).where(lambda _: True)


def layers(capture: Capture, name: str) -> list[tuple[int, Packet]]:
    """The packets that have a protocol's header, with tunnels' and those that ICMP errors quote."""
    if name == "frame":
        return list(enumerate(capture.packets, 1))
    return capture.derived(_by_layer).get(name, [])


def header(kind: Kind, layer: str, *readers: Callable[[Packet], Any]) -> Field:
    """A field of a protocol's header. A reader returns None where its packet lacks the field."""
    return Field(
        kind,
        lambda capture: (
            (number, read(packet)) for read in readers for number, packet in layers(capture, layer)
        ),
    )


def address(kind: Kind, layer: str, *readers: Callable[[Packet], str]) -> Field:
    def occurrences(capture: Capture) -> Iterator[tuple[int, int]]:
        pairs = list(header(kind, layer, *readers).occurrences(capture))
        values = {text: int(ip_address(text)) for text in {text for _, text in pairs}}
        return ((number, values[text]) for number, text in pairs)

    return Field(kind, occurrences)


def protocol(kind: Kind, layer: str, read: Callable[[Packet], bytes | None]) -> Field:
    """A protocol's name, which stands for its bytes."""
    return header(kind, layer, read)._replace(
        frames=lambda capture: (number for number, _ in layers(capture, layer))
    )


def application(kind: Kind, name: str) -> Field:
    """An application protocol's name, or one of its fields."""
    return Field(kind, lambda capture: capture.derived(_by_application_field).get(name, ()))


def _by_application_field(capture: Capture) -> dict[str, list[tuple[int, int | bytes]]]:
    found: dict[str, list[tuple[int, int | bytes]]] = defaultdict(list)
    for conversation in capture.conversations:
        for number, messages in capture.messages_in(conversation).items():
            for message in messages:
                found[message.protocol].append((number, message.data))
                for name, value in message.fields:
                    found[name].append((number, value))
    return found


def _by_layer(capture: Capture) -> dict[str, list[tuple[int, Packet]]]:
    found: dict[str, list[tuple[int, Packet]]] = {}
    for entry in enumerate(capture.packets, 1):
        number, packet = entry
        for layer in (packet.read_headers and packet.read_headers.nested) or (packet,):
            for name in _layer_names(layer):
                found.setdefault(name, []).append(entry if layer is packet else (number, layer))
        if quoted := packet.read_headers and packet.read_headers.quoted:
            for name in _layer_names(quoted):
                found.setdefault(name, []).append((number, quoted))
    return found


def _layer_names(packet: Packet) -> list[str]:
    transport = [_TRANSPORTS[packet.protocol]] if packet.protocol in _TRANSPORTS else []
    headers = packet.read_headers
    if headers is None:
        return ["eth", "ip", *transport]
    names = transport
    if packet.frame and packet.frame.link_type == ETHERNET:
        names.append("eth")
    if headers.vlans:
        names.append("vlan")
    if headers.ip_protocol != NO_TRANSPORT:
        names.append(_NETWORKS[headers.ether_type])
    elif headers.ether_type == ARP:
        names.append("arp")
    return names
