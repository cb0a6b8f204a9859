"""Small generated worlds, as tables that a test can query."""

from functools import cache

import apsw

from blueteam_env.evidence.siem.database import fill
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.generator import record
from blueteam_env.scenarios.siem.levels import Level, rows
from blueteam_env.world.dice import Dice

# The intruder and the twins of a high level, in a small and perfectly watched organisation.
SMALL = {"machines": 24, "days": 3, "events": 4000, "errands": 120, "projects": 4, "steps": 18}
WATCHED = {"gaps": 0, "loss": 0, "skew": 0}


def level(number=6, **changes):
    return Level(**rows()[f"hunt@{number}"] | changes)


def seeded(seed, clean=False):
    return Draw(Dice(f"world {seed}".encode()), clean=clean)


@cache
def logs(seed):
    return record(level(**SMALL, **WATCHED), seeded(seed))


@cache
def _database(seed):
    connection = apsw.Connection(":memory:")
    fill(connection, logs(seed).rows)
    return connection


def select(seed, sql):
    return _database(seed).execute(sql).fetchall()
