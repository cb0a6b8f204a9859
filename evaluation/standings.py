"""Any number of runs, side by side on the scenarios that they share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from math import comb
from statistics import fmean
from typing import Any

from blueteam_env.errors import InputError
from blueteam_env.evaluation.comparison import Difference, compare, require_same_evidence
from blueteam_env.evaluation.records import SUCCESS, AgentRecord, EpisodeRecord, Slot
from blueteam_env.evaluation.summary import by_task, scores_by_scenario, summarise
from blueteam_env.evaluation.tables import ABSENT, Table, figure, span
from blueteam_env.evidence import attack

Episodes = Sequence[EpisodeRecord]


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    prompt: float
    completion: float


@dataclass(frozen=True)
class Result:
    """One run on one task. Tokens and cost are means per episode, and None if not known.

    Attributes:
        pass_at_k: By k, the chance that one of k tries at a scenario is a success.
        against_first: This run less the first, if that played the task too.
    """

    mean: float
    ci95: tuple[float, float]
    n: int
    refused: int
    pass_at_k: dict[int, float]
    tokens: float | None
    reasoning_tokens: float | None
    cost: float | None
    against_first: Difference | None


@dataclass(frozen=True)
class Run:
    """`techniques` has, for each ATT&CK id, the episodes whose scenario holds it."""

    name: str
    agent: AgentRecord
    episodes: Episodes
    tasks: dict[str, Result]
    techniques: dict[str, list[EpisodeRecord]]

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "agent": self.agent.model_dump(),
            "tasks": {task_id: asdict(each) for task_id, each in self.tasks.items()},
            "techniques": {
                technique: {"mean": self.mean_with(technique), "n": len(episodes)}
                for technique, episodes in self.techniques.items()
            },
        }

    def mean_with(self, technique: str) -> float:
        return fmean(map(fmean, scores_by_scenario(self.techniques[technique]).values()))


@dataclass(frozen=True)
class Standings:
    """`left_out` counts the episodes that have no score, or a scenario that is not shared."""

    runs: list[Run]
    left_out: int

    @property
    def task_ids(self) -> list[str]:
        return sorted({each for run in self.runs for each in run.tasks}, key=_family_and_level)

    @property
    def techniques(self) -> list[str]:
        return sorted({each for run in self.runs for each in run.techniques})

    @property
    def ladders(self) -> dict[str, dict[int, str]]:
        """For each task with levels, the id of each level that was played."""
        ladders: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for task_id in self.task_ids:
            family, level = _family_and_level(task_id)
            if level:
                ladders[family][level] = task_id
        return dict(ladders)


def side_by_side(runs: Mapping[str, Episodes], prices: Mapping[str, Price]) -> Standings:
    """Each task is judged on the scenarios that every run which played it has scored.

    Args:
        runs: Each one's episodes, by where they were read.
        prices: By model. They take the place of a cost that the endpoint reported.
    """
    for (one, mine), (other, theirs) in combinations(runs.items(), 2):
        try:
            require_same_evidence(mine, theirs)
        except InputError as error:
            raise InputError(f"{one} and {other}: {error}") from None
    shared = _shared_scenarios(runs.values())
    if not shared:
        raise InputError("the runs scored no scenario in common: use the same --tasks, --split, -n")
    paired = [
        [each for each in episodes if each.score is not None and _scenario(each) in shared]
        for episodes in runs.values()
    ]
    first = by_task(paired[0])
    found = [
        Run(
            name,
            episodes[0].agent,
            kept,
            {
                task_id: _result(own, first.get(task_id) if place else None, prices)
                for task_id, own in by_task(kept).items()
            },
            _by_technique(kept),
        )
        for place, (name, episodes, kept) in enumerate(
            zip(_names(runs), runs.values(), paired, strict=True)
        )
    ]
    return Standings(found, sum(map(len, runs.values())) - sum(map(len, paired)))


def standings_table(standings: Standings) -> Table:
    """A row for each run of each task. Columns that no row fills are left out."""
    results = [
        (task_id, run.name, run.tasks[task_id])
        for task_id in standings.task_ids
        for run in standings.runs
        if task_id in run.tasks
    ]
    most = max(k for *_, each in results for k in each.pass_at_k)
    rows = [
        {
            "task": task_id,
            "run": name,
            "mean": figure(each.mean),
            "95% interval": span(each.ci95),
            "n": str(each.n),
            "refused": figure(each.refused or None, "d"),
            "less the first run": _difference(each.against_first),
            **{f"pass@{k}": figure(each.pass_at_k.get(k), ".0%") for k in _tries(most)},
            "tokens": figure(each.tokens, ",.0f"),
            "reasoning": figure(each.reasoning_tokens, ",.0f"),
            "cost, $": figure(each.cost, ".4f"),
        }
        for task_id, name, each in results
    ]
    header = [name for name in rows[0] if any(row[name] != ABSENT for row in rows)]
    return Table(header, [[row[name] for name in header] for row in rows], frozenset(header[2:]))


def _tries(most: int) -> list[int]:
    return [k for k in range(1, most + 1) if k.bit_count() == 1 or k == most]


def _difference(found: Difference | None) -> str:
    return f"{found.difference:+.3f} ({span(found.ci95, '+.2f')})" if found else ABSENT


def _family_and_level(task_id: str) -> tuple[str, int]:
    family, _, level = task_id.partition("@")
    return (family, int(level)) if level in map(str, range(1, 11)) else (task_id, 0)


def _scenario(episode: EpisodeRecord) -> Slot:
    return replace(episode.slot, repeat=0)


def _names(runs: Mapping[str, Episodes]) -> list[str]:
    """The model or agent, and where the run lies if that does not tell it from the others."""
    names = [each[0].agent.model or each[0].agent.name for each in runs.values()]
    return [
        name if names.count(name) == 1 else f"{name} ({source})"
        for name, source in zip(names, runs, strict=True)
    ]


def _shared_scenarios(runs: Iterable[Episodes]) -> set[Slot]:
    scored: defaultdict[str, list[set[Slot]]] = defaultdict(list)
    for episodes in runs:
        for task_id, own in by_task(episodes).items():
            if slots := set(scores_by_scenario(own)):
                scored[task_id].append(slots)
    return {slot for each in scored.values() for slot in set.intersection(*each)}


def _result(episodes: Episodes, first: Episodes | None, prices: Mapping[str, Price]) -> Result:
    summary = summarise([_priced(each, prices) for each in episodes])
    assert summary.mean is not None and summary.ci95
    return Result(
        mean=summary.mean,
        ci95=summary.ci95,
        n=summary.n,
        refused=summary.refused,
        pass_at_k=_pass_at_k(list(scores_by_scenario(episodes).values())),
        tokens=summary.tokens,
        reasoning_tokens=summary.reasoning_tokens,
        cost=summary.cost,
        against_first=compare(first, episodes).overall if first else None,
    )


def _pass_at_k(scenarios: Sequence[Sequence[float]]) -> dict[int, float]:
    """Chen et al.'s unbiased estimate, for as many tries as every scenario has had."""
    counts = [(len(scores), sum(each < SUCCESS for each in scores)) for scores in scenarios]
    return {
        k: fmean(1 - comb(failures, k) / comb(tries, k) for tries, failures in counts)
        for k in range(1, min(counts)[0] + 1)
    }


def _priced(episode: EpisodeRecord, prices: Mapping[str, Price]) -> EpisodeRecord:
    price, tokens = prices.get(episode.agent.model or ""), episode.tokens
    if not (price and tokens):
        return episode
    cost = tokens.get("prompt", 0) * price.prompt + tokens.get("completion", 0) * price.completion
    return episode.model_copy(update={"cost": cost / 1e6})


def _by_technique(episodes: Episodes) -> dict[str, list[EpisodeRecord]]:
    found = defaultdict(list)
    for episode in episodes:
        ids = (episode.score_breakdown or {}).get("techniques")
        for technique in {attack.current(str(each)) for each in ids} if type(ids) is list else ():
            found[technique].append(episode)
    return dict(sorted(found.items()))
