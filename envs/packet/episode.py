"""One investigation of a capture."""

from abc import ABC
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import Field

from blueteam_env.envs.episode import Episode
from blueteam_env.envs.models import Review
from blueteam_env.envs.packet import brief, marking
from blueteam_env.envs.packet.flows import flow_page, overview
from blueteam_env.envs.packet.models import FlowTable, PacketListing
from blueteam_env.envs.packet.packets import packet_detail, packet_list
from blueteam_env.envs.packet.paging import check_offset
from blueteam_env.envs.packet.report import Report
from blueteam_env.envs.packet.selection import chosen, flows_of, matching, number_of
from blueteam_env.envs.packet.stream import follow
from blueteam_env.envs.packet.tasks import TASKS
from blueteam_env.envs.packet.workbench import VISIBLE, Workbench
from blueteam_env.envs.verbs import verb
from blueteam_env.errors import ActionError
from blueteam_env.evidence.packets.frameset import FrameSet, members
from blueteam_env.evidence.packets.record import packet_id as id_of
from blueteam_env.evidence.packets.statistics import GroupBy, SortBy, roll_up
from blueteam_env.graders.grade import Grade
from blueteam_env.graders.packet import PacketAnswer, grade
from blueteam_env.scenarios.packet.scenario import CaptureScenario, PacketScenario

S = TypeVar("S", bound=CaptureScenario[Any])
Offset = Annotated[int, Field(ge=0, le=1 << 31)]
Limit = Annotated[int, Field(ge=1, le=VISIBLE)]
Ids = list[str] | str | None

_MAX_NAME_LENGTH = 80


