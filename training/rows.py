"""Data set rows. A row names a scenario, so all the rollouts of a group play the same one."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count, islice
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from blueteam_env.envs.prompts import SYSTEM_PROMPT
from blueteam_env.envs.registry import RegisteredTask, Registry, default_registry
from blueteam_env.errors import InputError
from blueteam_env.scenarios.draws import SPLITS, Split

if TYPE_CHECKING:
    from datasets import Dataset

Row = dict[str, Any]
# Task ids, environment names, globs or ranges of levels, in a list or separated by commas. None
# means every task without levels. A mapping gives each of them a weight.
Tasks = str | Mapping[str, float] | Iterable[str] | None


def task_rows(
    tasks: Tasks = None,
    n: int = 1000,
    *,
    split: Split = "train",
    start: int = 0,
    scenarios: str | Path | None = None,
) -> list[Row]:
    """`n` rows for each task, with seeds from `start` up. The tasks take turns.

    With weights there are as many rows in all, and any stretch of them is shared out by weight.
    """
    if split not in SPLITS:
        raise InputError(f"split must be one of {', '.join(SPLITS)}, not {split!r:.40}")
    if n < 1 or start < 0:
        raise InputError(f"n must be at least 1 and start at least 0, not {n} and {start}")
    shares = task_shares(tasks, open_registry(scenarios))
    chosen = list(shares)
    turns = heapq.merge(*(_turns(share, place) for place, share in enumerate(shares.values())))
    return [
        row(chosen[place], split, start + turn) for _, place, turn in islice(turns, n * len(chosen))
    ]


def _turns(share: float, place: int) -> Iterator[tuple[float, int, int]]:
    """When each of a task's rows is due: evenly, and the more often the larger its share."""
    return (((turn + 0.5) / share, place, turn) for turn in count())


def task_dataset(tasks: Tasks = None, n: int = 1000, **options: Any) -> "Dataset":
    """`task_rows`, with the same arguments, as a trainer's `train_dataset` or `eval_dataset`."""
    from datasets import Dataset

    return Dataset.from_list(task_rows(tasks, n, **options))


def sampled_dataset(sample: Callable[[int], Row], n: int) -> "Dataset":
    """`n` rows, each made from its number only when the trainer reads it."""
    from datasets import Dataset

    def sampled(batch: dict[str, list[int]]) -> dict[str, list[Any]]:
        rows = [sample(seed) for seed in batch["seed"]]
        return {column: [each[column] for each in rows] for column in rows[0]}

    return Dataset.from_dict({"seed": range(n)}).with_transform(sampled)


def row(task: RegisteredTask, split: Split, seed: int) -> Row:
    """The row of one scenario. A task that is a file has one scenario, and so no seed."""
    if not task.task.generator and split != "train":
        raise InputError(f"{task.id} is one fixed scenario, so it has no {split} split")
    return {
        # The trainer appends what `reset` returns to the user's message.
        "prompt": [{"role": "system", "content": SYSTEM_PROMPT}, {"role": "user", "content": ""}],
        "environment": task.environment.key,
        "task": task.id,
        "split": split,
        "seed": seed if task.task.generator else None,
    }


def open_registry(scenarios: str | Path | None) -> Registry:
    return default_registry() if scenarios is None else Registry(Path(scenarios))


def find_tasks(tasks: Tasks, registry: Registry) -> list[RegisteredTask]:
    """The tasks that are named, in that order, each once."""
    if tasks is None:
        return registry.tasks()
    names = [name.strip() for name in (tasks.split(",") if isinstance(tasks, str) else tasks)]
    found = registry.select(filter(None, names))
    if not found:
        raise InputError("name at least one task")
    return found


def task_shares(tasks: Tasks, registry: Registry) -> dict[RegisteredTask, float]:
    """Each task's share of the rows. A name that stands for several tasks divides its weight."""
    if not isinstance(tasks, Mapping):
        found = find_tasks(tasks, registry)
        return dict.fromkeys(found, 1 / len(found))
    weights: dict[RegisteredTask, float] = {}
    for name, weight in tasks.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise InputError(f"the weight of {name} must be a number from 0 up, not {weight!r:.40}")
        found = find_tasks(name, registry)
        for task in found:
            weights[task] = weights.get(task, 0) + float(weight) / len(found)
    if not (total := sum(weights.values())):
        raise InputError("give at least one task a weight above 0")
    return {task: weight / total for task, weight in weights.items() if weight}
