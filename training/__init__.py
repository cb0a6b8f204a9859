"""What a trainer needs: environments, rows, a curriculum and demonstrations.

Only `task_dataset` and the curriculum's `dataset` and `watch` need the `train` extra.
"""

from blueteam_env.training.curriculum import Curriculum
from blueteam_env.training.demonstrations import demonstration
from blueteam_env.training.rollouts import environment_factory
from blueteam_env.training.rows import task_dataset, task_rows

__all__ = ["Curriculum", "demonstration", "environment_factory", "task_dataset", "task_rows"]
