"""The incident environment's models: those of the other three, together."""

from pydantic import Field

from blueteam_env.envs.gateway.models import GatewayAction, GatewayObservation
from blueteam_env.envs.host.models import ForensicReport, HostAction, HostObservation
from blueteam_env.envs.packet.models import PacketAction, PacketObservation


class IncidentReport(ForensicReport):
    """What happened on the host, and three links between the sources."""

    first_attacker_ip: str | None = Field(default=None, description="The intruder's first address.")
    entry_request_id: str | None = Field(default=None, description="Such as req_0042.")
    download_packet_id: str | None = Field(default=None, description="Such as pkt_0042.")


class IncidentAction(PacketAction, HostAction, GatewayAction):
    """Any packet, host or gateway verb."""

    group_by: str | None = None  # type: ignore[assignment]  # two verbs, each with its own choices
    report: IncidentReport | None = None


class IncidentObservation(PacketObservation, HostObservation, GatewayObservation):
    """The fields of all three environments."""
