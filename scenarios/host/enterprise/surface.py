"""Features of each chain of sittings that should say nothing about guilt."""

from blueteam_env.scenarios.host.enterprise.scenario import EnterpriseScenario


def rows(scenario: EnterpriseScenario) -> list[tuple[dict[str, float], bool]]:
    """One row for each chain that left a program and began at a strange machine."""
    found = []
    for chain in scenario.key.chains:
        first, program = chain.sittings[0], scenario.tree.files.get(chain.program or "")
        if program and chain.marks:
            features: dict[str, float] = {
                "day": (scenario.clock.now.timestamp() - first.start) // 86400,
                "hour": scenario.clock.at(first.start).hour,
                "minutes": (first.end - first.start) / 60,
                "last_octet": int(first.address.rpartition(".")[2]),
                "name_length": len(first.account),
                "program_size": program.size,
                "program_age": program.ctime - program.mtime,
                "path_length": len(chain.program or ""),
            }
            found.append((features, chain.is_hostile))
    return found
