"""Means with error bars."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A mean, its standard error (None for a single value), and its interval."""

    mean: float
    stderr: float | None
    low: float
    high: float


def of_scores(scores: Sequence[float], confidence: float = 0.95) -> Estimate:
    """Scores in [0, 1]. For scores of 0 or 1, this is Agresti and Coull's "plus four" interval."""
    return _estimate(scores, (0.0, 0.0, 1.0, 1.0), confidence)


def of_differences(differences: Sequence[float], confidence: float = 0.95) -> Estimate:
    """Values in [-1, 1]. For paired scores of 0 or 1, this is Bonett and Price's interval."""
    return _estimate(differences, (-1.0, 1.0), confidence)


def _estimate(values: Sequence[float], extremes: Sequence[float], confidence: float) -> Estimate:
    """The normal interval, after adding a few values at the ends of the range.

    Scores pile up at 0 and 1. Without the additions, twenty failures in a row would give [0, 0],
    and the interval would miss a true mean of 0.05 in a third of such runs.
    """
    padded = [*values, *extremes]
    reach = statistics.NormalDist().inv_cdf((1 + confidence) / 2)
    margin = reach * statistics.pstdev(padded) / math.sqrt(len(padded))
    centre = statistics.fmean(padded)
    stderr = statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else None
    low, high = max(min(extremes), centre - margin), min(max(extremes), centre + margin)
    return Estimate(statistics.fmean(values), stderr, low, high)
