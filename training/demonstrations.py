"""The episodes of the reference analysts and the guide, as conversations to fine-tune on."""

import json
from typing import Any

from pydantic_core import to_json

from blueteam_env.baselines.agent import play
from blueteam_env.baselines.blind import reciter
from blueteam_env.envs.actions import as_fields, find_verb
from blueteam_env.envs.env import Env
from blueteam_env.envs.environment import Environment, resolve
from blueteam_env.envs.models import Observation
from blueteam_env.envs.prompts import SYSTEM_PROMPT, opening_message, result_message
from blueteam_env.envs.registry import RegisteredTask, Registry
from blueteam_env.errors import InputError
from blueteam_env.training.methods import shown_tools

Message = dict[str, Any]

# TRL asks the model again after every tool result, so it must also learn to stop.
_LAST_WORDS = "I have finished the investigation."
# A guide need not give a reason for its report.
_WHY_REPORT = "I have no lead left to follow, so I report what the evidence showed."


def demonstration(task_id: str, seed: int, registry: Registry | None = None) -> dict[str, Any]:
    """An episode on a train scenario: `messages`, `tools`, and where it came from."""
    env = Env(task_id, registry)
    task = env.registry.find(task_id)
    is_guided = task.task.is_guided and task.task.generator
    analyst = None if is_guided else resolve(analyst_of(task))
    first = env.reset(seed=seed, view="text", reward_mode="terminal")
    agent = analyst or reciter(env.run.episode.solution())
    reasons = iter(env.run.episode.reasons() if is_guided else [])
    turns: list[Message] = []
    for action, observation in play(agent, env, first):
        if action is not None:
            words = {
                "content": next(reasons, _WHY_REPORT if is_guided and observation.done else "")
            }
            turns += turn(task.environment, words, action, observation)
    return conversation(task, seed, first, turns, env.state.score)


def conversation(
    task: RegisteredTask, seed: int, first: Observation, turns: list[Message], score: float | None
) -> dict[str, Any]:
    """A row to fine-tune on, with the prompt and the tools of a GRPO rollout."""
    return {
        "messages": [
            {"role": "system", "content": SYSTEM_PROMPT},
            {"role": "user", "content": opening_message(first)},
            *turns,
            {"role": "assistant", "content": _LAST_WORDS},
        ],
        "tools": shown_tools(task.environment),
        "environment": task.environment.key,
        "task": task.id,
        "seed": seed,
        "score": score,
    }


def turn(
    environment: Environment, words: Message, action: dict[str, Any], result: Observation
) -> list[Message]:
    """A call, after the `words` that lead to it, and its result."""
    call = _call(environment, action)
    return [
        {"role": "assistant", **words, "tool_calls": [{"type": "function", "function": call}]},
        {"role": "tool", "name": call["name"], "content": result_message(result)},
    ]


def analyst_of(task: RegisteredTask) -> str:
    """The reference to the agent that demonstrates a task."""
    if not task.task.generator:
        raise InputError(f"{task.id} is one fixed scenario, so it has no train split")
    if not task.environment.analyst:
        raise InputError(f"the {task.environment.name} environment has no reference analyst")
    return task.environment.analyst


def _call(environment: Environment, action: dict[str, Any]) -> Message:
    """An action as a model would have to write it: plain JSON, no alias and no nulls."""
    fields = json.loads(to_json(as_fields(action)), object_hook=_without_nulls)
    name = fields.pop("action_type")
    verb = find_verb(environment.verbs, name)
    return {"name": verb.name if verb else name, "arguments": fields}


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
