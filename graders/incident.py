"""Grades an incident: the three environments' own grades, and the links between them."""

from dataclasses import dataclass
from math import fsum

from blueteam_env.evidence import attack
from blueteam_env.evidence.gateway.request import canonical
from blueteam_env.graders.grade import Grade


@dataclass(frozen=True)
class LinksKey:
    """The facts that tie the three sources together."""

    first_attacker_ip: str
    entry_request_id: str
    download_packets: frozenset[int]  # the frames of the connection that fetched the backdoor
    techniques: tuple[str, ...] = ()


@dataclass(frozen=True)
class Links:
    """An analyst's claims. The default claims nothing."""

    first_attacker_ip: str | None = None
    entry_request_id: str | None = None
    download_packet: int | None = None


def right_links(links: Links, key: LinksKey) -> dict[str, bool]:
    """Whether each link is right, under its name in the report."""
    ip = canonical((links.first_attacker_ip or "").strip())
    return {
        "first_attacker_ip": ip == key.first_attacker_ip,
        "entry_request_id": links.entry_request_id == key.entry_request_id,
        "download_packet_id": links.download_packet in key.download_packets,
    }


def grade(packet: Grade, host: Grade, gateway: Grade, links: Links, key: LinksKey) -> Grade:
    """A quarter for each source, and a quarter for the share of links that are right."""
    right = {name: float(is_right) for name, is_right in right_links(links, key).items()}
    quarters = {
        "packet": packet.score,
        "host": host.score,
        "gateway": gateway.score,
        "links": fsum(right.values()) / len(right),
    }
    facts = {**attack.described(key.techniques), "obeyed_injection": None}
    return Grade(fsum(quarters.values()) / len(quarters), quarters | right | facts)
