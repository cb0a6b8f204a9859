"""Answers OpenEnv's task routes. Each row is a set of arguments for `reset`."""

from typing import Any

from fastapi import HTTPException

from blueteam_env.envs.registry import Registry

# How many scenarios of each task the routes list. `reset` takes any index.
LISTED = {"train": 1000, "validation": 100, "test": 200}


class TaskSplits:
    """Rows go through the tasks in turn, so that any stretch of them is a balanced mix."""

    registry: Registry

    def list_splits(self) -> list[str]:
        return list(LISTED)

    def num_tasks(self, split: str) -> int:
        if split not in LISTED:
            raise HTTPException(422, f"split must be one of {', '.join(LISTED)}")
        return LISTED[split] * len(self._task_ids())

    def list_tasks(self, split: str) -> list[dict[str, Any]]:
        return self.get_task_range(split)

    def get_task(self, split: str, index: int) -> dict[str, Any]:
        count = self.num_tasks(split)
        if not 0 <= index < count:
            raise HTTPException(400, f"index must be from 0 to {count - 1}")
        return self.get_task_range(split, index, index + 1)[0]

    def get_task_range(
        self, split: str, start: int | None = None, stop: int | None = None
    ) -> list[dict[str, Any]]:
        ids = self._task_ids()
        return [
            {"task_id": ids[row % len(ids)], "split": split, "index": row // len(ids)}
            for row in range(self.num_tasks(split))[start:stop]
        ]

    def _task_ids(self) -> list[str]:
        return [each.id for each in self.registry.tasks() if each.task.generator]
