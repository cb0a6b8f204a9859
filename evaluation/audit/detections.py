"""Shortcuts for siem/detect that are helped by answer keys."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any, ClassVar

import yaml

from blueteam_env.evaluation.memorisers import Script
from blueteam_env.evidence.siem.query import open_database, quoted
from blueteam_env.evidence.siem.sigma import run_rule
from blueteam_env.scenarios.siem.detect.scenario import DetectScenario

Filter = dict[str, Any]
_TEXTS = ("CommandLine", "proctitle", "requestParameters", "Parameters")


class RuleShortcuts:
    """Each is handed a right selection, or the visible instances, and takes no care beyond that."""

    names: ClassVar[list[str]] = [
        "rule_from_train",
        "no_exclusions",
        "one_term_of_each_approval",
        "visible_instances_strings",
    ]

    def __init__(self, lessons: Sequence[tuple[str, str]]) -> None:
        self._rules, self._any = dict(lessons), lessons[0][1]

    @staticmethod
    def study(scenario: DetectScenario) -> tuple[str, str]:
        return _title(scenario), scenario.key.answers.rule

    def scripts(self, scenario: DetectScenario, names: Iterable[str]) -> dict[str, Script]:
        right = scenario.key.answers.rule
        rules: dict[str, Callable[[], str]] = {
            "rule_from_train": lambda: self._rules.get(_title(scenario), self._any),
            "no_exclusions": lambda: _loosened(right, lambda _: {"host": "none"}),
            "one_term_of_each_approval": lambda: _loosened(right, lambda f: dict([*f.items()][:1])),
            "visible_instances_strings": lambda: _exact_strings(scenario),
        }
        return {
            name: [{"action_type": "submit_report", "report": {"rule": rules[name]()}}]
            for name in names
            if name in rules
        }


def _title(scenario: DetectScenario) -> str:
    return scenario.note.partition(". ")[0]


def _loosened(rule: str, change: Callable[[Filter], Filter]) -> str:
    documents = list(yaml.safe_load_all(rule))
    for detection in (each.get("detection", {}) for each in documents):
        detection |= {n: change(each) for n, each in detection.items() if n.startswith("approved")}
    return yaml.safe_dump_all(documents)


def _exact_strings(scenario: DetectScenario) -> str:
    """The commands of whatever the right rule matches in the visible tables."""
    found = run_rule(scenario.present(), scenario.key.answers.rule)
    table = next(iter(found.fields))
    with closing(open_database(scenario.present())) as connection:
        columns = [each[1] for each in connection.execute(f"PRAGMA table_info({quoted(table)})")]
        column, ids = (
            next(each for each in _TEXTS if each in columns),
            ", ".join(map(str, found.events)),
        )
        rows = connection.execute(f"SELECT {column} FROM {table} WHERE event_id IN ({ids})")
        texts = list(dict.fromkeys(str(text).replace("\\", "\\\\") for (text,) in rows))[:80]
    detection = {"selection": {column: texts}, "condition": "selection"}
    return yaml.safe_dump(
        {"title": "Seen", "logsource": {"service": table}, "detection": detection}
    )
