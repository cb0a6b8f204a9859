"""Answers learnt by heart from other scenarios' keys. Agents may not read keys, so this does."""

import json
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.scenarios.scenario import Scenario

BUNDLED = "bundled_answer"
COMMONEST = "commonest_answer"
Script = list[dict[str, Any]]


def solution(task: RegisteredTask, scenario: Scenario[Any]) -> Script:
    return task.environment.episode(scenario).solution()


def memorised(task: RegisteredTask, training: Sequence[Script]) -> dict[str, Script]:
    """Each memoriser's actions, given the solutions of some training scenarios."""
    return {BUNDLED: solution(task, task.scenario()), COMMONEST: commonest(training)}


def commonest(solutions: Sequence[Script]) -> Script:
    """The typical solution, part by part.

    Whole solutions never recur, so a vote among them would find nothing. This takes the actions
    that most solutions have, and gives each argument its own commonest value.
    """
    alike: defaultdict[tuple[str, int], Script] = defaultdict(list)
    places: defaultdict[tuple[str, int], list[float]] = defaultdict(list)
    for actions in solutions:
        uses: Counter[str] = Counter()
        for position, action in enumerate(actions, start=1):
            verb = action["action_type"]
            uses[verb] += 1
            alike[verb, uses[verb]].append(action)
            places[verb, uses[verb]].append(position / len(actions))
    usual = [use for use, actions in alike.items() if _is_usual(len(actions), len(solutions))]
    usual.sort(key=lambda use: statistics.fmean(places[use]))
    return [_typical(alike[use]) for use in usual]


def _typical(values: Sequence[Any]) -> Any:
    if all(isinstance(value, dict) for value in values):
        names = Counter(name for value in values for name in value)
        return {
            name: _typical([value[name] for value in values if name in value])
            for name, count in names.items()
            if _is_usual(count, len(values))
        }
    if all(isinstance(value, list) for value in values):
        length = statistics.median_high(map(len, values))
        return _most_common([item for value in values for item in value], length)
    return _most_common(values, 1)[0]


def _most_common(values: Sequence[Any], count: int) -> list[Any]:
    votes = Counter(json.dumps(value, sort_keys=True) for value in values)
    return [json.loads(value) for value, _ in votes.most_common(count)]


def _is_usual(count: int, total: int) -> bool:
    return 2 * count >= total
