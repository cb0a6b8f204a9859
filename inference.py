"""The baseline: plays nine tasks over `/ws`, and prints [START], [STEP] and [END] lines.

Environment variables configure it; docs/inference.md lists them.
"""

import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cached_property

from blueteam_env.baselines.agent import Agent, play
from blueteam_env.baselines.llm.agent import ModelAgent
from blueteam_env.baselines.llm.errors import ModelRefusedError, StopRunError
from blueteam_env.baselines.llm.options import model_options
from blueteam_env.cli.display import note, printable, task_list
from blueteam_env.envs.env import Playable
from blueteam_env.envs.environment import Environment, resolve
from blueteam_env.envs.registry import default_registry
from blueteam_env.errors import BlueteamError, InputError
from blueteam_env.evaluation.local_server import local_server
from blueteam_env.evaluation.records import SUCCESS
from blueteam_env.evaluation.runner import describe
from blueteam_env.server.without_gradio import import_openenv

TASKS = [
    *("packet/easy", "packet/medium", "packet/hard"),
    *("host/t1_login", "host/t2_modified", "host/t3_timeline"),
    *("gateway/easy", "gateway/medium", "gateway/hard"),
]
AgentMaker = Callable[[Environment], Agent]


class Server:
    """The server, reached on first use, so that a failure to reach it falls inside an episode."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup

    @cached_property
    def env(self) -> Playable:
        import_openenv()
        from blueteam_env.client import RemoteEnv

        url, image = variable("ENV_URL"), variable("LOCAL_IMAGE_NAME")
        if image and not url:
            env = RemoteEnv.from_docker_image(image)
        else:
            env = RemoteEnv(url or self._cleanup.enter_context(local_server()))
        return self._cleanup.enter_context(closing(env))


def main() -> int:
    """Returns 0 if every episode was played to its end, 1 if not, and 2 for bad settings."""
    # Being terminated must still print [END] and stop the server.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        task_ids = [
            full_id(each)
            for each in default_registry().expand(task_list(variable("TASKS")) or TASKS)
        ]
        model, make_agent = choose_agent()
    except BlueteamError as error:
        note(f"error: {error}")
        return 2
    with ExitStack() as cleanup:
        server = Server(cleanup)
        try:
            finished = [run_episode(task_id, model, make_agent, server) for task_id in task_ids]
        except StopRunError as error:
            note(f"error: {error}")
            return 2
    return 0 if all(finished) else 1


def run_episode(task_id: str, model: str, make_agent: AgentMaker, server: Server) -> bool:
    """Play and log one episode, and return whether it reached its end."""
    environment = default_registry().environment_of(task_id)
    rewards: list[float] = []
    score, agent = 0.0, None
    log("START", task=task_id, env=environment.name, model=model)
    try:
        first = server.env.reset(task_id, view="text")
        agent = make_agent(environment)
        for action, seen in play(agent, server.env, first):
            rewards.append(seen.reward)
            score = seen.score or 0.0
            log(
                "STEP",
                step=len(rewards),
                action=json.dumps(action, separators=(",", ":")),
                reward=f"{seen.reward:z.2f}",
                done=json.dumps(seen.done),
                error=seen.action_error or "null",
            )
    except StopRunError:
        raise
    except ModelRefusedError as error:
        note(f"{task_id}: refused, which scores 0: {error}")
    except Exception as error:  # whatever went wrong, the other tasks are still played
        note(f"error: {task_id}: {describe(error)}")
        return False
    finally:
        if isinstance(agent, ModelAgent) and (handicaps := agent.conduct.handicaps):
            note(f"{task_id}: {'; '.join(handicaps)}")
        log(
            "END",
            success=json.dumps(score >= SUCCESS),
            steps=len(rewards),
            score=f"{score:.3f}",
            rewards=",".join(f"{reward:z.2f}" for reward in rewards),
        )
    return True


def choose_agent() -> tuple[str, AgentMaker]:
    """The model's name, and what makes its agent for an episode."""
    if not variable("MODEL_NAME") and not variable("API_BASE_URL"):
        note("MODEL_NAME is not set, so the scripted reference analysts play, not a model.")
        return "reference", reference_analyst
    from blueteam_env.baselines.llm.endpoint import Endpoint

    endpoint = Endpoint(model_options(), note)
    return endpoint.options.model_name, lambda environment: ModelAgent(endpoint, environment)


def reference_analyst(environment: Environment) -> Agent:
    if not environment.analyst:
        raise InputError(f"the {environment.name} environment has no reference analyst")
    analyst: Agent = resolve(environment.analyst)
    return analyst


def full_id(task_id: str) -> str:
    """A server that we did not start may have tasks of its own, so it judges those ids itself."""
    environment, slash, _ = task_id.partition("/")
    elsewhere = variable("ENV_URL") or variable("LOCAL_IMAGE_NAME")
    if elsewhere and slash and environment in default_registry().names:
        return task_id
    return default_registry().find(task_id).id


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def log(tag: str, **fields: object) -> None:
    line = printable(" ".join(f"{name}={value}" for name, value in fields.items()))
    print(f"[{tag}] {line}".encode("ascii", "backslashreplace").decode(), flush=True)


if __name__ == "__main__":
    sys.exit(main())
