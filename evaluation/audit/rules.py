"""Checks an episode against two rules: return = score, and no leak."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from blueteam_env.envs.models import Observation, ResetOptions, RewardMode
from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.envs.run import Run
from blueteam_env.evaluation.records import SUCCESS
from blueteam_env.scenarios.draws import Split
from blueteam_env.scenarios.scenario import Scenario

Actions = Sequence[dict[str, Any] | None]  # a last None truncates the episode
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Stage:
    """A scenario, on which any number of episodes can be started."""

    task: RegisteredTask
    place: tuple[Split, int] | None
    scenario: Scenario[Any]

    @classmethod
    def at(cls, task: RegisteredTask, place: tuple[Split, int] | None) -> "Stage":
        return cls(task, place, task.scenario(place))

    def with_key(self, key: Any) -> "Stage":
        return replace(self, scenario=replace(self.scenario, key=key))

    def start(self, reward_mode: RewardMode) -> Run:
        split, index = self.place or (None, None)
        options = {"split": split, "index": index, "reward_mode": reward_mode}
        return Run(self.task, self.scenario, ResetOptions.model_validate(options))

    def replay(self, actions: Actions, reward_mode: RewardMode) -> list[Observation]:
        """Every observation, the first included, until the actions or the episode run out."""
        run = self.start(reward_mode)
        seen = [run.observation]
        for action in actions:
            if not seen[-1].done:
                seen.append(run.truncate() if action is None else run.step(action))
        return seen


def breaches(
    stage: Stage, other_key: Any, actions: Actions, terminal: list[Observation]
) -> Iterator[str]:
    """The rules that an episode breaks, given what it showed when played in terminal mode."""
    score = terminal[-1].score
    if score is None or not 0 <= score <= 1:
        yield f"return = score: the score {score} is outside [0, 1]"
        return
    yield from _reward_breaches("terminal", terminal)
    swapped = stage.with_key(other_key).replay(actions, "shaped")
    yield from _reward_breaches("shaped", swapped)
    difference = _first_difference(terminal, swapped)
    # One replay serves both rules. A second, with the true key, is worth its cost when there is a
    # difference to explain, or when the answer matches that key and so draws its shaped rewards.
    if not difference and score < SUCCESS:
        return
    shaped = stage.replay(actions, "shaped")
    yield from _reward_breaches("shaped", shaped)
    if unsteady := _first_difference(terminal, shaped):
        yield f"same episode: {unsteady} differs when the same actions are played again"
    elif not _equal(shaped[-1].score, score):
        yield f"same episode: it scores {score} in terminal mode and {shaped[-1].score} in shaped"
    elif difference:
        yield f"no leak: {difference} changes with the answer key"


def _first_difference(one: list[Observation], other: list[Observation]) -> str | None:
    """Where two plays of the same actions first differ, rewards and the last observation aside."""
    for step, (mine, theirs) in enumerate(zip(one, other, strict=False)):
        if mine.done and theirs.done:
            break
        for name, value in vars(mine).items():
            if name != "reward" and value != getattr(theirs, name):
                return f"`{name}` at step {step}"
    return None


def _reward_breaches(mode: RewardMode, seen: list[Observation]) -> Iterator[str]:
    paid = list(accumulate(observation.reward for observation in seen))
    if seen[-1].done and not _equal(seen[-1].score, paid[-1]):
        yield f"return = score: {mode} rewards sum to {paid[-1]:.4g}, not to {seen[-1].score:.4g}"
    # A trainer that cuts an episode short never sees the last step take the excess back.
    if (most := max(paid[:-1])) > 1 + _TOLERANCE:
        yield f"return = score: {mode} rewards add up to {most:.4g} before the end"


def _equal(score: float | None, total: float) -> bool:
    return score is not None and math.isclose(score, total, abs_tol=_TOLERANCE)
