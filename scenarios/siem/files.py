"""A hunt as files: NAME.sqlite, which holds nothing of the key, and NAME.json."""

from pathlib import Path
from typing import Any

import apsw
from pydantic import ValidationError

from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.query import columns_of
from blueteam_env.evidence.siem.schema import EVENTS
from blueteam_env.graders.siem import HuntKey, right_report
from blueteam_env.scenarios.files import dump_document
from blueteam_env.scenarios.siem.scenario import Case, HuntScenario
from blueteam_env.validation import explain


def export(scenario: HuntScenario) -> dict[str, bytes]:
    key = {"report": right_report(scenario.key)} | scenario.key.model_dump(mode="json")
    body = {"tier": scenario.tier, "case": scenario.case.model_dump(), "answer_key": key}
    return {".json": dump_document("siem", body), ".sqlite": scenario.present().read_bytes()}


def load(document: dict[str, Any], path: Path) -> HuntScenario:
    database, key = path.absolute().with_suffix(".sqlite"), document.get("answer_key")
    if not isinstance(key, dict):
        raise InputError(f"{path}: give an answer_key, or a level to make a generator of")
    try:
        case = Case.model_validate(document.get("case"))
        # `report` follows from the rest, and is there for whoever reads the file.
        parsed = HuntKey.model_validate({name: key[name] for name in key if name != "report"})
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    try:
        if EVENTS not in columns_of(database):
            raise InputError(f"{database} has no view named {EVENTS}")
    except FileNotFoundError:
        raise InputError(f"{path} needs its tables beside it, in {database.name}") from None
    except apsw.Error as error:
        raise InputError(f"{database} cannot be read: {error}") from None
    return HuntScenario(tier=str(document.get("tier")), key=parsed, case=case, database=database)
