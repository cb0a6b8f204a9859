"""An inquiry into a packet capture."""

from blueteam_env.envs.packet import brief
from blueteam_env.envs.packet.episode import CaptureEpisode
from blueteam_env.envs.packet.flows import flow_record, flow_row
from blueteam_env.envs.packet.packets import packet_detail
from blueteam_env.envs.packet.selection import flows_of
from blueteam_env.envs.verbs import verb
from blueteam_env.evaluation.investigation.inquiry import MOST_CITED, Finding, Inquiry, Summary
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.frameset import FrameSet
from blueteam_env.scenarios.packet.scenario import OWN_TIER, PATTERNS, CaptureScenario


class CaptureInquiry(Inquiry[CaptureScenario[None]], CaptureEpisode[CaptureScenario[None]]):
    environment = "packet"

    @staticmethod
    def of(capture: Capture) -> CaptureScenario[None]:
        patterns = (*PATTERNS, "other")
        return CaptureScenario(tier=OWN_TIER, key=None, capture=capture, patterns=patterns)

    def assignment(self) -> str:
        patterns = brief.patterns(self.scenario.patterns)
        return "\n".join([brief.GOAL, brief.SESSIONS, patterns, brief.FILTERS])

    @verb()
    def submit_report(self, summary: Summary = "") -> str:
        """End the investigation and hand in the flags, sessions, tags and entry point.

        Args:
            summary: What happened, in a few sentences.
        """
        self.summary = summary
        return super().submit_report()

    def findings(self) -> list[Finding]:
        report, found = self.report, []
        if report.entry_point:
            packet = packet_detail(self.capture, report.entry_point, 0)
            found.append(Finding.citing("The attack begins with this packet", [packet]))
        ungrouped = report.flagged
        for name, frames in report.sessions.items():
            found.append(self._flows(f"{name} ({report.tags.get(name, 'not tagged')})", frames))
            ungrouped &= ~frames
        return [*found, self._flows("Suspicious", ungrouped)] if ungrouped else found

    def _flows(self, name: str, frames: FrameSet) -> Finding:
        flows = flows_of(self.capture, frames)
        rows = [flow_row(flow_record(self.capture, each)) for each in flows[:MOST_CITED]]
        claim = f"{name}: {frames.bit_count():,} packets of these conversations"
        return Finding.citing(claim, rows, len(flows) - len(rows))
