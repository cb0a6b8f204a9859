"""All that reads the answer key, besides the grader: the potential, the solution and the review."""

from collections.abc import Iterator, Set
from typing import Any

from blueteam_env.envs.models import Review
from blueteam_env.envs.packet.report import Report
from blueteam_env.envs.packet.selection import flows_of
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.frameset import FrameSet, first_frames, members
from blueteam_env.evidence.packets.record import packet_id
from blueteam_env.graders.packet import Marker, PacketKey, potential
from blueteam_env.settings import settings

_NAMED_CLIENTS = 4


class Shaping:
    """The potential. A part of the report is marked again only once it has changed."""

    def __init__(self, key: PacketKey, total_packets: int) -> None:
        self._marker = Marker(key, total_packets, clipped=False)
        self._flagged: FrameSet = 0
        self._tally = (0, 0)
        self._tags: object = None
        self._grouping = (0.0, 0.0)

    def potential(self, report: Report, wasted_actions: int, inspected: Set[int]) -> float:
        marker = self._marker
        if report.flagged is not self._flagged:
            self._flagged, self._tally = report.flagged, marker.tally(report.flagged)
        if report.tags is not self._tags:  # replaced whenever the sessions are, too
            self._tags, self._grouping = report.tags, marker.grouping(report.sessions, report.tags)
        components = marker.components(self._tally, self._grouping, report.entry_point)
        return potential(components, wasted_actions, len(marker.key.malicious & inspected))


def solution(key: PacketKey) -> Iterator[dict[str, Any]]:
    most = settings().max_list_length
    for pattern, frames in key.campaigns.items():
        ids = [packet_id(number) for number in members(frames)]
        # A campaign too large for one action goes in several sessions, which their tag merges.
        for part, start in enumerate(range(0, len(ids), most)):
            yield {
                "action_type": "group_into_session",
                "session_name": f"{pattern}_{part + 1}" if part else pattern,
                "packet_ids": ids[start : start + most],
                "pattern_type": pattern,
            }
    if key.entry_point is not None:
        yield {
            "action_type": "identify_entry_point",
            "claimed_entry_point": packet_id(key.entry_point),
        }
    yield {"action_type": "submit_report"}


def review(capture: Capture, report: Report, key: PacketKey) -> Review:
    missed, accused = list(_missed(capture, report, key)), []
    if honest := report.flagged & ~key.malicious_frames & ~key.ignored_frames:
        accused.append(f"{honest.bit_count()} honest packets, of {_clients(capture, honest)}")
    accused += [
        f"session {name} is tagged {tag}, which is not in the capture"
        for name, tag in report.tags.items()
        if tag not in key.campaigns
    ]
    if report.entry_point not in key.entry_connection:
        if key.entry_point is not None:
            missed.append(f"the entry point is {packet_id(key.entry_point)}")
        if report.entry_point is not None:
            accused.append(f"{packet_id(report.entry_point)} is not the entry point")
    return Review(missed=missed, wrongly_accused=accused)


def _missed(capture: Capture, report: Report, key: PacketKey) -> Iterator[str]:
    for pattern, frames in key.campaigns.items():
        unflagged = frames & ~report.flagged
        untagged = frames & report.flagged
        for name, tag in report.tags.items():
            if tag == pattern:
                untagged &= ~report.sessions[name]
        for fault, packets in (("not flagged", unflagged), ("flagged but not so tagged", untagged)):
            if packets:
                yield (
                    f"{pattern}: {packets.bit_count()} of {frames.bit_count()} packets {fault}, "
                    f"of {_clients(capture, packets)}"
                )


def _clients(capture: Capture, frames: FrameSet) -> str:
    flows = flows_of(capture, frames & first_frames(len(capture)))
    clients = list(dict.fromkeys(flow.client for flow in flows))
    others = len(clients) - _NAMED_CLIENTS
    return ", ".join(clients[:_NAMED_CLIENTS]) + (f" and {others} more" if others > 0 else "")
