"""Shortcuts through a triage that no agent could take, since they are helped by answer keys.

They pick alerts as the scripted shortcuts do, or by words learnt from train queues, and are given
the proof of every true one. So each is an upper bound on what a policy of its kind could earn.
"""

from collections.abc import Iterable, Sequence

from blueteam_env.baselines.siem.triage import CHOICES, escalate
from blueteam_env.evaluation.audit import surface
from blueteam_env.evaluation.memorisers import Script
from blueteam_env.evidence.siem.query import run_query
from blueteam_env.scenarios.siem.triage.scenario import Alert, TriageScenario

_COLUMNS = {
    "learnt_rules": ("rule", "severity"),
    "alert_classifier": ("rule", "severity", "host", "account", "detail"),
}
_WITH_PROOFS = {f"{name}_with_proofs": choice for name, choice in CHOICES.items()}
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
        learners = list(_COLUMNS) if surface.is_available() else []
        self.names = [*_WITH_PROOFS, *learners]
        self._models = {}
        alerts, guilt = zip(*(each for lesson in lessons for each in lesson), strict=True)
        for name in learners:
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
        picked = self._picks(scenario, name)
        verdicts = [each for each in scenario.key.alerts if each.alert_id in picked]
        return [
            escalate((each.alert_id, each.proofs[0] if each.is_true else 0) for each in verdicts)
        ]

    def _picks(self, scenario: TriageScenario, name: str) -> list[object]:
        if name in _WITH_PROOFS:
            sql = f"SELECT event_id FROM alerts a {_WITH_PROOFS[name]}"
            return [alert_id for (alert_id,) in run_query(scenario.present(), sql).rows]
        picks = self._models[name].predict([_text(name, each) for each in scenario.queue])
        return [each["alert_id"] for each, pick in zip(scenario.queue, picks, strict=True) if pick]
