"""The episodes of a run, as conversations to fine-tune on."""

import re
from itertools import pairwise
from typing import Any

from blueteam_env.envs.actions import find_verb
from blueteam_env.envs.models import Observation
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError, ProtocolError
from blueteam_env.evaluation.records import EpisodeRecord
from blueteam_env.training.demonstrations import Message, conversation, turn

_WRITTEN_CALL = re.compile(r'(```\w*\s*|<tool_call>\s*)?\{\s*"')


def recorded_conversation(record: EpisodeRecord, registry: Registry) -> dict[str, Any] | None:
    """An episode in the form of a demonstration, or None if it did not end in a report.

    The model's words and reasoning are kept. A step that named no tool is left out.

    Raises:
        InputError: The episode is not of the train split.
    """
    if record.split != "train" or record.index is None:
        origin = f"of the {record.split} split" if record.split else "a bundled or fixed scenario"
        raise InputError(
            f"{record.slot} is {origin}, and only the train split is for training; "
            "make the run with `blueteam eval --split train -n N`"
        )
    try:
        task = registry.find(record.task_id)
    except ProtocolError as error:
        raise InputError(f"{error} (a level of your own needs --scenarios)") from None
    turns: list[Message] = []
    reported = False
    steps = zip(record.actions, record.outputs, record.action_errors, _words(record), strict=True)
    for number, (action, output, mistake, words) in enumerate(steps, 1):
        verb = find_verb(task.environment.verbs, (action or {}).get("action_type"))
        reported = verb is not None and verb.name == "submit_report" and mistake is None
        if action and verb:
            left = task.task.max_steps - number
            result = Observation.model_construct(output=output, steps_remaining=left, done=reported)
            turns += turn(task.environment, words, action, result)
    if not reported or record.score is None:
        return None
    first = Observation.model_construct(
        task_description=record.task_description, output=record.opening
    )
    return conversation(task, record.index, first, turns, record.score)


def _words(record: EpisodeRecord) -> list[Message]:
    """What the model said before each step. Every step added one result to its conversation."""
    said = [
        _said(before) if before.get("role") == "assistant" else {"content": ""}
        for before, message in pairwise(record.messages[2:])
        if message.get("role") in ("tool", "user")
    ]
    # The result of the last step is never sent, so it may be missing.
    if record.messages and len(said) < len(record.actions):
        last = record.messages[-1]
        said.append(_said(last) if last.get("role") == "assistant" else {"content": ""})
    return said if len(said) == len(record.actions) else [{"content": ""}] * len(record.actions)


def _said(reply: Message) -> Message:
    """A reply without its call, and with its reasoning where chat templates look for it."""
    thought, _, text = str(reply.get("content") or "").rpartition("</think>")
    if not reply.get("tool_calls"):
        text = _WRITTEN_CALL.split(text, maxsplit=1)[0]
    thoughts = (reply.get("reasoning_content"), reply.get("reasoning"), thought)
    reasoning = next((each for each in thoughts if each and isinstance(each, str)), "")
    reasoning = reasoning.strip().removeprefix("<think>").strip()
    return {"content": text.strip()} | ({"reasoning_content": reasoning} if reasoning else {})
