"""Features that should say nothing about a client's guilt, for the audit's decision tree."""

import zlib

from blueteam_env.evidence.gateway.request import address
from blueteam_env.scenarios.gateway.scenario import GatewayScenario


def rows(scenario: GatewayScenario) -> list[tuple[dict[str, float], bool]]:
    """One row for each client of the hidden set, the only place where guilt is recorded."""
    key = scenario.key
    table = []
    for client, positions in key.hidden.by_client.items():
        # A busy client's first request is early just because it is busy, so take any one of them.
        position = positions[zlib.crc32(client.encode()) % len(positions)]
        parsed = address(client)
        octets = parsed.packed[-4:] if parsed else bytes(4)
        features = {f"octet_{n}": float(octet) for n, octet in enumerate(octets, 1)} | {
            "address_length": len(client),
            "position": position / len(key.hidden_requests),
            "fraction_of_second": key.hidden_requests[position].timestamp % 1,
        }
        table.append((features, position in key.malicious))
    return table
