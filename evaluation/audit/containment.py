"""What the audit of siem/contain takes from answer keys: surface rows, and helped shortcuts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from blueteam_env.baselines.agent import act
from blueteam_env.evaluation.memorisers import Script
from blueteam_env.graders.siem_contain import Plan, right_report
from blueteam_env.scenarios.siem.contain.scenario import ContainScenario
from blueteam_env.scenarios.siem.records import event_rows, steps_and_twins

Lesson = tuple[list[str], list[str]]  # the kinds of all accounts, and of those that were footholds
_OFTEN = 0.3


def surface(scenario: ContainScenario) -> list[tuple[dict[str, float], bool]]:
    """A row for each step that gave a foothold but the lead's, and for each twin of one."""
    steps = tuple(each for each in scenario.key.footholds if not each.is_lead)
    hunt = scenario.key.as_hunt().model_copy(update={"steps": steps})
    return steps_and_twins(hunt, event_rows(scenario))


def _kinds(scenario: ContainScenario) -> dict[str, str]:
    """Each account's kind: its cost and, for a service, its job, which ends its name."""
    costs = scenario.costs["reset"]
    dearest = max(costs.values())
    return {
        name: name.replace("-", "_").rpartition("_")[2] if cost == dearest else str(cost)
        for name, cost in costs.items()
    }


class ContainShortcuts:
    """Plans that are made with no query: from train keys, or from a hint."""

    @staticmethod
    def study(scenario: ContainScenario) -> Lesson:
        kinds, stolen = _kinds(scenario), right_report(scenario.key, scenario.costs)["reset"]
        return list(kinds.values()), [kinds[name] for name in stolen if name in kinds]

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self.names = ["usual_suspects", "all_that_it_ran_on"]
        seen, stolen = (Counter(k for each in lessons for k in each[side]) for side in (0, 1))
        self._usual = {kind for kind, count in stolen.items() if count >= _OFTEN * seen[kind]}

    def scripts(self, scenario: ContainScenario, names: Iterable[str]) -> dict[str, Script]:
        named, key = scenario.handover.named, scenario.key
        usual = [name for name, kind in _kinds(scenario).items() if kind in self._usual]
        plans = {
            "usual_suspects": Plan(reset=tuple(usual)),
            # It is told where the intruder has been, and does not ask what was left or taken.
            "all_that_it_ran_on": Plan(rebuild=key.held_hosts, reset=key.free_resets),
        }
        return {name: [_report(named, plans[name])] for name in names if name in plans}


def _report(*plans: Plan) -> dict[str, Any]:
    merged = {
        verb: [n for each in plans for n in getattr(each, verb)] for verb in Plan.model_fields
    }
    return act("submit_report", report=merged)
