"""The episodes of the reference analysts and the guide, as conversations to fine-tune on."""

import json
from typing import Any

from pydantic_core import to_json

from blueteam_env.baselines.agent import play
from blueteam_env.baselines.blind import reciter
from blueteam_env.envs.actions import as_fields, find_verb
from blueteam_env.envs.env import Env
from blueteam_env.envs.environment import Environment, resolve
from blueteam_env.envs.prompts import SYSTEM_PROMPT, opening_message, result_message
from blueteam_env.envs.registry import RegisteredTask, Registry
from blueteam_env.envs.tools import openai_tools
from blueteam_env.errors import InputError

Message = dict[str, Any]

# TRL asks the model again after every tool result, so it must also learn to stop.
_LAST_WORDS = "I have finished the investigation."


def demonstration(task_id: str, seed: int, registry: Registry | None = None) -> dict[str, Any]:
    """An episode on a train scenario: `messages`, `tools`, and where it came from."""
    env = Env(task_id, registry)
    task = env.registry.find(task_id)
    is_guided = task.task.is_guided and task.task.generator
    analyst = None if is_guided else resolve(analyst_of(task))
    first = env.reset(seed=seed, view="text", reward_mode="terminal")
    agent = analyst or reciter(env.run.episode.solution())
    reasons = iter(env.run.episode.reasons() if is_guided else [])
    messages: list[Message] = [
        {"role": "system", "content": SYSTEM_PROMPT},
        {"role": "user", "content": opening_message(first)},
    ]
    for action, observation in play(agent, env, first):
        if action is not None:
            call = _call(task.environment, action)
            reason = next(reasons, "")
            messages += [
                {"role": "assistant", "content": reason, "tool_calls": [_tool_call(call)]},
                {"role": "tool", "name": call["name"], "content": result_message(observation)},
            ]
    messages.append({"role": "assistant", "content": _LAST_WORDS})
    return {
        "messages": messages,
        "tools": openai_tools(task.environment),
        "environment": task.environment.key,
        "task": task.id,
        "seed": seed,
        "score": env.state.score,
    }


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


def _tool_call(call: Message) -> Message:
    return {"type": "function", "function": call}


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
