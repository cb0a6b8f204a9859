"""The tasks in inspect_ai: `inspect eval blueteam_env/blueteam`. It needs the `inspect` extra."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from anyio.to_thread import run_sync
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    execute_tools,
    get_model,
)
from inspect_ai.scorer import Score, Scorer, Target, grouped, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolDef, ToolInfo, ToolParams
from inspect_ai.util import registry_info

from blueteam_env import __version__
from blueteam_env.baselines.llm.replies import Reply
from blueteam_env.envs.prompts import SYSTEM_PROMPT
from blueteam_env.errors import InputError
from blueteam_env.evaluation.venue import Venue
from blueteam_env.scenarios.draws import SPLITS, Split
from blueteam_env.training.rows import find_tasks, open_registry
from blueteam_env.training.text_env import TextEnv

_NAME = "blueteam_env/blueteam"
_OUTCOME = "blueteam:outcome"


def _blueteam(
    tasks: str | list[str] | None = None,
    n: int | None = None,
    split: Split = "test",
    scenarios: str | None = None,
) -> Task:
    """Defensive security work. The arguments are those of `blueteam eval`.

    Args:
        tasks: Task ids, environment names, globs or ranges. The default is all without levels.
        n: Scenarios a task. The default is the bundled one.
        split: Where those scenarios come from.
        scenarios: A folder of scenario files to add as tasks.
    """
    if split not in SPLITS:
        raise InputError(f"split must be one of {', '.join(SPLITS)}, not {split!r:.40}")
    if n is not None and (type(n) is not int or n < 1):
        raise InputError(f"n must be a whole number from 1 up, not {n!r:.40}")
    folder = scenarios and str(Path(scenarios).absolute())
    registry = open_registry(folder)
    samples = [
        # The solver puts the brief in place of this input, so a scenario is made only when played.
        Sample(
            str(slot),
            id=str(slot),
            metadata={"task": slot.task_id, "split": slot.split, "seed": slot.index},
        )
        for target in Venue(registry).targets([each.id for each in find_tasks(tasks, registry)])
        for slot in target.slots(split, n, repeats=1)
    ]
    return Task(samples, solver=investigate(folder), scorer=score(), version=__version__)


blueteam = task(name="blueteam")(_blueteam)
# inspect_ai adds the package's name itself, but not in an editable install of a distribution that
# is named otherwise.
if registry_info(blueteam).name != _NAME:
    blueteam = task(name=_NAME)(_blueteam)


@solver
def investigate(scenarios: str | None = None) -> Solver:
    """Play the sample's scenario by the rules of `blueteam eval`, with the verbs as tools."""
    registry = open_registry(scenarios)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        named = state.metadata
        env = TextEnv(named["task"], system_prompt="", manual=False, scenarios=registry)
        with closing(env):
            opening, _ = await run_sync(env.reset, named["seed"], named["split"] or "train")
            refused = False
            try:
                state.messages = [
                    ChatMessageSystem(content=SYSTEM_PROMPT),
                    ChatMessageUser(content=opening),
                ]
                refused = await _play(state, env)
            finally:  # inspect_ai enforces its limits by raising, and then scores the sample
                if env.info["score"] is None:
                    env.truncate()
                outcome = env.info | {"refused": refused}
                state.store.set(_OUTCOME, outcome | ({"score": 0.0} if refused else {}))
        return state

    return solve


async def _play(state: TaskState, env: TextEnv) -> bool:
    """Go on until the episode or the model's context ends. True if the model refused."""
    shown = [ToolInfo.model_validate(tool["function"]) for tool in env.tools()]
    while env.info["score"] is None:
        state.output = await get_model().generate(state.messages, shown)
        reply, reason = state.output.message, state.output.stop_reason
        if reason == "model_length":
            break
        state.messages.append(reply)
        if reason == "content_filter":
            return True
        calls = reply.tool_calls or []
        cut_off = Reply(reply.text, hit_limit=reason == "max_tokens").is_cut_off
        if not cut_off and any(call.parse_error is None for call in calls):
            tools = [_unchecked(env, name) for name in {call.function for call in calls}]
            state.messages.extend((await execute_tools(state.messages, tools)).messages)
            continue
        step = await run_sync(partial(env.step, reply.text, cut_off=cut_off))
        answers = [
            ChatMessageTool(content=step.text, tool_call_id=call.id, function=call.function)
            for call in calls
        ]
        state.messages.extend(answers or [ChatMessageUser(content=step.text)])
    return False


def _unchecked(env: TextEnv, name: str) -> ToolDef:
    """A tool that takes any call. Caught by inspect_ai, a mistake would cost no step."""

    async def call(**kwargs: Any) -> str:
        if env.info["score"] is not None:
            return "The episode is over."
        return (await run_sync(env.act, kwargs | {"action_type": name})).text

    anything = ToolParams(additionalProperties=True)
    return ToolDef(call, name=name, description=name, parameters=anything, max_output=0)


@scorer(
    metrics=[
        mean(),
        stderr(),
        grouped(mean(), "task", all=False),
        grouped(stderr(), "task", all=False, name_template="{group_name} stderr"),
    ]
)
def score() -> Scorer:
    """The episode's score. One that a limit cut off is graded as when the steps run out."""

    async def read(state: TaskState, target: Target) -> Score:
        outcome = state.store.get(_OUTCOME)
        if outcome is None:
            raise InputError("no episode was played; the task needs its own solver, investigate")
        return Score(value=outcome["score"], metadata=outcome)

    return read
