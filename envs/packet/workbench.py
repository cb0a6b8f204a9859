"""The structured fields of the full view. Each is rebuilt only when what it shows has changed."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import filterfalse
from typing import Any

from blueteam_env.envs.packet.models import FlowTable, FollowedStream, PacketListing, PacketRecord
from blueteam_env.envs.packet.packets import packet_record
from blueteam_env.envs.packet.report import Report
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.frameset import FrameSet, frame_set, members
from blueteam_env.evidence.packets.record import packet_id
from blueteam_env.evidence.packets.statistics import (
    Group,
    packets_over_time,
    roll_up,
    talkers,
    time_span,
)

VISIBLE = 100
_TOP = 10


class Workbench:
    """What the looking verbs last showed."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.listing = PacketListing(matched=len(capture))
        self.visible: Sequence[int] = range(1, min(VISIBLE, len(capture)) + 1)
        self.inspected: int | None = None
        self.flow_table: FlowTable | None = None
        self.stream: FollowedStream | None = None
        self._rows: Sequence[Group] = ()
        self._row_frames: list[FrameSet] | None = None
        self._records: dict[int, PacketRecord] = {}
        self._flagged = _Ids()
        self._sessions: dict[str, _Ids] = {}

    def list_flows(self, table: FlowTable, rows: Sequence[Group]) -> None:
        self.flow_table, self._rows, self._row_frames = table, rows, None

    def extras(self, report: Report) -> dict[str, Any]:
        """How much of each row of the flow table is flagged and, just once, which flows it has."""
        extras: dict[str, Any] = {}
        if self._row_frames is None:
            self._row_frames = [
                frame_set(number for flow in row.flows for number in flow.numbers)
                for row in self._rows
            ]
            extras["row_flows"] = [
                [packet_id(flow.numbers[0]) for flow in row.flows] for row in self._rows
            ]
        extras["row_flagged"] = [(each & report.flagged).bit_count() for each in self._row_frames]
        if self.inspected:
            extras["payload_hex"] = self.capture.packet(self.inspected).payload.hex()
        return extras

    def fields(self, report: Report) -> dict[str, Any]:
        inspected = self.inspected
        if inspected and not (inspected in self._records and self._records[inspected].is_revealed):
            self._records[inspected] = packet_record(self.capture, inspected, revealed=True)
        for number in set(self.visible).difference(self._records):
            self._records[number] = packet_record(self.capture, number, revealed=False)
        return {
            "visible_packets": [self._records[number] for number in self.visible],
            "flagged_packet_ids": self._flagged.of(report.flagged),
            "grouped_sessions": self._grouped(report.sessions),
            "connection_graph_summary": self._summary,
            "packet_listing": self.listing,
            "inspected_packet": self._records[inspected] if inspected else None,
            "flow_table": self.flow_table,
            "followed_stream": self.stream,
        }

    def _grouped(self, sessions: Mapping[str, FrameSet]) -> dict[str, list[str]]:
        self._sessions = {name: self._sessions.get(name) or _Ids() for name in sessions}
        return {name: ids.of(sessions[name]) for name, ids in self._sessions.items()}

    @cached_property
    def _summary(self) -> dict[str, Any]:
        capture = self.capture
        hosts, (start, end) = capture.derived(talkers), capture.derived(time_span)
        bucket_seconds, counts = capture.derived(packets_over_time)
        return {
            "hosts": len(hosts),
            "flows": len(capture.conversations),
            "start_time": capture.packet(1).time_us / 1e6,
            "duration": (end - start) / 1e6,
            "top_talkers": [
                {"ip": host.address, "packets": host.packets, "bytes": host.size}
                for host in hosts[:_TOP]
            ],
            "top_connections": [dict(each) for each in capture.derived(_top_connections)],
            "traffic_over_time": {"bucket_seconds": bucket_seconds, "packets": list(counts)},
        }


def _top_connections(capture: Capture) -> list[dict[str, Any]]:
    return [
        {
            "client": pair.flows[0].client,
            "server": pair.flows[0].server,
            "flows": len(pair.flows),
            "packets": pair.packets,
        }
        for pair in roll_up(capture, capture.conversations, "client_server", "packets")[:_TOP]
    ]


class _Ids:
    """The ids of a set of frames that changes a little at a time."""

    def __init__(self) -> None:
        self._frames: FrameSet = 0
        self._ids: list[str] = []

    def of(self, frames: FrameSet) -> list[str]:
        if frames is not self._frames:
            changed = list(map(packet_id, members(frames ^ self._frames)))
            gone = set(changed).intersection(self._ids)
            ids = filterfalse(gone.__contains__, self._ids + changed)
            self._frames = frames
            self._ids = sorted(sorted(ids), key=len)  # pkt_9999 comes before pkt_10000
        return self._ids.copy()
