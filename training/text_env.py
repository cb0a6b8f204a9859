"""A task as text in and text out, with Gymnasium's `reset` and `step`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from blueteam_env.baselines.llm.replies import Reply, written_action
from blueteam_env.envs.env import Env
from blueteam_env.envs.models import Observation
from blueteam_env.envs.prompts import (
    ACTION_FORM,
    CUT_OFF,
    SYSTEM_PROMPT,
    opening_message,
    result_message,
    text_instructions,
)
from blueteam_env.envs.registry import Registry
from blueteam_env.envs.tools import Schema, openai_tools
from blueteam_env.errors import InputError
from blueteam_env.scenarios.draws import Split
from blueteam_env.training.rows import open_registry

_NO_ACTION = f"Your reply held no action with valid JSON. Write {ACTION_FORM}."


class Step(NamedTuple):
    """`terminated` is a report, and `truncated` any other end. Only an end has a reward."""

    text: str
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]

    @property
    def done(self) -> bool:
        return self.terminated or self.truncated


class TextEnv:
    """Plays one episode of a task at a time, in this process. No text shows a score.

    Args:
        task: A task's id.
        system_prompt: The prompt's first words. Leave it empty if the trainer sends its own.
        manual: Whether the prompt describes the tools and how to write a call. Turn it off if the
            model is shown `tools()`.
        scenarios: A folder of scenario files to add as tasks, or a registry that has them.
    """

    def __init__(
        self,
        task: str,
        *,
        system_prompt: str = SYSTEM_PROMPT,
        manual: bool = True,
        scenarios: str | Path | Registry | None = None,
    ) -> None:
        registry = scenarios if isinstance(scenarios, Registry) else open_registry(scenarios)
        self._env = Env(task, registry)
        self._environment = registry.find(task).environment
        how = text_instructions(self._environment) if manual else ""
        self._preamble = [part for part in (system_prompt, how) if part]

    def tools(self) -> list[Schema]:
        """The `tools` argument of a chat completion, or of a chat template."""
        return openai_tools(self._environment)

    def reset(self, seed: int | None = None, split: Split = "train") -> tuple[str, dict[str, Any]]:
        """Start scenario number `seed` of a split or, without a seed, the task's bundled one."""
        if seed is None and split != "train":
            raise InputError(f"give a seed to play the {split!r:.40} split")
        place: dict[str, Any] = {} if seed is None else {"split": split, "index": seed}
        first = self._env.reset(**place, view="text", reward_mode="terminal")
        return "\n\n".join([*self._preamble, opening_message(first)]), self.info

    def step(self, reply: str, *, cut_off: bool = False) -> Step:
        """Take the first action in a reply, after any thinking. A reply with none costs the step.

        Args:
            reply: What the model wrote.
            cut_off: The reply ran into a limit on its length, so it is no action. Nor is one
                that leaves a thought open.
        """
        if not isinstance(reply, str):
            raise InputError(f"a reply is text, not {type(reply).__name__}; act takes an action")
        cut_off = Reply(reply, hit_limit=cut_off).is_cut_off
        if action := None if cut_off else written_action(reply):
            return self.act(action)
        step = self.act({})
        return step._replace(text=f"{CUT_OFF if cut_off else _NO_ACTION}\n{step.text}")

    def act(self, action: Mapping[str, Any]) -> Step:
        """Take an action that is parsed already: `{"action_type": tool, **arguments}`."""
        return self._step(self._env.step(action))

    def truncate(self) -> Step:
        """End the episode now, graded as when the steps run out."""
        return self._step(self._env.truncate())

    def score_so_far(self) -> float:
        """What `truncate` would pay, or the final score. It reads the key: show it to no model."""
        run = self._env.run
        return (run.grade or run.episode.grade()).score

    @property
    def info(self) -> dict[str, Any]:
        """Where the episode stands. `score` and `score_breakdown` are None until its end."""
        seen, episode = self._env.run.observation, self._env.run.episode
        return {
            "task": seen.task_id,
            "split": seen.metadata["split"],
            "seed": seen.metadata["index"],
            "steps": episode.steps,
            "steps_remaining": seen.steps_remaining,
            "invalid_actions": episode.mistakes,
            "action_error": seen.action_error,
            "submitted": episode.submitted,
            "score": seen.score,
            "score_breakdown": seen.score_breakdown,
        }

    def metrics(self) -> dict[str, float]:
        """The episode's numbers for a trainer's log, as if it ended now."""
        info = self.info | {"score": self.score_so_far()}
        names = ("score", "steps", "invalid_actions", "submitted")
        return {name: float(info[name]) for name in names}

    def close(self) -> None:
        """Let go of the episode."""
        self._env.close()

    def _step(self, seen: Observation) -> Step:
        info = self.info
        truncated = seen.done and not info["submitted"]
        return Step(result_message(seen), seen.reward, info["submitted"], truncated, info)
