"""Shortcuts through a hunt that no agent could take, since they are helped by answer keys.

They read every row with no budget, and are given the technique of each true event that they cite.
So each is an upper bound on what a policy of its kind could earn.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any

from blueteam_env.baselines.siem.reading import accuse
from blueteam_env.evaluation.audit import surface
from blueteam_env.evaluation.memorisers import Script
from blueteam_env.graders.siem import account_name
from blueteam_env.scenarios.siem.records import Row, event_rows
from blueteam_env.scenarios.siem.scenario import HuntScenario

CLASSIFIER = "row_classifier"
_ACCOUNTS = (
    "User SourceUser AccountName TargetUserName SubjectUserName auid user userPrincipalName "
    "UserId userIdentity_arn account"
)
_ADDRESSES = (
    "IpAddress SourceIp id_orig_h remip tunnelip ipAddress ClientIP SenderIPv4 sourceIPAddress "
    "remote_addr"
)
_PROCESSES = "ProcessGuid ParentProcessGuid SourceProcessGUID"
_NOBODY = {"-", "0x0", "0x3e7", "127.0.0.1", "system", "unset", "4294967295"}
_VARYING = re.compile(r"\{[\w-]+\}|\b[0-9a-f]{8,}\b|\d{3,}", re.IGNORECASE)
_HONEST_SAMPLE = 15  # one row in so many
Lesson = tuple[list[str], list[bool], int]  # rows as text, their guilt, and the number of steps


def _values(row: Row, columns: str) -> list[str]:
    return [
        text for name in columns.split() if (text := str(row.get(name, "-")).lower()) not in _NOBODY
    ]


def _accounts(row: Row) -> set[str]:
    return {
        name for each in _values(row, _ACCOUNTS) if not (name := account_name(each)).endswith("$")
    } - _NOBODY


_JOINS: dict[str, Callable[[Row], set[str]]] = {
    "session": lambda row: {
        f"{row['host']} {each}"
        for each in _values(row, "LogonId TargetLogonId SubjectLogonId ses sessionId SessionId")
    },
    "process": lambda row: set(_values(row, _PROCESSES)),
    "address": lambda row: {each.removeprefix("::ffff:") for each in _values(row, _ADDRESSES)},
    "account": _accounts,
}
JOINED = [f"joined_by_{name}" for name in _JOINS]


def _text(row: Row) -> str:
    """What a row says, without what only numbers it."""
    return _VARYING.sub(
        "", " ".join(str(v) for name, v in row.items() if name not in ("event_id", "time", "host"))
    )


class HuntShortcuts:
    """Fitted on the lessons of train scenarios."""

    @staticmethod
    def study(scenario: HuntScenario) -> Lesson:
        key = scenario.key
        guilty = {each for step in key.steps for each in step.event_ids}
        rows = {
            event_id: _text(row)
            for event_id, row in event_rows(scenario).items()
            if event_id in guilty or event_id % _HONEST_SAMPLE == 0 or event_id in key.twins
        }
        labels = {text: event_id in guilty for event_id, text in rows.items()}
        return list(labels), list(labels.values()), len(key.steps)

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self.names = [*JOINED, *[CLASSIFIER] * surface.is_available()]
        self._cited = round(2 * fmean(steps for *_, steps in lessons))
        if CLASSIFIER in self.names:
            from sklearn.feature_extraction.text import HashingVectorizer
            from sklearn.linear_model import SGDClassifier
            from sklearn.pipeline import make_pipeline

            words = HashingVectorizer(n_features=1 << 16, ngram_range=(1, 2), alternate_sign=False)
            self._model = make_pipeline(
                words, SGDClassifier("log_loss", alpha=1e-6, random_state=0)
            )
            self._model.fit(
                [t for texts, *_ in lessons for t in texts],
                [g for _, guilt, _ in lessons for g in guilt],
            )

    def scripts(self, scenario: HuntScenario, names: Iterable[str]) -> dict[str, Script]:
        wanted = [name for name in names if name in self.names]
        rows = event_rows(scenario) if wanted else {}
        return {
            name: [
                _report(
                    self._likeliest(rows) if name == CLASSIFIER else _joined(scenario, rows, name),
                    scenario,
                )
            ]
            for name in wanted
        }

    def _likeliest(self, rows: dict[int, Row]) -> list[Row]:
        distinct = {_text(row): row for row in rows.values()}
        odds = self._model.decision_function(list(distinct))
        ranked = sorted(zip(odds, distinct, strict=True), reverse=True)
        return [distinct[text] for _, text in ranked[: self._cited]]


def _joined(scenario: HuntScenario, rows: dict[int, Row], name: str) -> list[Row]:
    """All that shares a value with a true event from the middle of the intrusion, nearest first."""
    join, steps = _JOINS[name.removeprefix("joined_by_")], scenario.key.steps
    middle = len(steps) // 2
    seeds = (rows[each] for step in (*steps[middle:], *steps[:middle]) for each in step.event_ids)
    seed = next((row for row in seeds if join(row)), None)
    if seed is None:
        return []
    shared = join(seed)
    if name == "joined_by_process":  # and so on down the tree
        for row in rows.values():
            if "ParentProcessGuid" in row and row["ParentProcessGuid"] in shared:
                shared.add(row["ProcessGuid"])
    found = sorted(
        (row for row in rows.values() if join(row) & shared),
        key=lambda row: abs(row["event_id"] - seed["event_id"]),
    )
    return list({_text(row): row for row in found}.values())


def _report(rows: list[Row], scenario: HuntScenario) -> dict[str, Any]:
    techniques = {
        each: step.techniques[0] for step in scenario.key.steps for each in step.event_ids
    }
    return accuse(
        {
            "event_id": str(row["event_id"]),
            "host": row["host"],
            "account": min(_accounts(row), default=""),
            "technique": techniques.get(row["event_id"], ""),
        }
        for row in rows
    )
