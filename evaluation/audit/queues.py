"""Shortcuts through a triage that no agent could take, since they are helped by answer keys.

Each learns from train queues which words mark a true alert, and is given the proof of every true
alert that it picks. So each is an upper bound on what a policy of its kind could earn.
"""

from collections.abc import Iterable, Sequence

from blueteam_env.baselines.siem.triage import escalate
from blueteam_env.evaluation.audit import surface
from blueteam_env.evaluation.memorisers import Script
from blueteam_env.scenarios.siem.triage.scenario import Alert, TriageScenario

_COLUMNS = {
    "learnt_rules": ("rule", "severity"),
    "alert_classifier": ("rule", "severity", "host", "account", "detail"),
}
Lesson = list[tuple[Alert, bool]]


def _text(name: str, alert: Alert) -> str:
    return " ".join(str(alert[column]) for column in _COLUMNS[name])


class QueueShortcuts:
    """Fitted on the lessons of train scenarios."""

    @staticmethod
    def study(scenario: TriageScenario) -> Lesson:
        true = {each.alert_id for each in scenario.key.alerts if each.is_true}
        return [(alert, alert["alert_id"] in true) for alert in scenario.queue]

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self.names = list(_COLUMNS) if surface.is_available() else []
        self._models = {}
        alerts, guilt = zip(*(each for lesson in lessons for each in lesson), strict=True)
        for name in self.names:
            from sklearn.feature_extraction.text import TfidfVectorizer
            from sklearn.linear_model import LogisticRegression
            from sklearn.pipeline import make_pipeline

            model = make_pipeline(
                TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(class_weight="balanced")
            )
            self._models[name] = model.fit([_text(name, each) for each in alerts], guilt)

    def scripts(self, scenario: TriageScenario, names: Iterable[str]) -> dict[str, Script]:
        return {name: self._script(scenario, name) for name in names if name in self.names}

    def _script(self, scenario: TriageScenario, name: str) -> Script:
        picks = self._models[name].predict([_text(name, each) for each in scenario.queue])
        picked = {
            each["alert_id"] for each, pick in zip(scenario.queue, picks, strict=True) if pick
        }
        verdicts = [each for each in scenario.key.alerts if each.alert_id in picked]
        return [
            escalate((each.alert_id, each.proofs[0] if each.is_true else 0) for each in verdicts)
        ]
