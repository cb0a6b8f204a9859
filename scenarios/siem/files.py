"""A hunt as files: NAME.sqlite, which holds nothing of the key, and NAME.json."""

import logging
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

import apsw
from pydantic import Field, ValidationError, model_validator

from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.query import columns_of, open_database, quoted
from blueteam_env.evidence.siem.schema import EVENTS, STAMP
from blueteam_env.graders import siem
from blueteam_env.graders.siem import HuntKey
from blueteam_env.scenarios.files import FilePart, dump_document
from blueteam_env.scenarios.siem.recorded import Heading, RecordedCase
from blueteam_env.scenarios.siem.scenario import Case, HuntScenario
from blueteam_env.validation import explain

_DEFAULT_TIER = "hunt@5"
_TECHNIQUE = re.compile(r"T\d{4}(\.\d{3})?")
_log = logging.getLogger(__name__)


class _Finding(FilePart):
    event_id: int
    technique: str | None = None


class _Report(FilePart):
    findings: tuple[_Finding, ...] = ()
    hosts: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    entry_event_id: int | None = None


class _Key(HuntKey, frozen=True):
    """The key as a file has it. `report` is what names the hosts, the accounts and the entry."""

    report: _Report

    @model_validator(mode="after")
    def _can_be_graded(self) -> Self:
        owned = Counter(each for step in self.steps for each in set(step.event_ids))
        if shared := [each for each, count in owned.items() if count > 1]:
            raise ValueError(f"event {shared[0]} is in two steps")
        for technique in (each for step in self.steps for each in step.techniques):
            if not _TECHNIQUE.fullmatch(technique):
                raise ValueError(f"{technique!r:.40} is not an ATT&CK id, such as T1021.001")
        if self.hosts.controlled or self.accounts.controlled:
            raise ValueError("name what was controlled in report.hosts and report.accounts")
        if self.report.entry_event_id not in (None, *owned, *self.neutral_event_ids):
            raise ValueError(f"report.entry_event_id {self.report.entry_event_id} is in no step")
        if self.report != _Report() and not self.steps:
            raise ValueError("with no steps the scenario is clean, so its report must be empty")
        try:
            siem.unpack(self.actions or siem.pack(b""))
        except (ValueError, zlib.error):
            raise ValueError("actions is not as export wrote it; leave it out") from None
        return self

    def for_grading(self) -> HuntKey:
        report = self.report
        steps = [
            step.model_copy(update={"is_entry": True})
            if report.entry_event_id in step.event_ids
            else step
            for step in self.steps
        ]
        return HuntKey.model_validate(
            {name: value for name, value in self if name != "report"}
            | {
                "steps": steps,
                "hosts": self.hosts.model_copy(update={"controlled": report.hosts}),
                "accounts": self.accounts.model_copy(update={"controlled": report.accounts}),
            }
        )


class FileCase(Case, frozen=True):
    about: str = "These are an organisation's logs."
    rows: dict[str, int] = Field(default={}, description="Left out, they are counted.")
    headings: dict[str, Heading] | None = Field(default=None, description="Of imported logs.")
    is_background: bool | None = None


class _File(FilePart):
    format_version: int | None = None
    environment: str | None = None
    tier: str = _DEFAULT_TIER
    max_steps: int | None = None
    case: FileCase = FileCase.model_construct()
    answer_key: _Key


def graded_key(document: Mapping[str, Any]) -> HuntKey:
    """From a file's `answer_key`. Raises pydantic's `ValidationError`."""
    return _Key.model_validate(document).for_grading()


def export(scenario: HuntScenario) -> dict[str, bytes]:
    return {".json": document_of(scenario), ".sqlite": scenario.present().read_bytes()}


def document_of(scenario: HuntScenario) -> bytes:
    in_report = {"hosts": {"controlled"}, "accounts": {"controlled"}}
    key = scenario.key.model_dump(mode="json", exclude=in_report)
    body = {
        "tier": scenario.tier,
        "max_steps": scenario.max_steps,
        "case": scenario.case.model_dump(),
        "answer_key": {"report": siem.right_report(scenario.key), **key},
    }
    return dump_document("siem", body)


def load(document: dict[str, Any], path: Path) -> HuntScenario:
    if document.get("answer_key") is None:
        raise InputError(f"{path}: give an answer_key, or a level to make a generator of")
    try:
        file = _File.model_validate(without_nulls(document))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    key = file.answer_key.for_grading()
    with tables_beside(path, file.case) as (database, case):
        _warn_of_doubts(file.answer_key.report, key, database, path)
    return HuntScenario(
        tier=file.tier, key=key, case=case, database=database, max_steps=file.max_steps
    )


@contextmanager
def tables_beside(path: Path, case: FileCase) -> Iterator[tuple[Path, Case]]:
    """A scenario file's database, and its case with the rows counted.

    Raises:
        InputError: The database is missing or cannot be read, here or in the `with` block.
    """
    database = path.absolute().with_suffix(".sqlite")
    _refuse_unsaved_rows(database)
    try:
        columns = columns_of(database)
        if not set(STAMP) <= set(columns.pop(EVENTS, ())):
            raise InputError(f"{database} needs the view {EVENTS}(event_id, time, host, source)")
        rows = case.rows or _row_counts(database, columns)
        model = Case if case.headings is None else RecordedCase
        told = case.model_dump(include=set(model.model_fields), exclude_none=True)
        yield database, model.model_validate(told | {"rows": rows})
    except FileNotFoundError:
        raise InputError(f"{path} needs its tables beside it, in {database.name}") from None
    except apsw.Error as error:
        raise InputError(f"{database} cannot be read: {error}") from None


def without_nulls(value: Any) -> Any:
    """A null means "not given", at any depth."""
    if isinstance(value, list):
        return [without_nulls(each) for each in value]
    if isinstance(value, dict):
        return {name: without_nulls(each) for name, each in value.items() if each is not None}
    return value


def _refuse_unsaved_rows(database: Path) -> None:
    """The file is opened as immutable, so SQLite would pass over its write-ahead log."""
    log = database.with_name(f"{database.name}-wal")
    if log.exists() and log.stat().st_size:
        raise InputError(
            f"{database} has changes that are still in {log.name}; close the program that "
            "writes it, or run PRAGMA wal_checkpoint(TRUNCATE)"
        )


def _row_counts(database: Path, tables: Mapping[str, object]) -> dict[str, int]:
    with closing(open_database(database)) as connection:
        return {
            name: connection.execute(f"SELECT count(*) FROM {quoted(name)}").get for name in tables
        }


def _warn_of_doubts(report: _Report, key: HuntKey, database: Path, path: Path) -> None:
    """Such a key can be played, but is most likely mistyped."""
    graded = {each for step in key.steps for each in step.event_ids}
    with closing(open_database(database)) as connection:
        ids = ", ".join(map(str, graded))
        found = connection.execute(f"SELECT event_id FROM {EVENTS} WHERE event_id IN ({ids})")
        rows = Counter(event_id for (event_id,) in found)
    if unknown := graded - rows.keys():
        _log.warning("%s: a step has event %d, which is in no table", path, min(unknown))
    if shared := [each for each in graded if rows[each] > 1]:
        _log.warning("%s: several rows have event_id %d; number them apart", path, min(shared))
    findings = [(each.event_id, each.technique) for each in report.findings]
    answer = siem.Answer(findings, report.hosts, report.accounts, report.entry_event_id)
    if findings and (score := siem.grade(answer, key).score) < 1:
        _log.warning("%s: the key's own report scores %.3f against its steps", path, score)
