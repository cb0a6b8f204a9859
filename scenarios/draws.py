"""Turns a task, a split and an index into the randomness that one scenario is made from."""

import json
from dataclasses import dataclass
from typing import Literal, get_args

from blueteam_env.scenarios.dice import Dice
from blueteam_env.settings import settings

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
_BLOCK = 10


@dataclass(frozen=True)
class Draw:
    """All that a generator is given."""

    dice: Dice
    clean: bool = False  # true once in each block of ten indices; only expert tiers heed it
    bundled: bool = False  # the scenario is the one that ships as a file


def draw(task_id: str, version: int, split: Split, index: int) -> Draw:
    """The draw of a generated scenario. Hashing keeps splits and neighbouring indices apart."""
    salt = settings().salt.get_secret_value()
    family = Dice(json.dumps([task_id, version, split, salt]).encode())
    block, place = divmod(index, _BLOCK)
    # Index 0 stands in for a task's bundled scenario, so it always holds an attack.
    clean_place = family.fork(f"block {block}").integer(0 if block else 1, _BLOCK - 1)
    return Draw(family.fork(f"index {index}"), clean=place == clean_place)


def bundled_draw(task_id: str) -> Draw:
    """The draw of a bundled scenario, which belongs to no split and ignores the salt."""
    return Draw(Dice(json.dumps([task_id, "bundled"]).encode()), bundled=True)
