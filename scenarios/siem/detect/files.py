"""A scenario as files: NAME.sqlite, the visible logs; NAME.hidden, the later day; NAME.json."""

import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import apsw
from pydantic import ValidationError

from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.query import open_database
from blueteam_env.evidence.siem.schema import EVENTS
from blueteam_env.graders import siem
from blueteam_env.graders.siem_detect import Answers, DetectKey
from blueteam_env.scenarios.files import FilePart, dump_document
from blueteam_env.scenarios.siem.detect.scenario import HIDDEN, VISIBLE, DetectScenario
from blueteam_env.scenarios.siem.files import FileCase, tables_beside, without_nulls
from blueteam_env.scenarios.siem.records import event_rows, steps_and_twins
from blueteam_env.validation import explain


class _File(FilePart):
    format_version: int | None = None
    environment: str | None = None
    tier: str
    max_steps: int | None = None
    case: FileCase = FileCase.model_construct()
    note: str
    answer_key: Answers


def export(scenario: DetectScenario) -> dict[str, bytes]:
    body = {
        "tier": scenario.tier,
        "max_steps": scenario.max_steps,
        "case": scenario.case.model_dump(),
        "note": scenario.note,
        "answer_key": scenario.key.answers.model_dump(mode="json"),
    }
    return {
        ".json": dump_document("siem", body),
        VISIBLE: scenario.present().read_bytes(),
        HIDDEN: scenario.key.present().read_bytes(),
    }


def load(document: dict[str, Any], path: Path) -> DetectScenario:
    try:
        file = _File.model_validate(without_nulls(document))
        siem.unpack(file.answer_key.actions or siem.pack(b""))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    except (ValueError, zlib.error):
        raise InputError(f"{path}: actions is not as export wrote it; leave it out") from None
    key = DetectKey(file.answer_key, path.absolute().with_suffix(HIDDEN))
    with tables_beside(path, file.case) as (database, case):
        _check_hidden(key, path)
    return DetectScenario(
        tier=file.tier,
        key=key,
        case=case,
        note=file.note,
        database=database,
        max_steps=file.max_steps,
    )


def _check_hidden(key: DetectKey, path: Path) -> None:
    try:
        with closing(open_database(key.hidden)) as connection:
            ids = {each for (each,) in connection.execute(f"SELECT event_id FROM {EVENTS}")}
    except FileNotFoundError:
        raise InputError(f"{path} needs its hidden day beside it, in {key.hidden.name}") from None
    except apsw.Error as error:
        raise InputError(f"{key.hidden} cannot be read: {error}") from None
    for instance in key.answers.instances:
        if unknown := {*instance.event_ids} - ids:
            raise InputError(f"{path}: an instance has event {min(unknown)}, which is not hidden")


def surface(scenario: DetectScenario) -> list[tuple[dict[str, float], bool]]:
    """For the audit, a row for each hidden instance and twin."""
    answers = scenario.key.answers
    key = siem.HuntKey(
        steps=tuple(siem.Step(techniques=("",), event_ids=e.event_ids) for e in answers.instances),
        twins=tuple(answers.twins),
        actions=answers.actions,
    )
    return steps_and_twins(key, event_rows(replace(scenario, database=scenario.key.present())))
