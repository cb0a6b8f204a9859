"""One client's environment, as OpenEnv's server drives it."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from openenv.core.env_server.interfaces import Environment as OpenEnvEnvironment
from openenv.core.env_server.types import EnvironmentMetadata

from blueteam_env import __version__
from blueteam_env.envs.actions import as_fields, find_verb
from blueteam_env.envs.env import Env
from blueteam_env.envs.models import Observation, State
from blueteam_env.envs.registry import Registry
from blueteam_env.envs.scenario_cache import SCENARIOS
from blueteam_env.errors import BlueteamError
from blueteam_env.server import telemetry
from blueteam_env.server.mcp import ToolClient
from blueteam_env.server.splits import TaskSplits
from blueteam_env.server.wire import Reply, WireAction

NAME = "blueteam_env"
DESCRIPTION = "Defensive security tasks: packet captures, breached hosts and API gateways."

# Python runs one thread at a time, so more of them would only take turns from the event loop.
# Resets have their own, so that a burst of them does not hold up filters and searches.
_RESETS = ThreadPoolExecutor(1, thread_name_prefix="reset")
_SLOW_STEPS = ThreadPoolExecutor(2, thread_name_prefix="step")
_log = logging.getLogger(__name__)


class Session(TaskSplits, OpenEnvEnvironment[Any, Any, Any]):
    """Cheap calls run on the event loop, costly ones on a thread, and one at a time."""

    SUPPORTS_CONCURRENT_SESSIONS = True
    REQUIRES_SINGLE_THREAD_EXECUTOR = True  # or OpenEnv would start a thread for each session

    def __init__(self, registry: Registry) -> None:
        super().__init__()
        self.registry = registry
        self.env = Env(registry=registry)
        self.mcp_client = ToolClient(self)
        self.turn = asyncio.Lock()

    @property
    def is_playing(self) -> bool:
        return self.env.started and self.env.run.grade is None

    @property
    def state(self) -> State:
        return self.env.state

    async def start(self, arguments: Mapping[str, Any]) -> Observation:
        """Reset."""
        task, options = self.env.plan(arguments)
        is_cached = SCENARIOS.holds(task, task.locate(options.place))
        async with self.turn:
            replaced = self.env.run if self.is_playing else None
            began = time.perf_counter()
            call = partial(self.env.start, task, options)
            observation = await _run(call, None if is_cached else _RESETS)
        if replaced:
            telemetry.episode_ended(replaced)
        telemetry.reset_done(task, time.perf_counter() - began)
        return observation

    async def act(self, fields: Mapping[str, Any]) -> Observation:
        """Step. `{"type": "truncate"}` ends the episode as if its steps had run out."""
        async with self.turn:
            run = self.env.run
            began = time.perf_counter()
            if fields == {"type": "truncate"}:
                observation = await _run(run.truncate, None)
            else:
                verb = find_verb(run.episode.verbs, fields.get("action_type"))
                threads = _SLOW_STEPS if verb and verb.slow else None
                observation = await _run(partial(run.step, as_fields(fields)), threads)
        telemetry.step_done(run.task, time.perf_counter() - began)
        if observation.done:
            telemetry.episode_ended(run)
        return observation

    # What follows is OpenEnv's interface.

    async def reset_async(self, /, *_: Any, **arguments: Any) -> Reply:
        # With `**arguments`, OpenEnv hands over misspelt names too, and they are refused.
        return Reply(await self.start(arguments))

    async def step_async(self, action: WireAction, *_: Any, **__: Any) -> Any:
        match action.root.get("type"):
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


async def _run(call: Callable[[], Observation], threads: ThreadPoolExecutor | None) -> Observation:
    try:
        if threads is None:
            return call()
        return await asyncio.get_running_loop().run_in_executor(threads, call)
    except BlueteamError:
        raise
    except Exception:
        _log.exception("an environment raised")
        raise EnvironmentFaultError("the environment failed; see the server's log") from None
