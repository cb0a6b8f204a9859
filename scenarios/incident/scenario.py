"""Three scenarios of one story, and the links between them."""

from dataclasses import dataclass, replace

from blueteam_env.graders.gateway import GatewayKey
from blueteam_env.graders.host import HostKey
from blueteam_env.graders.incident import LinksKey
from blueteam_env.graders.packet import PacketKey
from blueteam_env.scenarios.gateway.scenario import GatewayScenario
from blueteam_env.scenarios.host.scenario import HostScenario
from blueteam_env.scenarios.packet.scenario import PacketScenario
from blueteam_env.scenarios.scenario import Scenario

TIER = "breach"
Parts = tuple[PacketScenario, HostScenario, GatewayScenario]


@dataclass(frozen=True)
class IncidentKey:
    packet: PacketKey
    host: HostKey
    gateway: GatewayKey
    links: LinksKey


@dataclass(frozen=True, kw_only=True, eq=False)
class IncidentScenario(Scenario[IncidentKey]):
    sources: Parts  # for their evidence; `parts` gives them with this scenario's key
    clock_skew: int  # the seconds by which the host's clock is ahead of the other two

    @property
    def parts(self) -> Parts:
        packet, host, gateway = self.sources
        return (
            replace(packet, key=self.key.packet),
            replace(host, key=self.key.host),
            replace(gateway, key=self.key.gateway),
        )


def combine(parts: Parts, links: LinksKey, clock_skew: int) -> IncidentScenario:
    packet, host, gateway = parts
    key = IncidentKey(packet.key, host.key, gateway.key, links)
    return IncidentScenario(tier=TIER, key=key, sources=parts, clock_skew=clock_skew)
