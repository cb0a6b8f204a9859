"""An environment in this process: no server, and no OpenEnv import."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel, ValidationError

from blueteam_env.envs.actions import as_fields
from blueteam_env.envs.models import Observation, ResetOptions, RewardMode, State, View
from blueteam_env.envs.registry import (
    DEFAULT_ENVIRONMENT,
    RegisteredTask,
    Registry,
    default_registry,
)
from blueteam_env.envs.run import Run
from blueteam_env.envs.scenario_cache import SCENARIOS
from blueteam_env.errors import EpisodeStateError, ProtocolError
from blueteam_env.scenarios.draws import Split
from blueteam_env.validation import explain


class Playable(Protocol):
    """What `Env` and `blueteam_env.client.RemoteEnv` have in common."""

    def reset(
        self, task_id: str | None = None, *, seed: int | None = None, **options: Any
    ) -> Observation: ...
    def step(self, action: Mapping[str, Any] | BaseModel) -> Observation: ...
    def truncate(self) -> Observation: ...
    def close(self) -> None: ...


class Env:
    """Plays one episode at a time, of any task in a registry."""

    def __init__(
        self, task_id: str | None = None, registry: Registry | None = None, *, sealed: bool = False
    ) -> None:
        """`task_id` is the task that a reset plays when it names none.

        If `sealed`, an episode of a held-out split tells nothing of its key but the final score.
        """
        self.sealed = sealed
        self.registry = registry or default_registry()
        self._task = None if task_id is None else self.registry.find(task_id)
        self._run: Run | None = None

    @property
    def run(self) -> Run:
        """The current or last episode."""
        if self._run is None:
            raise EpisodeStateError("there is no episode yet; call reset first")
        return self._run

    @property
    def started(self) -> bool:
        return self._run is not None

    @property
    def state(self) -> State:
        return self._run.state if self._run else State()

    def reset(
        self,
        task_id: str | None = None,
        seed: int | None = None,
        split: Split | None = None,
        index: int | None = None,
        view: View = "full",
        reward_mode: RewardMode = "shaped",
        episode_id: str | None = None,
        **others: Any,
    ) -> Observation:
        """Start an episode: the task's bundled scenario, or a generated one if a number is given.

        Raises:
            ProtocolError: An argument is bad. Any running episode goes on.
        """
        arguments = {
            "task_id": task_id,
            "seed": seed,
            "split": split,
            "index": index,
            "view": view,
            "reward_mode": reward_mode,
            "episode_id": episode_id,
        }
        return self.start(*self.plan(arguments | others))

    def plan(self, arguments: Mapping[str, Any]) -> tuple[RegisteredTask, ResetOptions]:
        """The cheap half of a reset: check its arguments and find its task."""
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            options = ResetOptions.model_validate(given)
        except ValidationError as error:
            accepted = ", ".join(ResetOptions.model_fields)
            raise ProtocolError(f"bad reset ({explain(error)}); it takes {accepted}") from None
        if self._seals(options):
            if given.get("reward_mode") == "shaped":
                raise ProtocolError(
                    f"the {options.split} split is sealed, so its reward_mode must be 'terminal'"
                )
            options.reward_mode = "terminal"
        if self._task and options.task_id is None:
            return self._task, options
        default = self._task.environment.name if self._task else DEFAULT_ENVIRONMENT
        return self.registry.find(options.task_id, options.default_environment or default), options

    def start(self, task: RegisteredTask, options: ResetOptions) -> Observation:
        """The costly half of a reset: get the scenario and begin."""
        scenario = SCENARIOS.get(task, task.locate(options.place))
        self._run = Run(task, scenario, options, sealed=self._seals(options))
        return self._run.observation

    def step(self, action: Mapping[str, Any] | BaseModel) -> Observation:
        """Take an action, given as a dictionary or as the environment's action model.

        Raises:
            ProtocolError: No episode is running, or the action is neither of those.
        """
        if not isinstance(action, Mapping | BaseModel):
            raise ProtocolError("an action is a dictionary or an action model")
        return self.run.step(as_fields(action))

    def truncate(self) -> Observation:
        """End the episode now, graded as when the steps run out."""
        return self.run.truncate()

    def close(self) -> None:
        """Let go of the episode."""
        self._run = None

    def _seals(self, options: ResetOptions) -> bool:
        return self.sealed and options.split not in (None, "train")


def make(task_id: str | None = None, *, scenarios: str | Path | None = None) -> Env:
    """An in-process environment for a task, which may be a file in the folder `scenarios`."""
    env = Env(task_id, None if scenarios is None else Registry(Path(scenarios)))
    if task_id is not None and (task := env.registry.find(task_id)).is_own:
        SCENARIOS.get(task, task.locate(None))  # so a bad file is reported here
    return env
