"""A scenario as files: the log in NAME.sqlite, the later requests in NAME.hidden, and NAME.json."""

from contextlib import closing
from pathlib import Path
from typing import Any

import apsw
from pydantic import ValidationError

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.expressions import schema
from blueteam_env.evidence.siem.query import columns_of, open_database
from blueteam_env.graders.gateway_enterprise import Answers, EnterpriseKey
from blueteam_env.scenarios.files import FilePart, dump_document
from blueteam_env.scenarios.gateway.enterprise.scenario import (
    HIDDEN,
    LOG,
    Case,
    EnterpriseScenario,
)
from blueteam_env.validation import explain


class _File(FilePart):
    format_version: int | None = None
    environment: str | None = None
    tier: str
    max_steps: int | None = None
    case: Case
    answer_key: Answers


def export(scenario: EnterpriseScenario) -> dict[str, bytes]:
    body = {
        "tier": scenario.tier,
        "max_steps": scenario.max_steps,
        "case": scenario.case.model_dump(),
        "answer_key": scenario.key.answers.model_dump(mode="json"),
    }
    return {
        ".json": dump_document("gateway", body),
        LOG: scenario.present().read_bytes(),
        HIDDEN: scenario.key.present().read_bytes(),
    }


def load(document: dict[str, Any], path: Path) -> EnterpriseScenario:
    try:
        file = _File.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    log, hidden = (path.absolute().with_suffix(suffix) for suffix in (LOG, HIDDEN))
    _ids_in(log, path)
    answers = file.answer_key
    graded = [each for stream in answers.streams for each in stream.ids]
    if len(set(graded)) < len(graded):
        raise InputError(f"{path}: two streams of the answer key share a request")
    if unknown := set(graded) - _ids_in(hidden, path):
        raise InputError(f"{path}: the answer key has request {min(unknown)}; {hidden} does not")
    return EnterpriseScenario(
        tier=file.tier,
        key=EnterpriseKey(answers, hidden),
        case=file.case,
        database=log,
        max_steps=file.max_steps,
    )


def _ids_in(database: Path, path: Path) -> set[int]:
    """The requests' ids, if the database has every table and column."""
    try:
        found = columns_of(database)
        for name, table in schema().items():
            if lacking := [c.name for c in table.columns if c.name not in found.get(name, ())]:
                raise InputError(f"{database} needs the table {name}, with the column {lacking[0]}")
        with closing(open_database(database)) as connection:
            return {each for (each,) in connection.execute("SELECT event_id FROM requests")}
    except FileNotFoundError:
        raise InputError(f"{path} needs {database.name} beside it") from None
    except apsw.Error as error:
        raise InputError(f"{database} cannot be read: {error}") from None
