"""packet/enterprise: find intrusions in days of an organisation's traffic."""

from dataclasses import replace
from typing import Any

from blueteam_env.envs.environment import ladder
from blueteam_env.envs.models import Review
from blueteam_env.envs.packet import brief
from blueteam_env.envs.packet.enterprise_review import review
from blueteam_env.envs.packet.episode import CaptureEpisode, Ids
from blueteam_env.envs.sql import SqlEpisode
from blueteam_env.errors import ActionError
from blueteam_env.evidence.packets.frameset import FrameSet
from blueteam_env.evidence.packets.record import packet_id
from blueteam_env.evidence.packets.tables import schema
from blueteam_env.evidence.siem.schema import Schema
from blueteam_env.graders import packet_enterprise as grader
from blueteam_env.graders.grade import Grade
from blueteam_env.graders.packet import PAID_IN_ADVANCE, PacketAnswer, waste
from blueteam_env.scenarios.levels import level_rows
from blueteam_env.scenarios.packet.enterprise.scenario import EnterpriseScenario, stages

_GOAL = """\
Find the intrusions in this organisation's traffic. There may be one intruder or two, and each may \
come twice; about one capture in ten is clean: then submit with nothing flagged or named. Group \
their connections into one session for each technique, tag it, name a connection by which an \
intruder came in as the entry point, and submit."""
_RULES = """\
Much honest work looks like an attack. Staff may do anything in person, from their own \
workstation or registered home computer, install programs that call home, and use shares and \
the shared desktop from any computer. But whoever comes from outside in another way (on the VPN \
from another device, through a program that takes orders from a site, or through the public site) \
needs a ticket to open or try a shell or desktop on a machine, or to send data out. \
A ticket vouches for such a visit only if it covers its time and names its origin, \
every such machine and every destination. \
Honest visits keep to that; any other is an intrusion from its first connection to its last. \
Intruders pass for staff where they can, and names can be borrowed. Scans and guesses from the \
internet that got nowhere are no intrusion."""
_TAP = """\
The tap is on the core switch, and keeps only the start and the end of each connection. query \
reads Zeek's tables of it, where frame is a connection's first packet and serves as a packet id. \
Flagging a packet flags its connection, grouping also flags, and sessions with one tag are \
merged."""
_GRADING = """\
Graded: flagged connections 45%, sessions 25%, tags 20%, entry point 10%. Each technique weighs \
the same, however many connections it has, and each honest activity flagged weighs half as much \
against you. An intruder's lookups and Kerberos tickets on the way count neither way. \
Invalid actions and repeats cost a little. If the steps run out, the work so far is graded."""


class EnterpriseEpisode(SqlEpisode[EnterpriseScenario], CaptureEpisode[EnterpriseScenario]):
    def brief(self) -> str:
        tags = [f"{tag} ({stage['about']})" for tag, stage in stages().items()]
        return "\n".join((_GOAL, _RULES, _TAP, brief.patterns(tags), _GRADING, brief.FILTERS))

    def schema(self) -> Schema:
        return schema()

    def opening(self) -> str:
        case, capture = self.scenario.case, self.capture
        tables = [
            f"{name} ({table.about}; {case.rows.get(name, 0):,} rows): {' '.join(table.main)}"
            for name, table in schema().items()
        ]
        size = f"Capture: {len(capture)} packets in {len(capture.conversations)} flows. Tables:"
        return "\n".join((case.about, size, *tables, case.lead))

    def answer(self) -> PacketAnswer:
        answer = super().answer()
        entry = answer.entry_point and self.capture.conversation(answer.entry_point).numbers[0]
        return replace(answer, entry_point=entry)

    def grade(self) -> Grade:
        return grader.grade(self.answer(), self.scenario.key)

    def potential(self) -> float:
        answer = self.answer()
        parts = grader.components(answer, self.scenario.key, floor=-1)
        return PAID_IN_ADVANCE * (grader.weighted(parts) - waste(answer.wasted_actions))

    def solution(self) -> list[dict[str, Any]]:
        return [action for action, _ in self._guide()]

    def reasons(self) -> list[str]:
        return [why for _, why in self._guide()[:-1]]

    def review(self) -> Review:
        return review(self.answer(), self.scenario.key)

    def _guide(self) -> list[tuple[dict[str, Any], str]]:
        """It walks the trail, and reports what that showed."""
        key = self.scenario.key
        steps: list[tuple[dict[str, Any], str]] = [
            ({"action_type": "query", "sql": hop.sql}, hop.why) for hop in key.trail
        ]
        for tag, frames in key.campaigns.items():
            session = {"session_name": tag, "packet_ids": [*map(packet_id, frames)]}
            action = {"action_type": "group_into_session", **session, "pattern_type": tag}
            steps.append((action, f"In the chains that no ticket covers, these are {tag}."))
        if key.entries:
            entry = {
                "claimed_entry_point": packet_id(min(key.entries & key.malicious or key.entries))
            }
            steps.append(({"action_type": "identify_entry_point", **entry}, "A chain begins here."))
        return [*steps, ({"action_type": "submit_report"}, "")]

    def _chosen(
        self, one: str | None, many: Ids, filter: str | None, whole_flows: bool
    ) -> FrameSet:
        return super()._chosen(one, many, filter, whole_flows=True)

    def _pattern(self, given: str) -> str:
        """A sub-technique of a tag means that tag, as does the parent of only one."""
        asked, offered = given.strip().upper(), self.scenario.patterns
        fits = [tag for tag in offered if tag in (asked, asked.partition(".")[0])]
        fits = fits or [tag for tag in offered if tag.partition(".")[0] == asked]
        if len(fits) != 1:
            raise ActionError(
                f"unknown pattern_type {given[:40]!r}; use one of: {', '.join(offered)}"
            )
        return fits[0]


_PACKAGE = "blueteam_env.scenarios.packet.enterprise"
_AGENTS = "blueteam_env.baselines.packet.enterprise"
LEVELS = ladder(
    level_rows("enterprise", "packet/enterprise/data/levels.toml"),
    "Find intrusions in days of an organisation's traffic, and clear the honest look-alikes.",
    f"{_PACKAGE}.files:generate",
    reference_bar=0.98,
    episode=EnterpriseEpisode,
    load=f"{_PACKAGE}.files:load",
    export=f"{_PACKAGE}.files:export",
    surface=f"{_PACKAGE}.surface:rows",
    analyst=f"{_AGENTS}:analyst",
    blind_agents=f"{_AGENTS}:BLIND",
    shortcut_agents=f"{_AGENTS}:SHORTCUTS",
)
