"""What the agent is told: the three environments' own words, and how their sources fit together."""

from blueteam_env.envs.gateway import episode as gateway_brief
from blueteam_env.envs.host import brief as host_brief
from blueteam_env.envs.packet import brief as packet_brief
from blueteam_env.scenarios.incident.scenario import IncidentScenario

_GOAL = (
    "An intruder broke into a host through its web application; others attack it and fail. "
    "Four parts count equally."
)
_CAPTURE = (
    "Group and tag every attack, whoever's it is, and name the entry point (any packet of the "
    "first malicious connection)."
)
_OWN_PATTERNS = (
    "web_probe is a scanner's whole visit, web_shell trying to upload one or calling it, "
    "remote_shell the intruder's session, tool_download whatever they fetched."
)
_LINKS = (
    "The report also has first_attacker_ip (the intruder's first address at the application), "
    "entry_request_id (the request that gave them their way in) and download_packet_id (any packet "
    "of the connection that fetched the backdoor)."
)


def brief(scenario: IncidentScenario) -> str:
    packet, host, _ = scenario.sources
    skew = f"{abs(scenario.clock_skew)} s {'behind' if scenario.clock_skew < 0 else 'ahead of'}"
    return "\n".join(
        [
            _GOAL,
            f"1. {packet.site} {_CAPTURE} {packet_brief.SESSIONS} Filters are Wireshark's.",
            f"{packet_brief.patterns(packet.patterns)}\n{_OWN_PATTERNS}",
            f"2. {host_brief.setting(host)} Its clock is {skew} the other two sources'; report "
            f"times by it. {host_brief.questions(host)}",
            f"3. At the gateway, block the attacks that go on. {gateway_brief.GRADING}",
            f"4. {_LINKS} Parts 2 and 4 count only if you submit.",
        ]
    )
