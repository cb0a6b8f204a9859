"""Data set rows. A row names a scenario, so all the rollouts of a group play the same one."""

from collections.abc import Iterable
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
# means every task without levels.
Tasks = str | Iterable[str] | None


def task_rows(
    tasks: Tasks = None,
    n: int = 1000,
    *,
    split: Split = "train",
    start: int = 0,
    scenarios: str | Path | None = None,
) -> list[Row]:
    """`n` rows for each task, with seeds from `start` up. The tasks take turns."""
    if split not in SPLITS:
        raise InputError(f"split must be one of {', '.join(SPLITS)}, not {split!r:.40}")
    if n < 1 or start < 0:
        raise InputError(f"n must be at least 1 and start at least 0, not {n} and {start}")
    chosen = find_tasks(tasks, open_registry(scenarios))
    return [row(task, split, seed) for seed in range(start, start + n) for task in chosen]


def task_dataset(tasks: Tasks = None, n: int = 1000, **options: Any) -> "Dataset":
    """`task_rows`, with the same arguments, as a trainer's `train_dataset` or `eval_dataset`."""
    from datasets import Dataset

    return Dataset.from_list(task_rows(tasks, n, **options))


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
