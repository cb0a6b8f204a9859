"""What a run's episodes add up to."""

from collections import Counter, defaultdict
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
        tokens: Those of the prompts and the replies. `reasoning_tokens` and `cached_tokens` are
            parts of them. These and `cost` are means over the episodes that report them.
        refused: Episodes that the model or its provider declined. Each counts as 0 in `mean`.
        mean_unrefused: The mean score without them.
        cut_off: Replies that ended unfinished.
        finish_reasons: How many replies ended for each reason.
        tools_as_text: Episodes in which that was so, as for the two fields after it.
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
    reasoning_tokens: float | None = None
    cached_tokens: float | None = None
    cost: float | None = None
    refused: int = 0
    mean_unrefused: float | None = None
    cut_off: int = 0
    finish_reasons: dict[str, int] = field(default_factory=dict)
    tools_as_text: int = 0
    history_dropped: int = 0
    reasoning_withheld: int = 0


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
    unrefused = scores_by_scenario(record for record in scored if not record.refused)
    reasons = Counter(each for record in scored for each in record.finish_reasons if each)
    return TaskSummary(
        mean=estimate.mean,
        ci95=(estimate.low, estimate.high),
        n=len(scored),
        errors=errors,
        stderr=estimate.stderr,
        success_rate=fmean(score >= SUCCESS for scores in groups for score in scores),
        steps=fmean(record.steps for record in scored),
        invalid_actions=fmean(record.invalid_actions for record in scored),
        tokens=_mean(record.total_tokens for record in scored),
        components=_components(scored),
        reasoning_tokens=_mean((record.tokens or {}).get("reasoning") for record in scored),
        cached_tokens=_mean((record.tokens or {}).get("cached") for record in scored),
        cost=_mean(record.cost for record in scored),
        refused=sum(record.refused for record in scored),
        mean_unrefused=_mean(map(fmean, unrefused.values())),
        cut_off=sum(record.cut_off for record in scored),
        finish_reasons=dict(sorted(reasons.items())),
        tools_as_text=sum(record.tools_as_text for record in scored),
        history_dropped=sum(record.history_dropped for record in scored),
        reasoning_withheld=sum(record.reasoning_withheld for record in scored),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _components(records: Iterable[EpisodeRecord]) -> dict[str, float]:
    values = defaultdict(list)
    for record in records:
        for name, value in (record.score_breakdown or {}).items():
            if isinstance(value, int | float):
                values[name].append(value)
    return {name: fmean(each) for name, each in values.items()}
