"""Small sites for gateway/enterprise's tests."""

from functools import cache

from blueteam_env.envs.registry import Registry
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.gateway.enterprise.cache import generate
from blueteam_env.scenarios.gateway.enterprise.generator import simulate
from blueteam_env.scenarios.gateway.enterprise.levels import Level

REGISTRY = Registry()
# The top level in a tenth of its size, and with a trait that is free to drop.
SMALL = {"requests": 10_000, "attackers": 2, "spares": 1, "tries": 250, "partners": 2, "costly": 2}


def row(level, **changes):
    return {**REGISTRY.find(f"gateway/enterprise@{level}").task.attributes, **changes}


def seeded(seed, *, clean=False):
    return Draw(Dice(f"site {seed}".encode()), clean)


@cache
def site(level, seed, **changes):
    """A scenario, and the traffic that it was cut from."""
    attributes = row(level, **changes)
    scenario = generate(f"enterprise@{level}", seeded(seed), attributes)
    return scenario, simulate(Level(**attributes), seeded(seed))


def small_site():
    return site(10, 0, **SMALL)
