"""Shows that the reward has a slope: the worse the findings, the lower the score."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from blueteam_env.baselines.blind import SUBMIT, reciter
from blueteam_env.envs.actions import find_verb
from blueteam_env.envs.environment import resolve
from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.evaluation.audit.rules import Stage
from blueteam_env.evaluation.audit.trials import GUIDED, episode, guide
from blueteam_env.evaluation.memorisers import Script
from blueteam_env.evaluation.workers import Map

SHARES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
_DRAWS = 5  # ways to damage each episode; with SHARES in fifths, each share is then met exactly
_DROPPED = object()


def slope(task: RegisteredTask, count: int, spread: Map = map) -> list[float]:
    """A good answer's mean score on `count` test scenarios, for each of the damaged `SHARES`."""
    pairs = spread(partial(_pair_of_curves, task), range(0, count, 2))
    curves = [curve for pair in pairs for curve in pair]
    return [fmean(scores) for scores in zip(*curves, strict=True)]


def _pair_of_curves(task: RegisteredTask, index: int) -> list[list[float]]:
    """Two scenarios, each of which supplies the other with findings that look right and are not."""
    stages = [Stage.at(task, ("test", each)) for each in (index, index + 1)]
    scripts = [_answer(stage) for stage in stages]
    return [
        [
            fmean(
                _score(stage, Damage(share, draw, index).apply(script, other))
                for draw in range(_DRAWS)
            )
            for share in SHARES
        ]
        for stage, script, other in zip(stages, scripts, reversed(scripts), strict=True)
    ]


def _answer(stage: Stage) -> Script:
    """The guide's actions, or else the analyst's, less the looks, which earn nothing."""
    environment = stage.task.environment
    assert environment.analyst
    actions, _ = episode(stage, guide(stage).get(GUIDED) or resolve(environment.analyst))
    return [
        action
        for action in filter(None, actions)
        if (verb := find_verb(environment.verbs, action["action_type"])) and not verb.read_only
    ]


def _score(stage: Stage, script: Script) -> float:
    return episode(stage, reciter(script))[1][-1].score or 0.0


class Damage:
    """Drops or corrupts a share of an episode's findings.

    A finding is an action that adds to the answer, or a field or list item of the report. Those
    that a smaller share damages, a larger one damages too, and in the same way.
    """

    def __init__(self, share: float, draw: int, seed: int) -> None:
        self._share, self._draw = share, draw
        self._order = random.Random(seed)
        self._manner = random.Random(f"{seed} {draw}")

    def apply(self, script: Script, wrong: Script) -> Script:
        """The script with its findings damaged. Corrupted ones come from the script `wrong`."""
        return list(self._actions(script, wrong))

    def _actions(self, script: Script, wrong: Script) -> Iterator[dict[str, Any]]:
        for action in script:
            name = action["action_type"]
            others = [each for each in wrong if each["action_type"] == name]
            if name == SUBMIT:
                report = {k: v for k, v in action.items() if k != "action_type"}
                yield {"action_type": name} | self._report(report, others[-1] if others else {})
            elif (finding := self._finding(action, others, script)) is not _DROPPED:
                yield finding

    def _report(self, fields: dict[str, Any], wrong: dict[str, Any]) -> dict[str, Any]:
        damaged: dict[str, Any] = {}
        for name, value in fields.items():
            other = wrong.get(name)
            if isinstance(value, dict):
                damaged[name] = self._report(value, other or {})
            elif isinstance(value, list):
                items = (self._finding(item, other or [], value) for item in value)
                damaged[name] = [item for item in items if item is not _DROPPED]
            else:
                damaged[name] = self._finding(value, [other], [value])
        return {name: value for name, value in damaged.items() if value is not _DROPPED}

    def _finding(self, value: Any, others: Sequence[Any], right: Sequence[Any]) -> Any:
        """The value, a wrong one in its place, or `_DROPPED`."""
        # Over the draws, each finding takes each place in the queue for damage once.
        place = (self._order.randrange(_DRAWS) + self._draw) % _DRAWS
        wrong = [each for each in others if each is not None and each not in right]
        replacement = self._manner.choice([_DROPPED, self._manner.choice(wrong or [_DROPPED])])
        return replacement if (place + 0.5) / _DRAWS < self._share else value
