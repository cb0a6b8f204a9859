"""Cuts exchanges into packets, puts them in order, and writes Zeek's tables of them.

The recorder keeps how each connection begins and ends, and leaves out the bulk between. Zeek still
counts TCP's bytes, from the sequence numbers.
"""

import binascii
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from blueteam_env.evidence.packets.record import RST, Packet
from blueteam_env.evidence.packets.tables import schema
from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Event
from blueteam_env.world.internet import Device, device
from blueteam_env.world.organisation import Organisation
from blueteam_env.world.sensors.log import timestamp
from blueteam_env.world.sensors.tap.exchange import Exchange
from blueteam_env.world.sensors.tap.watcher import Watcher
from blueteam_env.world.wire.dialogue import SECOND
from blueteam_env.world.wire.transport import Link, tcp, udp

Row = tuple[Any, ...]
_MOST_BYTES = 2_000_000_000  # so that sequence numbers do not go half way round
_MASK = 0xFFFF_FFFF
_RETRANSMISSION_US = 210_000
_LETTERS = bytes.maketrans(b"+/", b"Zk")


@dataclass(slots=True, eq=False)
class Stream:
    """A recorded connection. `frame` is the number of its first packet."""

    exchange: Exchange
    packets: list[Packet]
    sizes: tuple[int, int]
    frame: int = 0


@dataclass(frozen=True)
class Recording:
    packets: list[Packet]
    streams: list[Stream]  # in the order of their first packets
    rows: dict[str, list[Row]]


def record(
    dice: Dice, org: Organisation, span: tuple[float, float], happened: Sequence[Event], loss: float
) -> Recording:
    """`loss` is the share of segments that come twice, and of bare ACKs that are missed."""
    wire = _Wire(dice.fork("wire"), org, loss)
    streams = [*map(wire.carry, Watcher(dice.fork("words"), org, span, happened).exchanges())]
    merged = sorted(
        (packet.time_us, place, turn)
        for place, stream in enumerate(streams)
        for turn, packet in enumerate(stream.packets)
    )
    for frame, (_, place, _) in enumerate(merged, 1):
        streams[place].frame = streams[place].frame or frame
    packets = [streams[place].packets[turn] for _, place, turn in merged]
    streams.sort(key=lambda each: each.frame)
    return Recording(packets, streams, _rows(dice.fork("uids"), streams))


class _Wire:
    def __init__(self, dice: Dice, org: Organisation, loss: float) -> None:
        self._dice, self._org, self._loss = dice, org, loss
        self._devices: dict[str, Device] = {}
        self._ports: dict[str, int] = {}
        self._linux = {m.address(0) for m in org.machines.values() if m.os == "linux"}

    def carry(self, made: Exchange) -> Stream:
        client, server = self._device(made.client, "windows"), self._device(made.server, "linux")
        link = Link(client, self._port(client), server, made.port, int(made.event.at * SECOND))
        messages = made.dialogue.messages
        sent, received = (
            sum(len(m.data) for m in messages if m.forward is x) for x in (True, False)
        )
        if made.is_udp:
            return Stream(made, udp(self._dice, link, messages), (sent, received))
        sizes = (
            max(sent, min(made.sent, _MOST_BYTES)),
            max(received, min(made.received, _MOST_BYTES)),
        )
        packets = tcp(self._dice, link, made.dialogue)
        if messages:
            cut = len(packets) - len(made.dialogue.ending)
            kept = self._disturbed(packets[:cut])
            held_up = max(0, kept[-1].time_us - packets[cut - 1].time_us)
            late = max(held_up, link.start_us + int(made.duration * SECOND) - packets[-1].time_us)
            missed = {made.client: sizes[0] - sent, made.server: sizes[1] - received}
            ending = [_after(packet, late, missed) for packet in packets[cut:]]
            packets = [*kept, *ending]
        return Stream(made, packets, sizes)

    def _disturbed(self, packets: list[Packet]) -> list[Packet]:
        """A segment that is lost beyond the tap comes twice, and holds up what follows it."""
        kept, delay = packets[:3], 0
        for packet in packets[3:]:
            is_lost = self._dice.chance(self._loss)
            if packet.payload or not is_lost:
                kept.append(_after(packet, delay, {}) if delay else packet)
            if packet.payload and is_lost:
                delay += _RETRANSMISSION_US
                kept.append(_after(packet, delay, {}))
        return kept

    def _device(self, address: str, if_outside: str) -> Device:
        if address not in self._devices:
            dice, subnet = self._dice.fork(address), address.split(".")[2]
            if not address.startswith(f"{self._org.network}."):
                hops, system = dice.integer(7, 22), if_outside
            else:
                is_linux = address in self._linux or subnet == "0"
                hops, system = 1 + (int(subnet) >= 200), "linux" if is_linux else "windows"
            self._devices[address] = device(dice, address, hops=hops, system=system)
        return self._devices[address]

    def _port(self, client: Device) -> int:
        last = self._ports.get(client.ip) or self._dice.integer(0, 1 << 14)
        self._ports[client.ip] = turn = last + self._dice.integer(1, 3)
        low, high = client.ports
        return low + turn % (high - low + 1)


def _after(packet: Packet, late_us: int, missed: dict[str, int]) -> Packet:
    """A packet as it is once time has passed, and each address has sent so many more bytes."""
    options = packet.options
    if options:  # the timestamps, which count milliseconds
        stamps = (int.from_bytes(options[at : at + 4]) + late_us // 1000 & _MASK for at in (4, 8))
        options = options[:4] + b"".join(each.to_bytes(4) for each in stamps)
    return packet._replace(
        time_us=packet.time_us + late_us,
        seq=packet.seq + missed.get(packet.src, 0) & _MASK,
        ack=packet.ack + missed.get(packet.dst, 0) & _MASK,
        options=options,
    )


def _rows(dice: Dice, streams: Sequence[Stream]) -> dict[str, list[Row]]:
    columns = {name: [each.name for each in table.columns] for name, table in schema().items()}
    numbers = {True: count(), False: count()}
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    for stream in streams:
        made, first = stream.exchange, stream.packets[0]
        shared = {
            "time": timestamp(first.time_us // 1000 / 1000 + 1e-4),
            "frame": stream.frame,
            "uid": f"C{binascii.b2a_base64(dice.noise(13)).translate(_LETTERS)[:17].decode()}",
            "proto": "udp" if made.is_udp else "tcp",
            "stream": next(numbers[made.is_udp]),
            "id_orig_h": made.client,
            "id_orig_p": first.src_port,
            "id_resp_h": made.server,
            "id_resp_p": made.port,
            "orig_name": made.client_name,
            "resp_name": made.server_name,
        }
        whole = {
            "service": made.service,
            "duration": round((stream.packets[-1].time_us - first.time_us) / SECOND, 3),
            "orig_bytes": stream.sizes[0],
            "resp_bytes": stream.sizes[1],
            "conn_state": _state(stream.packets),
            "packets": len(stream.packets),
        }
        for table, fields in [("zeek_conn", whole), *made.logs]:
            rows[table].append(tuple(map((shared | fields).get, columns[table])))
    return rows


def _state(packets: Sequence[Packet]) -> str:
    if packets[1].flags & RST:
        return "REJ"
    return "RSTO" if packets[-1].flags & RST else "SF"
