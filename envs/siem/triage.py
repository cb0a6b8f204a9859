"""siem/triage: sort true alerts from false ones."""

from collections.abc import Iterator
from typing import Any

from blueteam_env.envs.environment import ladder
from blueteam_env.envs.models import Picture, Review
from blueteam_env.envs.siem import pictures, requests
from blueteam_env.envs.siem.episode import SiemEpisode
from blueteam_env.envs.siem.models import TriageReport
from blueteam_env.envs.verbs import verb
from blueteam_env.evidence.siem.results import Result
from blueteam_env.graders import siem_triage
from blueteam_env.graders.grade import Grade
from blueteam_env.graders.siem_triage import Answer, Verdict
from blueteam_env.scenarios.siem.triage.levels import rows
from blueteam_env.scenarios.siem.triage.scenario import TriageScenario

_BRIEF = f"""\
Triage the queue of alerts with SQL. An alert is true if an intruder's action raised it. Between \
a tenth and two fifths are true, and at least two; there may be several unrelated intruders. The \
same rules fire on honest work, on the same machines and accounts, so what decides is where the \
session behind an alert began. Work at one's own desk needs no ticket, nor does work from an \
address that a known device uses (one with a deviceName in sso). A ticket vouches for work that \
leads back to what it names, even where that strays, but only while it or an extension is open, \
and only if its requester really asked for it. {requests.RULE} \
An alert is raised up to 20 seconds after its event. Sensors \
have gaps, and clocks can be a minute off. A query's work is limited, so filter large tables \
before you join them.
Finish with submit_report(report={{"escalate": [{{"alert_id": 123, "event_id": 456}}, ...]}}). The \
report takes a step too, and running out of steps scores 0.
event_id is the proof: any record, from any table, of another step of the same intruder, on that \
alert's machine or under its account (vpn, office and aws are no machines). That step must have \
raised no alert in the queue. A step is one use of one technique, with all its commands and \
records: a way in, a look around, or a logon to another machine with any routine commands right \
after it. Steps are minutes apart. Every true alert has a proof, and one event may prove \
several. Without a right proof, a true alert counts as not escalated. Only an alert's first \
entry counts, and ids that are not in the queue are ignored.
score = the Matthews correlation of escalated with true, (TP x TN - FP x FN) / sqrt((TP + FP) x \
(TP + FN) x (TN + FP) x (TN + FN)), or 0 if that is negative or has a zero denominator."""
_LONGEST_DETAIL = 120  # in the opening. The table has the rest


class TriageEpisode(SiemEpisode[TriageScenario]):
    _answer: Answer | None = None

    def brief(self) -> str:
        return _BRIEF

    def opening(self) -> str:
        case, queue = self.scenario.case, self.scenario.queue
        cells = [
            (each | {"time": str(each["time"])[:19], "detail": _cut(each["detail"])}).values()
            for each in queue
        ]
        listing = Result(list(queue[0]), [list(each) for each in cells], len(queue))
        return (
            f"{case.about}\n{self.overview(case.rows)}\n"
            "A script block's ExecutionProcessID is a ProcessId in sysmon_process.\n"
            f"The queue is the table alerts, where alert_id is called event_id.\n{listing}"
        )

    def fields(self, *, full: bool, score: float | None) -> dict[str, Any]:
        queue = {"queue": list(self.scenario.queue)} if full and not self.steps else {}
        return super().fields(full=full, score=score) | queue

    @verb()
    def submit_report(self, report: TriageReport | None = None) -> str:
        """Escalate the true alerts, each with its proof. This ends the episode.

        Args:
            report: The alerts to escalate. All others are closed as false.
        """
        entries = (report or TriageReport()).escalate
        self._answer = siem_triage.first_entries((e.alert_id, e.event_id) for e in entries)
        self.submitted = True
        known = sum(each["alert_id"] in self._answer for each in self.scenario.queue)
        others = len(self._answer) - known
        ignored = f" Ignored, as they are not in the queue: {others}." if others else ""
        return f"Report submitted. Alerts escalated: {known}.{ignored}"

    def grade(self) -> Grade:
        return siem_triage.grade(self._answer, self.scenario.key)

    def solution(self) -> list[dict[str, Any]]:
        """The guide: it walks the trail, and escalates what nothing vouches for."""
        key = self.scenario.key
        queries = [{"action_type": "query", "sql": hop.sql} for hop in key.trail]
        return [*queries, {"action_type": "submit_report", "report": siem_triage.right_report(key)}]

    def reasons(self) -> list[str]:
        return [hop.why for hop in self.scenario.key.trail]

    def picture(self) -> Picture:
        return pictures.of_triage(self._answer or {}, self.scenario)

    def review(self) -> Review:
        answer, alerts = self._answer or {}, self.scenario.key.alerts
        return Review(
            missed=list(_missed(answer, alerts)),
            wrongly_accused=[
                _explained(each, "is false")
                for each in alerts
                if each.alert_id in answer and not each.is_true
            ],
        )


def _cut(detail: object) -> str:
    text = str(detail or "")
    return text if len(text) <= _LONGEST_DETAIL else f"{text[:_LONGEST_DETAIL]}…"


def _missed(answer: Answer, alerts: tuple[Verdict, ...]) -> Iterator[str]:
    for each in alerts:
        given = answer.get(each.alert_id)
        if each.is_true and given not in each.proofs:
            fault = "it was not escalated" if given is None else f"event {given} is no proof of it"
            explained = _explained(each, f"is true, but {fault}")
            yield f"{explained}\n  Event {each.proofs[0]} proves it."


def _explained(alert: Verdict, finding: str) -> str:
    cause = f" It was raised by this: {alert.story}." if alert.story else ""
    return "\n  ".join([f"Alert {alert.alert_id} {finding}.{cause}", *alert.grounds])


TASKS = ladder(
    rows(),
    "Escalate the true alerts in a queue, each with a proof, and close the rest.",
    "blueteam_env.scenarios.siem.triage.cache:generate",
    may_be_clean=False,
    episode=TriageEpisode,
    load="blueteam_env.scenarios.siem.triage.files:load",
    export="blueteam_env.scenarios.siem.triage.files:export",
    analyst="blueteam_env.baselines.siem.triage:analyst",
    blind_agents="blueteam_env.baselines.siem.triage:BLIND",
    shortcut_agents="blueteam_env.baselines.siem.triage:SHORTCUTS",
    surface="blueteam_env.scenarios.siem.triage.surface:surface",
    informed_shortcuts="blueteam_env.evaluation.audit.queues:QueueShortcuts",
    level_model="blueteam_env.scenarios.siem.triage.levels:Level",
)
