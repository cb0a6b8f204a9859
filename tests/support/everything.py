"""Every registered task, for suites that must hold for all of them."""

import pytest

from blueteam_env.baselines.agent import play
from blueteam_env.envs.env import Env
from blueteam_env.envs.environment import resolve
from blueteam_env.envs.registry import Registry

REGISTRY = Registry()
each_task = pytest.mark.parametrize("task", REGISTRY.tasks(), ids=lambda task: task.id)
FIRST_LEVELS = [task.id for task in REGISTRY.every_task() if task.task.level == 1]
# Higher levels differ only in their row of attributes, and take seconds to build.
WITH_FIRST_LEVELS = [task for task in REGISTRY.every_task() if (task.task.level or 0) <= 1]
each_task_and_first_levels = pytest.mark.parametrize(
    "task", WITH_FIRST_LEVELS, ids=lambda task: task.id
)
each_environment = pytest.mark.parametrize(
    "environment", REGISTRY.environments(), ids=lambda environment: environment.name
)


def reference_play(task, env=None, **options):
    """The reference analyst's episode: the first observation, then (action, observation) pairs."""
    env = env or Env(registry=REGISTRY)
    first = env.reset(task.id, **options)
    return first, list(play(resolve(task.environment.analyst), env, first))
