"""Episodes played in this process, to be sent to a server frame by frame."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from blueteam_env.baselines.agent import play
from blueteam_env.envs.env import Env
from blueteam_env.envs.environment import resolve
from blueteam_env.envs.models import Observation
from blueteam_env.envs.registry import RegisteredTask, default_registry

Action = dict[str, Any]
# Chooses actions with the scenario in hand.
Plan = Callable[[Any], Iterable[Action]]


@dataclass(frozen=True)
class Recording:
    name: str
    reset: str
    steps: list[str]
    observations: list[Observation]  # the reset's, and then each step's


def frame(kind: str, data: dict[str, Any]) -> str:
    return json.dumps({"type": kind, "data": data}, separators=(",", ":"))


def solvable_tasks(environment: str | None = None) -> list[RegisteredTask]:
    tasks = default_registry().tasks(environment)
    return [each for each in tasks if each.task.generator and each.environment.analyst]


def record(task: RegisteredTask, seed: int, view: str, plan: Plan | None = None) -> Recording:
    """The reference analyst's episode, or else the plan's, in which no action may be a mistake."""
    env, name = Env(), f"{task.id.replace('/', '-')}-{seed}-{view}"
    options: dict[str, Any] = {"task_id": task.id, "seed": seed, "view": view, "episode_id": name}
    first = env.reset(**options)
    if plan is None:
        assert task.environment.analyst
        turns = list(play(resolve(task.environment.analyst), env, first))
    else:
        turns = [(action, env.step(action)) for action in plan(env.run.episode.scenario)]
        if errors := [seen.action_error for _, seen in turns if seen.action_error]:
            raise RuntimeError(f"an action planned for {task.id} is not legal: {errors[0]}")
    steps = [frame("step", action or {"type": "truncate"}) for action, _ in turns]
    return Recording(name, frame("reset", options), steps, [first, *(seen for _, seen in turns)])
