"""What can be seen of each outside party without reading its traffic. None of it should tell."""

from blueteam_env.evidence.gateway.request import address
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.packet.scenario import PacketScenario


def rows(scenario: PacketScenario) -> list[tuple[dict[str, float], bool]]:
    """One row for each client on the internet.

    The features are those of one of its connections, taken at random. Its first would come early
    merely because it has many, and how much a party does is evidence, not surface.
    """
    capture = scenario.capture
    malicious = frozenset[int]().union(*scenario.key.sessions.values())
    openings: dict[str, list[int]] = {}
    for conversation in capture.conversations:
        openings.setdefault(conversation.client, []).append(conversation.numbers[0])
    table, dice = [], Dice(str(len(capture)).encode())
    for client, numbers in openings.items():
        parsed = address(client)  # a frame that is not IP has a MAC address, or none
        if not (parsed and parsed.is_global):
            continue
        number = dice.pick(numbers)
        packet, octets = capture.packet(number), parsed.packed[-4:]
        features = {
            "position": number / len(capture),
            "ttl": packet.ttl,
            "source_port": packet.src_port,
            "ip_id": packet.ip_id,
            "name_length": len(client),
            **{f"octet_{place}": octet for place, octet in enumerate(octets, 1)},
        }
        table.append((features, not malicious.isdisjoint(numbers)))
    return table
