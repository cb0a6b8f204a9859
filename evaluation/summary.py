"""What a run's episodes add up to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from blueteam_env.evaluation import intervals
from blueteam_env.evaluation.records import SUCCESS, EpisodeRecord, Slot


@dataclass(frozen=True)
class TaskSummary:
    """Means over the `n` episodes that have a score. They are None when none has.

    Attributes:
        errors: Episodes that could not be finished. They are in no mean.
        components: The mean of each number in the breakdown, over the episodes that have it.
    """

    mean: float | None = None
    ci95: tuple[float, float] | None = None
    n: int = 0
    errors: int = 0
    stderr: float | None = None
    success_rate: float | None = None
    steps: float | None = None
    invalid_actions: float | None = None
    tokens: float | None = None
    components: dict[str, float] = field(default_factory=dict)


def by_task(records: Iterable[EpisodeRecord]) -> dict[str, list[EpisodeRecord]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.task_id].append(record)
    return dict(groups)


def scores_by_scenario(records: Iterable[EpisodeRecord]) -> dict[Slot, list[float]]:
    """Each scenario's scores, one for each repeat that has one."""
    scores = defaultdict(list)
    for record in records:
        if record.score is not None:
            scores[replace(record.slot, repeat=0)].append(record.score)
    return dict(scores)


def summarise(records: Sequence[EpisodeRecord]) -> TaskSummary:
    """Sum up the episodes of one task."""
    scored = [record for record in records if record.score is not None]
    errors = len(records) - len(scored)
    if not scored:
        return TaskSummary(errors=errors)
    # Repeats of a scenario are not independent, so they count as one value. With a single
    # scenario, the only thing left to vary is the agent.
    groups = list(scores_by_scenario(scored).values())
    estimate = intervals.of_scores(groups[0] if len(groups) == 1 else list(map(fmean, groups)))
    tokens = [sum(record.tokens.values()) for record in scored if record.tokens]
    return TaskSummary(
        mean=estimate.mean,
        ci95=(estimate.low, estimate.high),
        n=len(scored),
        errors=errors,
        stderr=estimate.stderr,
        success_rate=fmean(score >= SUCCESS for scores in groups for score in scores),
        steps=fmean(record.steps for record in scored),
        invalid_actions=fmean(record.invalid_actions for record in scored),
        tokens=fmean(tokens) if tokens else None,
        components=_components(scored),
    )


def _components(records: Iterable[EpisodeRecord]) -> dict[str, float]:
    values = defaultdict(list)
    for record in records:
        for name, value in (record.score_breakdown or {}).items():
            if isinstance(value, int | float):
                values[name].append(value)
    return {name: fmean(each) for name, each in values.items()}
