"""What can be seen of a connection without asking whose it is. None of it should tell."""

from ipaddress import ip_address

from blueteam_env.scenarios.packet.enterprise.scenario import EnterpriseScenario


def rows(scenario: EnterpriseScenario) -> list[tuple[dict[str, float], bool]]:
    """One row for each graded connection that opens a shell, which honest people open too."""
    capture, key, table = scenario.capture, scenario.key, []
    for flow in capture.conversations:
        number = flow.numbers[0]
        if flow.server_port in (22, 135, 3389, 5985) and flow.sent and number in key.weights:
            packet = capture.packet(number)
            features = {
                "source_port": packet.src_port % 1000,
                "ip_id": packet.ip_id,
                "sequence": packet.seq,
                "microsecond": packet.time_us % 1_000_000,
                "last_octet": ip_address(flow.server).packed[-1],
            }
            table.append((dict[str, float](features), number in key.malicious))
    return table
