"""The bars, and how many scenarios it takes to hold a mean against one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from blueteam_env.envs.environment import Task
from blueteam_env.evaluation import intervals

BLOCK = 10  # each block of indices has one clean scenario, so only whole blocks are fair
FULL = 200  # from this many scenarios up, a mean is held to its bar as it stands
_SURE = 0.999
_ROUNDING = 1e-9

Verdict = Literal["met", "missed", "open"]


@dataclass(frozen=True)
class Result:
    """One agent's score, or the tree's correlation, on one scenario."""

    value: float
    clean: bool = False


@dataclass(frozen=True)
class Bar:
    """The most that a mean may be or, for a `floor`, the least."""

    level: float
    floor: bool = False
    signed: bool = False  # the values are correlations, not scores

    def __str__(self) -> str:
        return f"{'at least' if self.floor else 'at most'} {self.level:.2f}"

    def admits(self, value: float) -> bool:
        return value >= self.level - _ROUNDING if self.floor else value <= self.level + _ROUNDING

    def judge(self, results: Sequence[Result], *, last: bool) -> Verdict:
        """Decide, or leave the question open for more scenarios unless these are the `last`."""
        values = [result.value for result in results]
        mean = fmean(values)
        if last:
            return "met" if self.admits(mean) else "missed"
        error = _standard_error(results)
        if self.admits(mean - error) and self.admits(mean + error):
            return "met"
        estimate = (intervals.of_differences if self.signed else intervals.of_scores)(values, _SURE)
        return "open" if any(map(self.admits, (mean, estimate.low, estimate.high))) else "missed"


SURFACE_BAR = Bar(0.15, signed=True)
UNSEEN_FORM_BAR = Bar(0.25)


def reference_bar(task: Task) -> Bar:
    usual = 0.90 if task.may_be_clean else 0.95
    return Bar(usual if task.reference_bar is None else task.reference_bar, floor=True)


def blind_bar(task: Task) -> Bar:
    """An empty report is right on the one clean scenario in ten, hence the allowance."""
    return Bar(0.15 if task.may_be_clean else 0.10)


def shortcut_bar(task: Task) -> Bar | None:
    return None if task.shortcut_bar is None else Bar(task.shortcut_bar)


def rounds(count: int) -> list[int]:
    """How many scenarios have been played after each round: `count`, then doubling up to FULL."""
    totals = [math.ceil(count / BLOCK) * BLOCK]
    while totals[-1] < FULL:
        totals.append(min(FULL, 2 * totals[-1]))
    return totals


def _standard_error(results: Sequence[Result]) -> float:
    """Clean scenarios come at a fixed rate, so their differing from the rest is not noise."""
    if len(results) < 2:
        return math.inf
    squares = 0.0
    for clean in {result.clean for result in results}:
        values = [result.value for result in results if result.clean == clean]
        centre = fmean(values)
        squares += math.fsum((value - centre) ** 2 for value in values)
    return math.sqrt(squares / (len(results) - 1) / len(results))
