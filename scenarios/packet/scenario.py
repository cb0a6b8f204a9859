"""A capture with its answer key."""

from dataclasses import dataclass

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.graders.packet import PacketKey
from blueteam_env.scenarios.scenario import Scenario

PATTERNS = (
    "ddos",
    "web_bruteforce",
    "web_xss",
    "web_sql_injection",
    "dos_hulk",
    "dos_goldeneye",
    "dos_slowloris",
    "dos_slowhttptest",
    "heartbleed",
    "port_scan",
    "ssh_bruteforce",
    "dns_tunnel",
    "c2_beacon",
    "exfiltration",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class PacketScenario(Scenario[PacketKey]):
    capture: Capture
    patterns: tuple[str, ...] = PATTERNS  # the tags that the brief offers
    site: str = ""  # what the brief says of the network, such as its inside ranges
