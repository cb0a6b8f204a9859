"""The tasks as an environment of SkyRL's `skyrl-gym`. It needs the `skyrl` extra."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import skyrl_gym
from skyrl_gym.envs.base_text_env import BaseTextEnv

from blueteam_env.errors import InputError
from blueteam_env.training.rows import Row, Tasks, open_registry, task_rows
from blueteam_env.training.text_env import TextEnv

ENV_CLASS = "blueteam"
Conversation = list[dict[str, str]]
_registry = cache(open_registry)  # SkyRL makes an environment for every episode


def register(*, pay_at_end: bool = False, scenarios: str | Path | None = None) -> None:
    """Make the environment known to SkyRL. Call it in the process that generates episodes.

    Args:
        pay_at_end: Pay the whole score on the last step, for a generator that reads no other.
        scenarios: A folder of scenario files to add as tasks.
    """
    options = {"pay_at_end": pay_at_end, "scenarios": scenarios and str(scenarios)}
    skyrl_gym.register(ENV_CLASS, f"{__name__}:SkyRLEnv", kwargs=options)


def skyrl_rows(tasks: Tasks = None, n: int = 1000, **options: Any) -> list[Row]:
    """`task_rows`, with the same arguments, and with the column that names the environment."""
    return [row | {"env_class": ENV_CLASS} for row in task_rows(tasks, n, **options)]


class SkyRLEnv(BaseTextEnv):
    """One episode of the scenario that a row names.

    SkyRL sums the steps' rewards, and drops a conversation that grows too long without telling its
    environment. So each step pays the change in `score_so_far`, and wherever the episode is cut,
    the sum is its score as when the steps run out.
    """

    def __init__(
        self,
        env_config: object,
        extras: Mapping[str, Any],
        *,
        pay_at_end: bool = False,
        scenarios: str | None = None,
    ) -> None:
        super().__init__()
        if not extras.get("task"):
            raise InputError("a row needs the column `task`; make the rows with skyrl_rows")
        self._env = TextEnv(extras["task"], system_prompt="", scenarios=_registry(scenarios))
        self._seed, self._split = extras.get("seed"), extras.get("split", "train")
        self._pay_at_end, self._paid = pay_at_end, 0.0
        self.turns, self.max_turns = 0, extras.get("max_turns")

    def init(self, prompt: Conversation) -> tuple[Conversation, dict[str, Any]]:
        """The row's prompt, with the tools and the task added to the user's last message."""
        text, info = self._env.reset(self._seed, self._split)
        self.turns, self._paid = 0, 0.0
        messages = list(prompt)
        own = messages.pop()["content"] if messages and messages[-1]["role"] == "user" else ""
        return [*messages, _from_user(f"{own}\n\n{text}" if own else text)], info

    def step(self, action: str) -> dict[str, Any]:
        self.turns += 1
        step = self._env.step(action)
        # SkyRL leaves its limit on turns to the environment.
        if not step.done and self.turns == self.max_turns:
            step = self._env.truncate()
        due = step.reward if self._pay_at_end else self._env.score_so_far()
        reward, self._paid = due - self._paid, due
        return {
            "observations": [] if step.done else [_from_user(step.text)],
            "reward": reward,
            "done": step.done,
            "metadata": step.info,
        }

    def get_metrics(self) -> dict[str, float]:
        return self._env.metrics()

    def close(self) -> None:
        self._env.close()


def _from_user(text: str) -> dict[str, str]:
    return {"role": "user", "content": text}
