"""Features of the outside addresses in a host's logs that should say nothing about guilt."""

import re

from blueteam_env.evidence.gateway.request import address
from blueteam_env.scenarios.host.scenario import HostScenario

_ATTEMPT = re.compile(
    r"^(.*) (?:Accepted \w+|Failed password) for (?:invalid user )?(\S+) "
    r"from (\d+\.\d+\.\d+\.\d+) port (\d+)",
    re.MULTILINE,
)


def rows(scenario: HostScenario) -> list[tuple[dict[str, float], bool]]:
    """One row for each outside address, from its first attempt on an account that exists."""
    tree, clock = scenario.tree, scenario.clock
    logs = "".join(tree.files[path].text.decode() for path in tree.under("/var/log"))
    attempts = sorted(_ATTEMPT.findall(logs), key=lambda each: clock.read_line(each[0]) or 0)
    first: dict[str, tuple[str, str]] = {}
    for _, user, ip, port in attempts:
        if f"/home/{user}" in tree.directories and (parsed := address(ip)) and parsed.is_global:
            first.setdefault(ip, (user, port))
    return [
        (
            {
                "position": number / len(first),
                "source_port": int(port),
                "name_length": len(user),
                **{f"octet_{place}": int(octet) for place, octet in enumerate(ip.split("."), 1)},
            },
            ip == scenario.key.report.initial_ip,
        )
        for number, (ip, (user, port)) in enumerate(first.items())
    ]
