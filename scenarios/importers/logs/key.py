"""Reads a user's key for imported logs, whose steps are event ids or SQL conditions."""

import re
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import apsw
from pydantic import ValidationError, model_validator

from blueteam_env.errors import ActionError, InputError
from blueteam_env.evidence.regex import Regex, compile_regex
from blueteam_env.evidence.siem.query import columns_of, open_database, quoted
from blueteam_env.evidence.siem.schema import EVENTS
from blueteam_env.graders.siem import HuntKey
from blueteam_env.scenarios.files import FilePart, read_json
from blueteam_env.scenarios.siem.files import graded_key
from blueteam_env.validation import explain

_WORD = re.compile(r"[\w.$\\:@/{}-]+")
_QUERY = re.compile(r"\s*(SELECT|WITH|WHERE)\b", re.IGNORECASE)


class Selection(FilePart):
    """Events, by their ids or by a condition. With no `table`, it is tried on every table."""

    event_ids: tuple[int, ...] = ()
    where: str | None = None
    table: str | None = None

    @model_validator(mode="after")
    def _selects(self) -> Self:
        if not (self.event_ids or self.where):
            raise ValueError("give event_ids, or an SQL condition as where")
        return self


class _Step(FilePart):
    """`also` selects its further events, which most often lie in other tables."""

    name: str = ""
    technique: str | None = None
    techniques: tuple[str, ...] = ()
    event_ids: tuple[int, ...] = ()
    where: str | None = None
    table: str | None = None
    also: tuple[Selection, ...] = ()
    is_entry: bool = False

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.technique or self.techniques):
            raise ValueError("give its techniques, such as T1021.001")
        if not (self.event_ids or self.where):
            raise ValueError("give event_ids, or an SQL condition as where")
        return self

    @property
    def selections(self) -> list[Selection]:
        return [Selection(event_ids=self.event_ids, where=self.where, table=self.table), *self.also]


class KeyFile(FilePart):
    steps: tuple[_Step, ...]
    hosts: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    entry_event_id: int | None = None
    neutral: tuple[Selection, ...] = ()
    neutral_event_ids: tuple[int, ...] = ()
    neutral_hosts: tuple[str, ...] = ()
    neutral_accounts: tuple[str, ...] = ()


def read_key(path: Path) -> KeyFile:
    """It is read before the logs, so that a slip in it does not cost a long import."""
    try:
        return KeyFile.model_validate(read_json(path))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None


def resolve_key(file: KeyFile, database: Path) -> HuntKey:
    """The key, with each condition replaced by the events that it selects."""
    steps: list[dict[str, Any]] = [
        {
            "name": step.name or f"step {number}",
            "techniques": [*filter(None, [step.technique]), *step.techniques],
            "event_ids": select(database, step.selections, f"the key's step {number}"),
            "is_entry": step.is_entry,
        }
        for number, step in enumerate(file.steps, start=1)
    ]
    steps.sort(key=lambda step: step["event_ids"][0])
    if steps and file.entry_event_id is None and not any(step["is_entry"] for step in steps):
        steps[0]["is_entry"] = True
    graded = {each for step in steps for each in step["event_ids"]}
    listed = [Selection(event_ids=file.neutral_event_ids)] if file.neutral_event_ids else []
    neutral = set(select(database, [*file.neutral, *listed], "the key's neutral"))
    report = {"hosts": file.hosts, "accounts": file.accounts, "entry_event_id": file.entry_event_id}
    try:
        return graded_key(
            {
                "report": report,
                "steps": steps,
                "neutral_event_ids": sorted(neutral - graded),
                "hosts": {"neutral": file.neutral_hosts},
                "accounts": {"neutral": file.neutral_accounts},
            }
        )
    except ValidationError as error:
        raise InputError(f"the key: {explain(error).removeprefix('value: ')}") from None


def ignored_events(database: Path, texts: Sequence[str]) -> list[int]:
    """What `--ignore` selects. Each text is an SQL condition, or a word that events mention."""
    selections = []
    for text in texts:
        if not _WORD.fullmatch(text):
            selections.append(Selection(where=text))
        elif mentions := _mentions(database, text):
            selections.append(Selection(event_ids=mentions))
        else:
            raise InputError(f"--ignore: no event mentions {text!r:.200}")
    return select(database, selections, "--ignore")


def _mentions(database: Path, word: str) -> tuple[int, ...]:
    pattern = re.compile(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", re.IGNORECASE)
    with closing(open_database(database)) as connection:
        return tuple(
            row[0]
            for table, names in columns_of(database).items()
            if names[0] == "event_id" and table != EVENTS
            for row in connection.execute(f"SELECT * FROM {table}")
            if pattern.search("\n".join(each for each in row if isinstance(each, str)))
        )


def select(database: Path, selections: Sequence[Selection], what: str) -> list[int]:
    """The ids of the events, in order. A selection of nothing is refused as a slip."""
    stamped = {name: names for name, names in columns_of(database).items() if "event_id" in names}
    found: set[int] = set()
    with closing(open_database(database)) as connection:
        connection.config(apsw.SQLITE_DBCONFIG_DQS_DML, 0)
        connection.create_scalar_function("regexp", _regexp, 2, deterministic=True)
        for each in selections:
            listed = ", ".join(map(str, each.event_ids))
            known = _ids(connection, EVENTS, f"event_id IN ({listed})")
            if unknown := set(each.event_ids) - known:
                raise InputError(f"{what} has event {min(unknown)}, which is in no table")
            if each.table and known and not each.where:
                _check_table(connection, each.table, listed, what)
            found |= known
            if each.where:
                names = [each.table] if each.table else list(stamped)
                found |= _matches(connection, names, each.where, what)
    return sorted(found)


def _check_table(connection: apsw.Connection, table: str, ids: str, what: str) -> None:
    """Ids change when other files are imported, and the table may be all that shows it."""
    sql = f"SELECT event_id, source FROM {EVENTS} WHERE event_id IN ({ids}) AND source != lower(?)"
    for event_id, source in connection.execute(sql, (table,)):
        raise InputError(f"{what} has event {event_id!s}, which is in {source!s}, not {table}")


def _matches(connection: apsw.Connection, names: Sequence[str], where: str, what: str) -> set[int]:
    if _QUERY.match(where):  # SQLite would take its first value as true of every event
        raise InputError(f"{what}: give only the condition that follows WHERE, not {where!r:.200}")
    found: set[int] = set()
    faults = []
    for name in names:
        try:
            found |= _ids(connection, name, where)
        except ActionError as error:  # a bad regex, which only a table with rows comes upon
            raise InputError(f"{what}: {where!r:.200} cannot be run: {error}") from None
        except (apsw.Error, ValueError) as error:
            faults.append(str(error))
    if len(faults) == len(names):
        raise InputError(f"{what}: {where!r:.200} cannot be run: {min(faults, key=faults.count)}")
    if not found:
        raise InputError(f"{what}: {where!r:.200} selects no event")
    return found


def _ids(connection: apsw.Connection, table: str, where: str) -> set[int]:
    rows = connection.execute(f"SELECT event_id FROM {quoted(table)} WHERE (\n{where}\n)")
    return {event_id for (event_id,) in rows}


def _regexp(*arguments: Any) -> bool | None:
    pattern, text = arguments
    return None if text is None else _compiled(str(pattern)).search(str(text)) is not None


@lru_cache(64)
def _compiled(pattern: str) -> Regex:
    return compile_regex(pattern, ignore_case=True)
