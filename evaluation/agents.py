"""Finds agents by name."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from blueteam_env.baselines import blind
from blueteam_env.baselines.agent import Agent, Steps
from blueteam_env.baselines.llm.agent import ModelAgent
from blueteam_env.envs.environment import Environment, resolve
from blueteam_env.envs.models import Observation, View
from blueteam_env.envs.registry import RegisteredTask, Registry
from blueteam_env.envs.scenario_cache import SCENARIOS
from blueteam_env.errors import InputError
from blueteam_env.evaluation import memorisers
from blueteam_env.evaluation.records import AgentRecord
from blueteam_env.evaluation.venue import Target

if TYPE_CHECKING:
    from blueteam_env.baselines.llm.options import ModelOptions

REFERENCE = "reference"
LLM = "llm"
GUIDE = "guide"
_MEMORISERS = (memorisers.BUNDLED, memorisers.COMMONEST)
_TRAINING_SCENARIOS = 100


@dataclass(frozen=True)
class Contestant:
    """An agent, ready for the tasks that it can play.

    Attributes:
        makers: For each task id, what makes the agent of one episode.
        stop: Makes the agents that are waiting for a model give up.
    """

    record: AgentRecord
    view: View
    makers: dict[str, Callable[[], Agent]]
    stop: Callable[[], None] = lambda: None


def blind_agents(environment: Environment) -> dict[str, Agent]:
    own = resolve(environment.blind_agents) if environment.blind_agents else {}
    return blind.agents(environment) | own


def shortcut_agents(environment: Environment) -> dict[str, Agent]:
    return resolve(environment.shortcut_agents) if environment.shortcut_agents else {}


def scripted_agents(environment: Environment) -> dict[str, Agent]:
    """The environment's reference analyst, and its blind and shortcut agents."""
    reference = {REFERENCE: resolve(environment.analyst)} if environment.analyst else {}
    return reference | blind_agents(environment) | shortcut_agents(environment)


def model_record(options: "ModelOptions") -> AgentRecord:
    return AgentRecord(
        name=LLM,
        model=options.model_name,
        temperature=options.model_temperature,
        max_tokens=options.model_max_tokens,
        context_tokens=options.model_context_tokens,
        reasoning_effort=options.model_reasoning_effort,
        extra_body=options.public_extra_body or None,
        api=None if options.model_api == "chat" else options.model_api,
        endpoint=options.public_url,
    )


def model_contestant(
    options: "ModelOptions", targets: list[Target], tell: Callable[[str], object] = warnings.warn
) -> Contestant:
    from blueteam_env.baselines.llm.endpoint import Endpoint

    endpoint = Endpoint(options, tell)
    return Contestant(
        model_record(options),
        "text",
        {each.id: partial(ModelAgent, endpoint, each.environment) for each in targets},
        endpoint.stop,
    )


def scripted_contestant(name: str, targets: list[Target], registry: Registry) -> Contestant:
    """The agent with this name or `"module:name"` reference. It may fit only some of the tasks."""
    found = {each.id: agent for each in targets if (agent := _find(name, each, registry))}
    if not found:
        names = {name: None for each in targets for name in scripted_agents(each.environment)}
        guide = [GUIDE] if any(_guided(each, registry) for each in targets) else []
        raise InputError(
            f"no agent named {name!r:.80} plays these tasks; "
            f"use module:name, or one of {', '.join([LLM, *guide, *names, *_MEMORISERS])}"
        )
    makers = {task_id: _always(agent) for task_id, agent in found.items()}
    return Contestant(AgentRecord(name=name), "text" if name == REFERENCE else "full", makers)


def _find(name: str, target: Target, registry: Registry) -> Agent | None:
    if ":" in name:
        return _users_own(name)
    if name == GUIDE:
        task = _guided(target, registry)
        return partial(_guide, task) if task else None
    if name in _MEMORISERS and target.generated:
        task = registry.find(target.id)
        count = _TRAINING_SCENARIOS if name == memorisers.COMMONEST else 0
        scenarios = (task.scenario(("train", index)) for index in range(count))
        training = [memorisers.solution(task, scenario) for scenario in scenarios]
        return blind.reciter(memorisers.memorised(task, training)[name])
    return scripted_agents(target.environment).get(name)


def _guided(target: Target, registry: Registry) -> RegisteredTask | None:
    """The task, if it has a guide and this process has its keys: a server may have its own."""
    tasks = (each for each in registry.every_task() if each.id == target.id)
    return next((each for each in tasks if each.task.is_guided), None)


def _guide(task: RegisteredTask, first: Observation) -> Steps[None]:
    """It reads the key, which this process has only if it has the server's salt."""
    split, index = first.metadata["split"], first.metadata["index"]
    scenario = SCENARIOS.get(task, (split, index) if split else None)
    episode = task.environment.episode(scenario)
    if episode.opening() != first.output:
        raise InputError("the guide reads the key, so it needs the server's BLUETEAM_SALT")
    yield from blind.reciter(episode.solution())(first)


def _users_own(reference: str) -> Agent:
    try:
        agent: Agent = resolve(reference)
    except Exception as error:  # importing a user's module runs it
        raise InputError(
            f"cannot load the agent {reference}: {error}. Is its folder on PYTHONPATH?"
        ) from None
    if not callable(agent):
        raise InputError(f"{reference} is not an agent, which is a generator function")
    return agent


def _always(agent: Agent) -> Callable[[], Agent]:
    return lambda: agent
