"""Spends a run's rows on the levels that still teach."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.errors import InputError
from blueteam_env.scenarios.files import write_files
from blueteam_env.training.rollouts import Rollout
from blueteam_env.training.rows import Row, Tasks, open_registry, row, sampled_dataset, task_shares
from blueteam_env.validation import explain

if TYPE_CHECKING:
    from datasets import Dataset
    from transformers import TrainerCallback

_FILE = Path("curriculum.json")
_ROUNDING = 1e-9  # scores that are closer than this are equal


class _Saved(BaseModel):
    format_version: Literal[1]
    unequal: dict[str, Annotated[float, Field(ge=0, le=1)]]


class AdaptiveCurriculum:
    """Samples each task's levels by how often the scores of a group on them have lately differed.

    A group whose scores are all equal gives GRPO no gradient, whether the level is too easy or too
    hard. A task with levels keeps its share of the rows, so that one cannot crowd out another. The
    tasks without levels are treated as the levels of one more.

    Args:
        tasks: In any order, or with weights.
        floor: The part of its share that a level keeps however little it teaches, so that it is
            noticed when that changes.
        window: About how many of a level's latest groups count.
        scenarios: A folder of scenario files to add as tasks.
    """

    def __init__(
        self,
        tasks: Tasks,
        *,
        floor: float = 0.2,
        window: int = 8,
        scenarios: str | Path | None = None,
    ) -> None:
        if not (0 < floor <= 1 and window >= 1):
            raise InputError("floor must be in (0, 1] and window at least 1")
        self.floor, self.window = floor, window
        shares = task_shares(tasks, open_registry(scenarios))
        self._tasks = {task.id: task for task in shares}
        self._families: dict[str, dict[str, float]] = defaultdict(dict)
        for task, share in shares.items():
            self._families[_family(task)][task.id] = share
        # A level is taken to teach until it is seen not to, so each is tried early.
        self._unequal = dict.fromkeys(self._tasks, 1.0)

    @property
    def shares(self) -> dict[str, float]:
        """The chance that the next row is of each task."""
        found = {}
        for family in self._families.values():
            # Squared, or the many levels that seldom teach would outweigh the few that do.
            claims = {name: share * self._unequal[name] ** 2 for name, share in family.items()}
            claimed, whole = sum(claims.values()), sum(family.values())
            for name, share in family.items():
                earned = claims[name] / claimed * whole if claimed else share
                found[name] = self.floor * share + (1 - self.floor) * earned
        return found

    def sample(self, seed: int) -> Row:
        """A train row. It follows from the seed and the shares alone, so a group shares it."""
        shares = self.shares
        (name,) = random.Random(f"curriculum {seed}").choices(list(shares), list(shares.values()))
        return row(self._tasks[name], "train", seed)

    def record(self, task: str, scores: Iterable[float | None]) -> None:
        """Note the scores of one group: the rollouts of one row. None is a lost episode."""
        if task not in self._tasks:
            raise InputError(f"{task!r:.80} is not one of the curriculum's tasks")
        if not isinstance(scores, Iterable):
            raise InputError("record takes the scores of a whole group, not one score")
        known = [score for score in scores if score is not None and not math.isnan(score)]
        if len(known) > 1:
            differ = float(max(known) - min(known) > _ROUNDING)
            self._unequal[task] += (differ - self._unequal[task]) / self.window

    def save(self, folder: str | Path) -> None:
        """Write what has been learnt to `curriculum.json` in a folder, such as a checkpoint's."""
        text = _Saved(format_version=1, unequal=self._unequal).model_dump_json(indent=2)
        write_files(Path(folder), _FILE.stem, {_FILE.suffix: text.encode()}, force=True)

    def load(self, folder: str | Path) -> None:
        """Go on from what `save` wrote. A task that the file lacks starts afresh."""
        path = Path(folder) / _FILE
        try:
            saved = _Saved.model_validate_json(path.read_bytes()).unequal
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error)}") from None
        if saved.keys().isdisjoint(self._tasks):
            raise InputError(f"{path} is about none of the curriculum's tasks")
        self._unequal = {name: saved.get(name, 1.0) for name in self._tasks}

    def dataset(self, n: int = 100_000) -> "Dataset":
        """`n` rows, each sampled only when the trainer reads it. Pair it with `watch`."""
        return sampled_dataset(self.sample, n)

    def watch(
        self,
        environments: Sequence[Rollout],
        task: Sequence[str],
        split: Sequence[str],
        seed: Sequence[int | None],
        log_metric: Callable[[str, float], None],
        **_: Any,
    ) -> list[float | None]:
        """For TRL's `reward_funcs`: records a batch's groups, and adds nothing to their scores."""
        from accelerate.utils import gather_object

        scores = [each.get_reward() for each in environments]
        groups = defaultdict(list)
        # A group may span processes, and all of them must come to the same shares.
        played = gather_object(list(zip(task, split, seed, scores, strict=True)))
        for name, origin, number, score in played:
            if origin == "train" and name in self._tasks:
                groups[name, number].append(score)
        for (name, _number), group in groups.items():
            self.record(name, group)
        for name, share in self.shares.items():
            log_metric(f"curriculum/{name}", share)
        return [None if score is None else 0.0 for score in scores]

    def callback(self) -> "TrainerCallback":
        """For TRL's `callbacks`: saves into each checkpoint, and loads when a run resumes."""
        from blueteam_env.training.checkpoints import WithCheckpoints

        return WithCheckpoints(self.save, self.load)


def _family(task: RegisteredTask) -> str:
    return task.id.partition("@")[0] if task.task.level else ""