class CaptureEpisode(Episode[S], ABC):
    """The verbs on a capture, and the report that they build. A subclass briefs and grades."""

    def __init__(self, scenario: S) -> None:
        super().__init__(scenario)
        self.capture = scenario.capture
        self.report = Report()
        self.repeats = 0  # inspections and flags that added nothing
        self._revealed: set[int] = set()
        self._pages_read: set[tuple[int, int]] = set()
        self._workbench = Workbench(self.capture)

    def opening(self) -> str:
        return self.capture.derived(overview)

    @verb(read_only=True, slow=True)
    def list_flows(
        self,
        filter: str = "",
        group_by: GroupBy | None = None,
        sort_by: SortBy | None = None,
        offset: Offset = 0,
        limit: Limit = 25,
    ) -> str:
        """List the conversations, with the first request of each, or roll them up.

        Args:
            filter: A Wireshark display filter. A flow is listed if any of its packets matches.
            group_by: Give one row for each of these, instead of each flow.
            sort_by: Largest first, or by start. Flows default to start, groups to packets.
            offset: Rows to skip.
            limit: Rows to show.
        """
        capture, order = self.capture, sort_by or ("packets" if group_by else "start")
        flows = flows_of(capture, matching(capture, filter)) if filter else capture.conversations
        groups = roll_up(capture, flows, group_by, order)
        check_offset(offset, len(groups), "rows")
        table = FlowTable(
            filter=filter, group_by=group_by, sort_by=order, offset=offset, matched=len(groups)
        )
        rows = groups[offset : offset + limit]
        text = flow_page(capture, table, rows)
        self._workbench.list_flows(table, rows[: len(table.flows) + len(table.groups)])
        return text

    @verb(read_only=True, slow=True)
    def list_packets(self, filter: str = "", offset: Offset = 0, limit: Limit = 25) -> str:
        """List the packets that match a filter.

        Args:
            filter: A Wireshark display filter; without one, all packets.
            offset: Rows to skip.
            limit: Rows to show.
        """
        frames = matching(self.capture, filter)
        total = frames.bit_count()
        check_offset(offset, total, "matching packets")
        self._workbench.visible = visible = members(frames, offset, VISIBLE)
        self._workbench.listing = PacketListing(filter=filter, offset=offset, matched=total)
        return packet_list(self.capture, visible[:limit], offset, total, self.report.flagged)

    @verb(read_only=True, slow=True)
    def follow_stream(self, packet_id: str, offset: Offset = 0) -> str:
        """Show what both sides said in a packet's conversation.

        Args:
            packet_id: Any packet of the conversation, such as pkt_0008.
            offset: Rows to skip.
        """
        flow = self.capture.conversation(number_of(self.capture, packet_id))
        self._workbench.stream, text = follow(self.capture, flow, offset)
        return text

    @verb(read_only=True)
    def inspect_packet(self, packet_id: str, offset: Offset = 0) -> str:
        """Show one packet's headers and payload.

        Args:
            packet_id: Such as pkt_0008.
            offset: Bytes of the payload to skip.
        """
        number = number_of(self.capture, packet_id)
        text = packet_detail(self.capture, number, offset)
        self.repeats += (number, offset) in self._pages_read
        self._pages_read.add((number, offset))
        self._revealed.add(number)
        self._workbench.inspected = number
        return text

    @verb(slow=True)
    def flag_as_suspicious(
        self,
        packet_id: str | None = None,
        packet_ids: Ids = None,
        filter: str | None = None,
        whole_flows: bool = False,
    ) -> str:
        """Mark packets as malicious.

        Args:
            packet_id: One packet.
            packet_ids: Several packets.
            filter: Every packet that this Wireshark display filter matches.
            whole_flows: Also take the rest of these packets' conversations.
        """
        frames = self._chosen(packet_id, packet_ids, filter, whole_flows)
        added = self.report.flag(frames)
        self.repeats += not added
        if added:
            return f"Flagged {added} more. {self._standing()}"
        return (
            f"{'Those were flagged already' if frames else 'No packet matches'}. {self._standing()}"
        )

    @verb(slow=True)
    def group_into_session(
        self,
        session_name: str,
        packet_id: str | None = None,
        packet_ids: Ids = None,
        filter: str | None = None,
        whole_flows: bool = False,
        pattern_type: str | None = None,
    ) -> str:
        """Flag packets and make them one session, taking them out of any other.

        Args:
            session_name: A name of your choice. A session that has it already is replaced.
            packet_id: One packet.
            packet_ids: Several packets.
            filter: Every packet that this Wireshark display filter matches.
            whole_flows: Also take the rest of these packets' conversations.
            pattern_type: Tag the session too, as tag_pattern does.
        """
        name = _session_name(session_name)
        pattern = None if pattern_type is None else self._pattern(pattern_type)
        frames = self._chosen(packet_id, packet_ids, filter, whole_flows)
        if not frames:
            raise ActionError("no packet matches the filter, and a session needs at least one")
        self.report.group(name, frames)
        if pattern:
            self.report.tag(name, pattern)
        tag = f"tagged {self.report.tags[name]}" if name in self.report.tags else "not tagged yet"
        return f"Session {name} has {frames.bit_count()} packets, {tag}. {self._standing()}"

    @verb(slow=True)
    def unflag(
        self,
        packet_id: str | None = None,
        packet_ids: Ids = None,
        filter: str | None = None,
        whole_flows: bool = False,
    ) -> str:
        """Take back the flag on packets, and take them out of their sessions.

        Args:
            packet_id: One packet.
            packet_ids: Several packets.
            filter: Every packet that this Wireshark display filter matches.
            whole_flows: Also take the rest of these packets' conversations.
        """
        frames = self._chosen(packet_id, packet_ids, filter, whole_flows)
        return f"Unflagged {self.report.unflag(frames)}. {self._standing()}"

    @verb()
    def tag_pattern(self, session_name: str, pattern_type: str) -> str:
        """Say which kind of attack a session is.

        Args:
            session_name: A session that you have grouped.
            pattern_type: One of the patterns that the task lists.
        """
        name, pattern = _session_name(session_name), self._pattern(pattern_type)
        self.report.tag(name, pattern)
        return f"Session {name} is tagged {pattern}."

    @verb()
    def identify_entry_point(self, claimed_entry_point: str) -> str:
        """Name the first malicious packet.

        Args:
            claimed_entry_point: Its id, or any in its connection; "none" withdraws the claim.
        """
        if claimed_entry_point.strip().lower() == "none":
            self.report.entry_point = None
            return "No entry point is named."
        self.report.entry_point = number_of(self.capture, claimed_entry_point)
        return f"The entry point is {id_of(self.report.entry_point)}."

    @verb()
    def submit_report(self) -> str:
        """End the investigation and hand in the flags, sessions, tags and entry point."""
        self.submitted = True
        return f"Report submitted. {self._standing()}"

    def fields(self, *, full: bool, score: float | None) -> dict[str, Any]:
        report = self.report
        fields = {
            "step_number": self.steps,
            "total_packets": len(self.capture),
            "tagged_patterns": dict(report.tags),
            "claimed_entry_point": report.entry_point and id_of(report.entry_point),
            "current_score_estimate": report.completeness if score is None else score,
        }
        if not full:
            return fields
        offered = {"pattern_types": list(self.scenario.patterns)}
        return fields | offered | self._workbench.fields(report)

    def extras(self) -> dict[str, Any]:
        return self._workbench.extras(self.report)

    def answer(self) -> PacketAnswer:
        report = self.report
        return PacketAnswer(
            total_packets=len(self.capture),
            flagged=report.flagged,
            sessions=report.sessions,
            tags=report.tags,
            entry_point=report.entry_point,
            wasted_actions=self.mistakes + self.repeats,
            submitted=self.submitted,
        )

    def _chosen(
        self, one: str | None, many: Ids, filter: str | None, whole_flows: bool
    ) -> FrameSet:
        return chosen(self.capture, one, many, filter, whole_flows)

    def _pattern(self, given: str) -> str:
        pattern = given.strip().lower()
        if pattern not in self.scenario.patterns:
            offered = ", ".join(self.scenario.patterns)
            raise ActionError(f"unknown pattern_type {given[:40]!r}; use one of: {offered}")
        return pattern

    def _standing(self) -> str:
        return f"In all: flagged={self.report.flagged_count} sessions={len(self.report.sessions)}"


class PacketEpisode(CaptureEpisode[PacketScenario]):
    def brief(self) -> str:
        may_be_clean = any(task.may_be_clean for task in TASKS if task.name == self.scenario.tier)
        lines = (
            f"{brief.GOAL} {brief.MAY_BE_CLEAN}" if may_be_clean else brief.GOAL,
            self.scenario.site,
            brief.SESSIONS,
            brief.patterns(self.scenario.patterns),
            brief.GRADING,
            brief.FILTERS,
        )
        return "\n".join(filter(None, lines))

    def grade(self) -> Grade:
        return grade(self.answer(), self.scenario.key)

    def potential(self) -> float:
        return self._shaping.potential(self.report, self.mistakes + self.repeats, self._revealed)

    def solution(self) -> list[dict[str, Any]]:
        return list(marking.solution(self.scenario.key))

    def review(self) -> Review:
        return marking.review(self.capture, self.report, self.scenario.key)

    @cached_property
    def _shaping(self) -> marking.Shaping:
        return marking.Shaping(self.scenario.key, len(self.capture))


def _session_name(given: str) -> str:
    name = given.strip()
    if not (0 < len(name) <= _MAX_NAME_LENGTH and name.isprintable()):
        raise ActionError(f"session_name must be 1 to {_MAX_NAME_LENGTH} printable characters")
    return name
