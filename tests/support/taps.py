"""Small enterprise captures that have every kind of visit."""

from functools import cache

from blueteam_env.envs.packet.enterprise import LEVELS
from blueteam_env.scenarios.packet.enterprise.generator import tap
from blueteam_env.scenarios.packet.enterprise.levels import Level
from blueteam_env.world.dice import Dice

# The visitors of the top level, in a small and quiet organisation.
SMALL = {"machines": 36, "days": 2, "events": 2000, "routine": 0.3}
FEW = {
    "second_intruder": 1,
    "returns": 0.5,
    "max_steps": 26,
    "guests": 7,
    "projects": 2,
    "errands": 30,
}


def level(number=10, **changes):
    return Level(**LEVELS[number - 1].attributes | changes)


@cache
def tapped(seed):
    return tap(level(**SMALL, **FEW), Dice(f"tap {seed}".encode()), has_intruder=True)
