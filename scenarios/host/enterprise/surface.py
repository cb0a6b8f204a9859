"""Features of each chain of sittings that should say nothing about guilt."""

from blueteam_env.scenarios.host.enterprise.scenario import EnterpriseScenario


def rows(scenario: EnterpriseScenario) -> list[tuple[dict[str, float], bool]]:
    """One row for each chain that began at a strange machine."""
    found = []
    for chain in scenario.key.chains:
        first, files = chain.sittings[0], [scenario.tree.files[path] for path in chain.files]
        features: dict[str, float] = {
            "day": (scenario.clock.now.timestamp() - first.start) // 86400,
            "hour": scenario.clock.at(first.start).hour,
            "minutes": (first.end - first.start) / 60,
            "sittings": len(chain.sittings),
            "last_octet": int(first.address.rpartition(".")[2]),
            "name_length": len(first.account),
            "largest_file": max((each.size for each in files), default=0),
            "forged_times": sum(each.mtime != each.ctime for each in files),
        }
        if chain.marks:
            found.append((features, chain.is_hostile))
    return found
