"""Features that should say nothing about which outside client is the intruder."""

from ipaddress import ip_address

from blueteam_env.scenarios.incident.scenario import IncidentScenario


def rows(scenario: IncidentScenario) -> list[tuple[dict[str, float], bool]]:
    """One row for each client in the gateway's backlog."""
    _, _, gateway = scenario.parts
    agents = {request.ip: request.user_agent for request in gateway.traffic.backlog}
    guilty = {scenario.key.links.first_attacker_ip, scenario.key.host.report.initial_ip}
    return [
        (
            {f"octet_{place}": octet for place, octet in enumerate(ip_address(ip).packed, 1)}
            | {"address_length": len(ip), "agent_length": len(agent)},
            ip in guilty,
        )
        for ip, agent in agents.items()
    ]
