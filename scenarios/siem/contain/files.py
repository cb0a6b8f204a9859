"""An intrusion to contain as files: NAME.sqlite, which holds nothing of the key, and NAME.json."""

import logging
import zlib
from collections import Counter
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, model_validator

from blueteam_env.errors import InputError
from blueteam_env.graders import siem, siem_contain
from blueteam_env.graders.siem_contain import ContainKey, Plan
from blueteam_env.scenarios.files import FilePart, dump_document
from blueteam_env.scenarios.siem.contain.costs import costs_in
from blueteam_env.scenarios.siem.contain.scenario import ContainScenario, Handover
from blueteam_env.scenarios.siem.files import FileCase, tables_beside, without_nulls
from blueteam_env.validation import explain

_log = logging.getLogger(__name__)


class _Key(ContainKey, frozen=True):
    """The key as a file has it. `report` is a right one, which grading does not use."""

    report: Plan | None = None

    @model_validator(mode="after")
    def _can_be_graded(self) -> Self:
        if all(each.is_lead for each in self.footholds):
            raise ValueError("give a foothold besides the one that the lead names")
        if not all(each.remedies.actions() for each in self.footholds):
            raise ValueError("each foothold needs remedies: a rebuild, a reset or a revoke")
        uses = Counter(each for one in self.footholds for each in one.remedies.actions())
        if shared := [each for each, count in uses.items() if count > 1]:
            raise ValueError(f"to {shared[0][0]} {shared[0][1]} is a remedy of two footholds")
        # Each hop leads back to an earlier one, or the review could not follow it.
        starts = [(each.hop, len(self.trail)) for each in self.footholds]
        starts += [(place, len(self.trail)) for each in self.rounds for place in each]
        for hop, limit in [*starts, *((each.after, n) for n, each in enumerate(self.trail))]:
            if hop is not None and hop not in range(limit):
                raise ValueError(
                    f"a hop, an after or a round has {hop}, which is no earlier query's place"
                )
        try:
            siem.unpack(self.actions or siem.pack(b""))
            siem.clearances(self.as_hunt(), [1])
        except (ValueError, TypeError, zlib.error):
            raise ValueError("actions or clearances is not as export wrote it") from None
        return self


class _File(FilePart):
    format_version: int | None = None
    environment: str | None = None
    tier: str
    max_steps: int | None = None
    case: FileCase = FileCase.model_construct()
    handover: Handover = Handover.model_construct()
    answer_key: _Key


def export(scenario: ContainScenario) -> dict[str, bytes]:
    report = siem_contain.right_report(scenario.key, scenario.costs)
    body = {
        "tier": scenario.tier,
        "max_steps": scenario.max_steps,
        "case": scenario.case.model_dump(),
        "handover": scenario.handover.model_dump(),
        "answer_key": {"report": report, **scenario.key.model_dump(mode="json")},
    }
    return {".json": dump_document("siem", body), ".sqlite": scenario.present().read_bytes()}


def load(document: dict[str, Any], path: Path) -> ContainScenario:
    try:
        file = _File.model_validate(without_nulls(document))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    key = ContainKey(**{name: value for name, value in file.answer_key if name != "report"})
    with tables_beside(path, file.case) as (database, case):
        costs = costs_in(database)
    report = file.answer_key.report or Plan(**siem_contain.right_report(key, costs))
    if (score := siem_contain.grade(report, key, costs).score) < 1:
        _log.warning("%s: the key's own report scores %.3f against its footholds", path, score)
    return ContainScenario(
        tier=file.tier,
        key=key,
        case=case,
        handover=file.handover,
        costs=costs,
        database=database,
        max_steps=file.max_steps,
    )
