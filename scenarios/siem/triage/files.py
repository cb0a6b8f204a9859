"""A triage as files: NAME.sqlite, whose table `alerts` is the queue, and NAME.json."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.query import open_database
from blueteam_env.evidence.siem.schema import EVENTS
from blueteam_env.graders import siem_triage
from blueteam_env.graders.siem_triage import TriageKey, Verdict
from blueteam_env.scenarios.files import FilePart, dump_document
from blueteam_env.scenarios.siem.files import FileCase, tables_beside, without_nulls
from blueteam_env.scenarios.siem.triage.levels import MAX_ALERTS
from blueteam_env.scenarios.siem.triage.scenario import Alert, TriageScenario
from blueteam_env.validation import explain

_TOLD = ("time", "host", "rule", "severity", "account", "detail")


class _Key(TriageKey, frozen=True):
    """`report` is a right one, for whoever reads the file. It is not graded against."""

    report: dict[str, Any] | None = None


class _File(FilePart):
    format_version: int | None = None
    environment: str | None = None
    tier: str
    max_steps: int | None = None
    case: FileCase = FileCase.model_construct()
    answer_key: _Key


def export(scenario: TriageScenario) -> dict[str, bytes]:
    key = scenario.key
    body = {
        "tier": scenario.tier,
        "max_steps": scenario.max_steps,
        "case": scenario.case.model_dump(),
        "answer_key": {"report": siem_triage.right_report(key), **key.model_dump(mode="json")},
    }
    return {".json": dump_document("siem", body), ".sqlite": scenario.present().read_bytes()}


def load(document: dict[str, Any], path: Path) -> TriageScenario:
    try:
        file = _File.model_validate(without_nulls(document))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    given = file.answer_key
    with tables_beside(path, file.case) as (database, case):
        queue = _queue(database)
        verdicts = _verdicts(given.alerts, queue, path)
        _refuse_unknown_proofs(verdicts, database, path)
    return TriageScenario(
        tier=file.tier,
        key=TriageKey(alerts=verdicts, trail=given.trail, lure=given.lure),
        case=case,
        queue=queue,
        database=database,
        max_steps=file.max_steps,
    )


def _queue(database: Path) -> tuple[Alert, ...]:
    told = ", ".join(f"CAST({each} AS TEXT)" for each in _TOLD)
    sql = f"SELECT event_id, {told} FROM alerts ORDER BY 1 LIMIT {MAX_ALERTS + 1}"
    with closing(open_database(database)) as connection:
        rows: list[Any] = connection.execute(sql).fetchall()
    if len(rows) > MAX_ALERTS:
        raise InputError(f"{database} has over {MAX_ALERTS} alerts, the most that a queue holds")
    if len({row[0] for row in rows if isinstance(row[0], int)}) < len(rows):
        raise InputError(f"{database}: give each alert a whole number of its own as event_id")
    return tuple(dict(zip(("alert_id", *_TOLD), row, strict=True)) for row in rows)


def _verdicts(
    given: tuple[Verdict, ...], queue: tuple[Alert, ...], path: Path
) -> tuple[Verdict, ...]:
    """One for each alert of the queue. An alert that the key leaves out is false."""
    ids = [each["alert_id"] for each in queue]
    for alert_id, count in Counter(each.alert_id for each in given).items():
        if count > 1 or alert_id not in ids:
            fault = "is in the key twice" if count > 1 else "is not in the table alerts"
            raise InputError(f"{path}: alert {alert_id} {fault}")
    if not 0 < sum(each.is_true for each in given) < len(ids):
        raise InputError(f"{path}: a queue needs an alert with proofs, and one without")
    known: dict[object, Verdict] = {each.alert_id: each for each in given}
    return tuple(known.get(each) or Verdict.model_validate({"alert_id": each}) for each in ids)


def _refuse_unknown_proofs(verdicts: tuple[Verdict, ...], database: Path, path: Path) -> None:
    proofs = {each for verdict in verdicts for each in verdict.proofs}
    sql = f"SELECT event_id FROM {EVENTS} WHERE event_id IN ({', '.join(map(str, proofs))})"
    with closing(open_database(database)) as connection:
        if unknown := proofs - {event_id for (event_id,) in connection.execute(sql)}:
            raise InputError(f"{path}: the proof {min(unknown)} is in no table")
