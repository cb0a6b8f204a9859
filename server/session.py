"""One client's environment, as OpenEnv's server drives it."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from openenv.core.env_server.interfaces import Environment as OpenEnvEnvironment
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic_core import to_json

from blueteam_env import __version__
from blueteam_env.envs.actions import as_fields, find_verb
from blueteam_env.envs.env import Env
from blueteam_env.envs.models import Observation, ResetOptions, State
from blueteam_env.envs.registry import RegisteredTask, Registry
from blueteam_env.envs.run import Run
from blueteam_env.envs.scenario_cache import SCENARIOS, Key
from blueteam_env.errors import BlueteamError, EpisodeStateError, InputError
from blueteam_env.server import lanes, telemetry
from blueteam_env.server.mcp import ToolClient
from blueteam_env.server.memory import Memory, Weights, weigh
from blueteam_env.server.messages import control_type
from blueteam_env.server.splits import TaskSplits
from blueteam_env.server.wire import Reply, WireAction
from blueteam_env.settings import settings

T = TypeVar("T")

NAME = "blueteam_env"
DESCRIPTION = "Defensive security tasks: packet captures, breached hosts and API gateways."

_SMALL_ACTION_BYTES = 4096
_log = logging.getLogger(__name__)


class Session(TaskSplits, OpenEnvEnvironment[Any, Any, Any]):
    """Cheap calls run on the event loop, costly ones on a thread, and one at a time."""

    SUPPORTS_CONCURRENT_SESSIONS = True
    REQUIRES_SINGLE_THREAD_EXECUTOR = True  # or OpenEnv would start a thread for each session

    def __init__(self, registry: Registry, memory: Memory | None = None) -> None:
        super().__init__()
        self.registry = registry
        self.env = Env(registry=registry, sealed=settings().sealed)
        self._memory = memory or Memory()
        self._has_left = False
        self.mcp_client = ToolClient(self)
        self._turn = asyncio.Lock()
        self._lane = lanes.Lane()

    @property
    def is_playing(self) -> bool:
        return self.env.started and self.env.run.grade is None

    @property
    def is_in_use(self) -> bool:
        """Playing, or waiting for its scenario."""
        return self.is_playing or self._turn.locked()

    @property
    def state(self) -> State:
        return self.env.state

    async def start(
        self, arguments: Mapping[str, Any], departure: lanes.Departure | None = None
    ) -> Observation:
        """Reset. No scenario is built for a client whose `departure` comes first."""
        task, options = self.env.plan(arguments)
        async with self._turn:
            replaced = self.env.run if self.is_playing else None
            began = time.perf_counter()
            self.env = await self._begin(task, options, departure)
            self._lane = lanes.Lane()
        if replaced:
            telemetry.episode_ended(replaced)
        telemetry.reset_done(task, time.perf_counter() - began)
        return self.env.run.observation

    async def act(self, fields: Mapping[str, Any]) -> Observation:
        """Step. `{"type": "truncate"}` ends the episode as if its steps had run out."""
        async with self._turn:
            run = self.env.run
            began = time.perf_counter()
            if fields == {"type": "truncate"}:
                call = partial(_guarded, run.truncate)
            else:
                call = partial(_guarded, run.step, as_fields(fields))
            observation = await self._lane.step(call, may_be_slow=_may_be_slow(run, fields))
            if observation.done:
                run.let_go()
                self._memory.finish(self)
            else:
                self._memory.note_step(self)
        telemetry.step_done(run.task, time.perf_counter() - began)
        if observation.done:
            telemetry.episode_ended(run)
        return observation

    async def grade(self) -> dict[str, Any]:
        """The grade, as far as it may be told."""
        async with self._turn:
            return await self._lane.step(
                partial(_guarded, self.env.run.report_grade), may_be_slow=True
            )

    def leave(self) -> None:
        """Give up the session's share of the memory, for good."""
        self._has_left = True
        self._memory.release(self)

    async def _begin(
        self, task: RegisteredTask, options: ResetOptions, departure: lanes.Departure | None
    ) -> Env:
        """A new episode, if there is room for it. Until then the last one goes on."""
        env, memory = Env(registry=self.registry, sealed=self.env.sealed), self._memory
        key, call = (task, task.locate(options.place)), partial(_start, env, task, options)
        if not task.is_own and (weights := memory.weights_of(key)):
            call()
            self._admit(key, env.run, weights)
            return env
        # A world takes seconds to build, so each level has a queue of its own.
        is_world = task.task.attributes is not None
        async with lanes.queued(task.id if is_world else "resets", departure):
            if (weights := memory.weights_of(key)) is None:
                memory.make_room(self, key)
            await lanes.build(call, is_offloaded=is_world)
            if weights is None:
                weights = await lanes.build(
                    partial(_guarded, weigh, env.run.episode.scenario, [env.run])
                )
            self._admit(key, env.run, weights)
        return env

    def _admit(self, key: Key, run: Run, weights: Weights) -> None:
        if self._has_left:
            SCENARIOS.forget(*key)
            raise EpisodeStateError("the session was closed during its reset")
        self._memory.admit(self, key, run, weights)

    # What follows is OpenEnv's interface.

    async def reset_async(self, /, *_: Any, **arguments: Any) -> Reply:
        # With `**arguments`, OpenEnv hands over misspelt names too, and they are refused.
        return Reply(await self.start(arguments))

    async def step_async(self, action: WireAction, *_: Any, **__: Any) -> Any:
        match control_type(action.root):
            case "list_tools":
                return await self.mcp_client.list_as_step()
            case "call_tool":
                return await self.mcp_client.call_as_step(action.root)
            case _:
                return Reply(await self.act(action.root))

    def reset(self, /, *_: Any, **arguments: Any) -> Observation:
        return self.env.reset(**arguments)

    def step(self, action: WireAction, *_: Any, **__: Any) -> Observation:
        return self.env.step(action.root)

    def get_metadata(self) -> EnvironmentMetadata:
        return EnvironmentMetadata(name=NAME, description=DESCRIPTION, version=__version__)

    def close(self) -> None:
        if self.is_playing:
            telemetry.episode_ended(self.env.run)
        self.env.close()


class EnvironmentFaultError(BlueteamError):
    """An environment's own code raised. Its message might hold the key, so only the log has it."""


def _may_be_slow(run: Run, fields: Mapping[str, Any]) -> bool:
    verb = find_verb(run.episode.verbs, fields.get("action_type"))
    return (
        (verb is not None and verb.slow)
        or run.task.is_own  # a user's evidence can be of any size
        or len(to_json(fields)) > _SMALL_ACTION_BYTES
    )


def _start(env: Env, task: RegisteredTask, options: ResetOptions) -> None:
    try:
        _guarded(env.start, task, options)
    except InputError as error:  # it names a path on the server, and may quote the key
        _log.error("%s cannot be loaded: %s", task.id, error)
        raise EnvironmentFaultError(f"{task.id} cannot be loaded; see the server's log") from None


def _guarded(call: Callable[..., T], *arguments: Any) -> T:
    try:
        return call(*arguments)
    except BlueteamError:
        raise
    except Exception:
        _log.exception("an environment raised")
        raise EnvironmentFaultError("the environment failed; see the server's log") from None
