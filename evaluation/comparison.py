"""The paired difference between two runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from blueteam_env.errors import InputError
from blueteam_env.evaluation import intervals
from blueteam_env.evaluation.records import EpisodeRecord
from blueteam_env.evaluation.summary import by_task, scores_by_scenario

Pair = tuple[float, float]


@dataclass(frozen=True)
class Difference:
    """B's mean less A's, over the `n` scenarios that both scored."""

    a: float
    b: float
    difference: float
    ci95: tuple[float, float]
    stderr: float | None
    n: int


@dataclass(frozen=True)
class Comparison:
    """`unpaired` counts the scenarios that only one of the runs scored."""

    tasks: dict[str, Difference]
    overall: Difference
    unpaired: int


def compare(a: Sequence[EpisodeRecord], b: Sequence[EpisodeRecord]) -> Comparison:
    """Pair the runs by scenario, which takes the scenarios' difficulty out of the noise."""
    require_same_evidence(a, b)
    theirs = scores_by_scenario(b)
    pairs: dict[str, list[Pair]] = {}
    for task_id, records in by_task(a).items():
        for slot, scores in scores_by_scenario(records).items():
            if slot in theirs:
                pairs.setdefault(task_id, []).append((fmean(scores), fmean(theirs[slot])))
    if not pairs:
        raise InputError("the runs scored no scenario in common: use the same --tasks, --split, -n")
    return Comparison(
        tasks={task_id: _difference(pairs[task_id]) for task_id in sorted(pairs)},
        overall=_difference([pair for each in pairs.values() for pair in each]),
        unpaired=len(scores_by_scenario(a).keys() ^ theirs.keys()),
    )


def _difference(pairs: Sequence[Pair]) -> Difference:
    estimate = intervals.of_differences([b - a for a, b in pairs])
    return Difference(
        a=fmean(a for a, _ in pairs),
        b=fmean(b for _, b in pairs),
        difference=estimate.mean,
        ci95=(estimate.low, estimate.high),
        stderr=estimate.stderr,
        n=len(pairs),
    )


def require_same_evidence(a: Sequence[EpisodeRecord], b: Sequence[EpisodeRecord]) -> None:
    theirs = {record.slot: record for record in b if record.score is not None}
    for mine in a:
        if mine.score is None or not (other := theirs.get(mine.slot)):
            continue
        if mine.generator_version != other.generator_version:
            raise InputError(f"{mine.slot} comes from different generator versions in the two runs")
        if mine.opening_digest != other.opening_digest:
            raise InputError(
                f"{mine.slot} is not the same scenario in the two runs: "
                "the salt, the scenario's file or the release differs"
            )
