"""A seed stands for the same hunt on every machine, until the task's version changes."""

import hashlib
import json

import pytest
from worlds import SMALL, level, seeded

from blueteam_env.scenarios.siem.generator import record


def digest(rows):
    """Of the rows, as the bytes of a database file depend on SQLite's version."""
    return hashlib.sha256(json.dumps(rows, sort_keys=True).encode()).hexdigest()[:12]


@pytest.mark.parametrize(
    ("row", "seed", "expected"),
    [
        (level(1), 0, "6e63812ab0b9"),
        (level(2), 1, "5b492c8341e9"),
        (level(10, **SMALL, hops=5), 2, "86d0334e4ce1"),
    ],
)
def test_a_seed_keeps_its_logs(row, seed, expected):
    assert digest(record(row, seeded(seed)).rows) == expected
