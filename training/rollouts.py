"""Environments in the form that TRL's `GRPOTrainer(environment_factory=…)` takes."""

import logging
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from blueteam_env.envs.env import Env, Playable
from blueteam_env.envs.environment import Environment
from blueteam_env.envs.models import Observation
from blueteam_env.envs.prompts import opening_message, result_message
from blueteam_env.envs.retry import RETRY_PAUSES, retry
from blueteam_env.envs.tools import tools
from blueteam_env.errors import EpisodeStateError, InputError, ProtocolError
from blueteam_env.scenarios.draws import Split
from blueteam_env.training.methods import tool_method
from blueteam_env.training.rows import Tasks, find_tasks, open_registry

_OVER = "The episode is over. Reply without calling a tool."
_log = logging.getLogger(__name__)


def environment_factory(
    tasks: Tasks = None,
    *,
    url: str | None = None,
    token: str | None = None,
    scenarios: str | Path | None = None,
) -> dict[str, Callable[[], "Rollout"]]:
    """A factory for each of the tasks' environments. A row's `environment` picks one.

    Args:
        tasks: Task ids, environment names, globs or ranges. The default is all without levels.
        url: A server to play on. Without one, episodes run in this process.
        token: The server's, if it is not in `BLUETEAM_TOKEN`.
        scenarios: A folder of scenario files to add as tasks.
    """
    registry = open_registry(scenarios)
    connect: Callable[[], Playable] = partial(Env, registry=registry)
    if url is not None:
        from blueteam_env.client import RemoteEnv

        connect = partial(RemoteEnv, url, token)
    environments = (task.environment for task in find_tasks(tasks, registry))
    return {each.key: partial(_rollout_class(each), connect) for each in environments}


class Rollout:
    """Plays one episode at a time. A subclass adds an environment's verbs as methods.

    TRL offers the model every public method but `reset` and `get_reward`, so there are no others.
    It never closes an instance either, so a connection is held for one episode only.
    """

    def __init__(self, connect: Callable[[], Playable]) -> None:
        self._connect = connect
        self._env: Playable | None = None
        self._start: dict[str, Any] | None = None
        self._actions: list[dict[str, Any]] = []
        self._last: Observation | None = None  # None once the episode is lost

    def reset(self, task: str, seed: int | None = None, split: Split = "train", **_: Any) -> str:
        """Start the scenario that a row names, and return the text that opens it."""
        self._start = {"task_id": task, "view": "text", "reward_mode": "terminal"}
        if seed is not None:
            self._start |= {"split": split, "index": seed}
        self._actions, self._last = [], None
        self._disconnect()
        return opening_message(self._play(self._replay))

    def get_reward(self) -> float | None:
        """The score. An episode that the trainer cut off is graded as when the steps run out.

        None, which TRL leaves out of the group, if the server was lost for good.
        """
        if self._start is None:
            raise EpisodeStateError("there is no episode yet; call reset first")
        if self._last and not self._last.done:
            self._go_on(lambda env: env.truncate())
        return self._last.score if self._last else None

    def _act(self, action: dict[str, Any]) -> str:
        if self._last is None or self._last.done:
            return _OVER
        try:
            self._go_on(lambda env: env.step(action))
        except ProtocolError as refusal:  # the environment's own code failed on a server
            return f"Error: {refusal}"
        self._actions.append(action)
        return result_message(self._last) if self._last else _OVER

    def _go_on(self, move: Callable[[Playable], Observation]) -> None:
        """TRL would show the model an exception and carry on, so a loss is noted instead."""
        try:
            self._play(move)
        except ConnectionError as error:
            _log.warning("an episode was lost, and gets no reward: %s", error)
            self._last = None

    def _play(self, move: Callable[[Playable], Observation]) -> Observation:
        self._last = observation = retry(partial(self._attempt, move), RETRY_PAUSES)
        if observation.done:
            self._disconnect()
        return observation

    def _attempt(self, move: Callable[[Playable], Observation]) -> Observation:
        """Make a move. Episodes are deterministic, so a new connection can catch up first."""
        try:
            if self._env is None:
                self._env = self._connect()
                if self._last:
                    self._replay(self._env)
            return move(self._env)
        except ConnectionError:
            self._disconnect()
            raise

    def _replay(self, env: Playable) -> Observation:
        assert self._start
        observation = env.reset(**self._start)
        for action in self._actions:
            observation = env.step(action)
        return observation

    def _disconnect(self) -> None:
        if self._env is not None:
            self._env.close()
            self._env = None


@cache
def _rollout_class(environment: Environment) -> type[Rollout]:
    """TRL lists methods on the class, and logs each class's rewards under its name."""
    methods = {tool.name: tool_method(tool, Rollout._act) for tool in tools(environment)}
    if taken := sorted(methods.keys() & vars(Rollout).keys()):
        raise InputError(f"TRL reserves the name of {environment.name}'s verb {taken[0]!r}")
    return type(environment.key, (Rollout,), methods)
