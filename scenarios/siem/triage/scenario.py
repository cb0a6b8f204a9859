"""A triage's evidence: the tables, and the queue of alerts."""

from dataclasses import dataclass

from blueteam_env.graders.siem_triage import TriageKey
from blueteam_env.scenarios.siem.scenario import SiemScenario

Alert = dict[str, str | int | None]  # a row of `alerts`, whose event_id is called alert_id


@dataclass(frozen=True, kw_only=True, eq=False)
class TriageScenario(SiemScenario[TriageKey]):
    queue: tuple[Alert, ...]
