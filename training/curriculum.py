"""Moves a run to harder tasks as its recent mean score rises."""

import random
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from blueteam_env.errors import InputError
from blueteam_env.training.rollouts import Rollout
from blueteam_env.training.rows import Row, find_tasks, open_registry, row, sampled_dataset

if TYPE_CHECKING:
    from datasets import Dataset


class Curriculum:
    """Samples the current task, and now and then an earlier one, so that it is not forgotten.

    It never goes back down. `AdaptiveCurriculum` does.

    Args:
        tasks: Easiest first. An environment's name stands for its tasks in their order.
        threshold: The mean score at which the run moves on.
        window: How many of the current task's latest episodes make that mean.
        review: The share of rows that go to earlier tasks.
        level: The position in `tasks` to begin at, for a run that resumes.
        scenarios: A folder of scenario files to add as tasks.
    """

    def __init__(
        self,
        tasks: str | Iterable[str],
        *,
        threshold: float = 0.7,
        window: int = 128,
        review: float = 0.2,
        level: int = 0,
        scenarios: str | Path | None = None,
    ) -> None:
        if isinstance(tasks, Mapping):
            raise InputError(
                "a Curriculum takes its tasks in order; weights need AdaptiveCurriculum"
            )
        self._tasks = find_tasks(tasks, open_registry(scenarios))
        if not (0 <= threshold <= 1 and 0 <= review < 1 and window >= 1):
            raise InputError("threshold must be in [0, 1], review in [0, 1) and window at least 1")
        if level not in range(len(self._tasks)):
            raise InputError(f"level must be from 0 to {len(self._tasks) - 1}, not {level}")
        self.threshold, self.review, self.level = threshold, review, level
        self._recent: deque[float] = deque(maxlen=window)

    @property
    def task(self) -> str:
        """The hardest task that the run has reached."""
        return self._tasks[self.level].id

    def sample(self, seed: int) -> Row:
        """A train row. It follows from the seed and the level alone, so a group shares it."""
        chance = random.Random(f"curriculum {seed}")
        looks_back = self.level > 0 and chance.random() < self.review
        level = chance.randrange(self.level) if looks_back else self.level
        return row(self._tasks[level], "train", seed)

    def record(self, task: str, score: float) -> None:
        """Note an episode's score. Only those of the current task count."""
        if task != self.task:
            return
        self._recent.append(score)
        mastered = (
            len(self._recent) == self._recent.maxlen and fmean(self._recent) >= self.threshold
        )
        if mastered and self.level + 1 < len(self._tasks):
            self.level += 1
            self._recent.clear()

    def dataset(self, n: int = 100_000) -> "Dataset":
        """`n` rows, each sampled only when the trainer reads it. Pair it with `watch`."""
        return sampled_dataset(self.sample, n)

    def watch(
        self,
        environments: Sequence[Rollout],
        task: Sequence[str],
        split: Sequence[str],
        log_metric: Callable[[str, float], None],
        **_: Any,
    ) -> list[float | None]:
        """For TRL's `reward_funcs`: records a batch's scores, and adds nothing to them."""
        from accelerate.utils import gather_object

        scores = [each.get_reward() for each in environments]
        # Every process must hear of every score, or they would sample different rows for a group.
        for name, origin, score in gather_object(list(zip(task, split, scores, strict=True))):
            if origin == "train" and score is not None:
                self.record(name, score)
        log_metric("curriculum/level", self.level)
        return [None if score is None else 0.0 for score in scores]
