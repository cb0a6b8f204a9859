"""Three episodes side by side, with one step budget and one report."""

from typing import Any, ClassVar

from blueteam_env.envs.episode import Episode
from blueteam_env.envs.gateway.episode import GatewayEpisode
from blueteam_env.envs.host.episode import HostEpisode
from blueteam_env.envs.incident.brief import brief
from blueteam_env.envs.incident.models import IncidentReport
from blueteam_env.envs.models import Review
from blueteam_env.envs.packet.episode import PacketEpisode
from blueteam_env.envs.packet.selection import number_of
from blueteam_env.envs.verbs import Verb, verb
from blueteam_env.errors import ActionError
from blueteam_env.evidence.packets.record import packet_id
from blueteam_env.graders.grade import Grade
from blueteam_env.graders.incident import Links, grade, right_links
from blueteam_env.scenarios.incident.scenario import IncidentScenario

_PARTS: dict[str, type[Episode[Any]]] = {
    "packet": PacketEpisode,
    "host": HostEpisode,
    "gateway": GatewayEpisode,
}


class IncidentEpisode(Episode[IncidentScenario]):
    verbs: ClassVar[dict[str, Verb]] = {
        name: each.through(part)
        for part, episode in _PARTS.items()
        for name, each in episode.verbs.items()
        if name != "submit_report"
    }

    def __init__(self, scenario: IncidentScenario) -> None:
        super().__init__(scenario)
        packet, host, gateway = scenario.parts
        self.packet = PacketEpisode(packet)
        self.host = HostEpisode(host)
        self.gateway = GatewayEpisode(gateway)
        self.links = Links()

    def brief(self) -> str:
        return brief(self.scenario)

    def opening(self) -> str:
        return "\n\n".join(f"[{name}]\n{part.opening()}" for name, part in self._parts().items())

    @verb()
    def submit_report(self, report: IncidentReport | None = None) -> str:
        """Hand in the sessions, the rules in place and the report, and end the episode.

        Args:
            report: What happened on the host, and the three links. Leave out what is unknown.
        """
        report = report or IncidentReport()
        request_id = (report.entry_request_id or "").strip() or None
        if request_id and all(each.request_id != request_id for each in self.gateway.gateway.log):
            raise ActionError(
                f"report.entry_request_id: there is no request {request_id!r:.40}; "
                "query_traffic with group_by=request shows the ids"
            )
        claimed = report.download_packet_id
        download = number_of(self.packet.capture, claimed) if claimed else None
        self.host.submit_report(report)  # the last thing that can be a mistake
        self.packet.submit_report()
        self.gateway.submit_report()
        self.links, self.submitted = Links(report.first_attacker_ip, request_id, download), True
        return "Report submitted."

    def advance(self) -> str:
        news = self.gateway.advance()
        return news if self.gateway.gateway.rules else ""

    def fields(self, *, full: bool, score: float | None) -> dict[str, Any]:
        every = (part.fields(full=full, score=score) for part in self._parts().values())
        return {name: value for fields in every for name, value in fields.items()}

    def extras(self) -> dict[str, Any]:
        return self.packet.extras() | self.gateway.extras()

    def grade(self) -> Grade:
        packet, host, gateway = (part.grade() for part in self._parts().values())
        return grade(packet, host, gateway, self.links, self.scenario.key.links)

    def potential(self) -> float:
        return sum(part.potential() for part in self._parts().values()) / 4

    def solution(self) -> list[dict[str, Any]]:
        (submission,) = self.host.solution()
        submission["report"] |= self._true_links()
        return [*self.packet.solution()[:-1], *self.gateway.solution()[:-1], submission]

    def review(self) -> Review:
        reviews = {name: part.review() for name, part in self._parts().items()}
        right = right_links(self.links, self.scenario.key.links)
        missed = [f"{name}: {line}" for name, each in reviews.items() for line in each.missed]
        missed += [
            f"{name} is {true}" for name, true in self._true_links().items() if not right[name]
        ]
        accused = [f"{name}: {line}" for name, r in reviews.items() for line in r.wrongly_accused]
        return Review(missed=missed, wrongly_accused=accused)

    def _parts(self) -> dict[str, Episode[Any]]:
        """The three episodes, brought up to date: only the packet grade charges for mistakes."""
        self.packet.steps, self.packet.mistakes = self.steps, self.mistakes
        return {name: getattr(self, name) for name in _PARTS}

    def _true_links(self) -> dict[str, str]:
        key = self.scenario.key.links
        return {
            "first_attacker_ip": key.first_attacker_ip,
            "entry_request_id": key.entry_request_id,
            "download_packet_id": packet_id(min(key.download_packets)),
        }
