"""What a trainer needs: environments, rows, curricula and demonstrations.

Only `task_dataset` and a curriculum's `dataset`, `watch` and `callback` need the `train` extra.
"""

from blueteam_env.training.adaptive import AdaptiveCurriculum
from blueteam_env.training.curriculum import Curriculum
from blueteam_env.training.demonstrations import demonstration
from blueteam_env.training.rollouts import environment_factory
from blueteam_env.training.rows import task_dataset, task_rows
from blueteam_env.training.text_env import TextEnv

__all__ = [
    "AdaptiveCurriculum",
    "Curriculum",
    "TextEnv",
    "demonstration",
    "environment_factory",
    "task_dataset",
    "task_rows",
]
