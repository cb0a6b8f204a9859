"""A gateway scenario."""

from dataclasses import dataclass

from blueteam_env.evidence.gateway.traffic import Traffic
from blueteam_env.graders.gateway import GatewayKey
from blueteam_env.scenarios.scenario import Scenario

GENERAL_ALERT = "Some of the traffic is hostile."


@dataclass(frozen=True, kw_only=True, eq=False)
class GatewayScenario(Scenario[GatewayKey]):
    """The traffic that an agent sees, and the hidden set on which its rules are graded."""

    traffic: Traffic
    alert: str = GENERAL_ALERT  # what the brief says of the incident
