"""Runs a Sigma rule on the tables. pySigma writes its SQL, and it gets the limits of a query."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import apsw
from sigma.backends.sqlite.correlation import CorrelationCompiler
from sigma.backends.sqlite.sqlite import sqliteBackend
from sigma.conditions import (
    ConditionFieldEqualsValueExpression,
    ConditionOR,
    ConditionValueExpression,
)
from sigma.conversion.state import ConversionState
from sigma.correlations import SigmaCorrelationRule
from sigma.rule import SigmaLogSource, SigmaRule
from sigma.types import SigmaNumber, SigmaRegularExpression, SigmaString, SpecialChars

from blueteam_env.errors import ActionError
from blueteam_env.evidence.siem.functions import MAX_WORK, WorkError
from blueteam_env.evidence.siem.query import all_rows, columns_of, quoted, run_query
from blueteam_env.evidence.siem.results import MAX_ROWS, Result
from blueteam_env.evidence.siem.schema import EVENTS, STAMP, tables
from blueteam_env.evidence.siem.sigma_reader import Rule, read_rule, sigma_mistakes, slips_in

Columns = Mapping[str, Sequence[str]]  # by table
_MOST_CORRELATED = 20_000  # events
_MOST_CORRELATED_FIELDS = 16
_MOST_STAGES = 150
_MOST_JSON_BYTES = 1 << 20
_TICK = 10_000  # instructions between two looks at the count
_WHICH = "sigma_rule"  # the column that says which of a correlation's rules an event matched
_TOO_MUCH = (
    "the rule needs more work than a query is allowed; put its narrowest test first, "
    "and use one regex in place of many values"
)
_TOO_BUSY = (
    "the correlation needs more work than a query is allowed; "
    "narrow its rules, group by more fields, or shorten its timespan"
)


@dataclass(frozen=True)
class Matches:
    """Attributes:
    events: The table of each event that the rule matches, by its id, in order.
    fields: The columns that the rule reads, by table.
    absent: The fields that it names and its tables lack. They are null in every event.
    """

    events: dict[int, str]
    fields: dict[str, list[str]]
    absent: list[str]


def run_rule(path: Path, text: str, queries: int = 1) -> Matches:
    """What a rule matches. A correlation matches the events of the groups that satisfy it.

    Args:
        queries: The events are shared among so many, each with a query's limits.

    Raises:
        ActionError: The rule is wrong, or past a limit.
        FileNotFoundError: There is no such database.
    """
    rule, known = read_rule(text), columns_of(path)
    columns = {name: each for name, each in known.items() if {*STAMP} <= {*each} and name != EVENTS}
    with sigma_mistakes():
        plain = _plain_rules(rule)
        stages, fields = _correlation(rule, plain, path, columns)
        searches = [
            _Search(each, number, table, columns[table])
            for number, each in enumerate(plain)
            for table in _tables_of(each.logsource, columns)
        ]
        selects = [each.select(fields) for each in searches]
    try:
        rows = [
            row
            for turn in range(queries)
            for row in all_rows(path, _shared(selects, turn, queries), long_values=True)
        ]
    except WorkError:
        raise ActionError(_TOO_MUCH) from None
    events = {event_id: table for table, _, event_id, *_ in rows}
    ids = _correlated(stages, fields, rows) if stages else events
    read = {name: None for each in searches for name in each.read}
    aliases = {a.alias for each in _within(rule) for a in getattr(each, "aliases", ())}
    absent = [name for each in searches for name in each.absent]
    return Matches(
        {each: events[each] for each in sorted(ids)},
        {each.table: list(each.read.values()) for each in searches},
        [name for name in dict.fromkeys(absent) if name not in read and name not in aliases],
    )


def try_rule(path: Path, text: str) -> tuple[str, Result | None]:
    """What a rule matches, in words, and some rows of the table in which it matches most."""
    found = run_rule(path, text)
    by_table: dict[str, list[int]] = {}
    for event_id, table in found.events.items():
        by_table.setdefault(table, []).append(event_id)
    lines = [f"{name!r:.60} is not a column there, so it is null." for name in found.absent[:8]]
    lines += slips_in(text)[:8]
    if not by_table:
        return "\n".join([f"The rule matches nothing in {', '.join(found.fields)}.", *lines]), None
    counts = ", ".join(f"{len(ids):,} in {table}" for table, ids in by_table.items())
    table, ids = max(by_table.items(), key=lambda each: len(each[1]))
    main = tables()[table].main if table in tables() else ()
    names = [*STAMP, *found.fields[table], *(n for n in main if "guid" not in n.lower())]
    # Far apart, as the first rows would all be of one morning.
    sample = {ids[place * len(ids) // MAX_ROWS] for place in range(MAX_ROWS)}
    shown = run_query(
        path,
        f"SELECT {', '.join(map(quoted, dict.fromkeys(names)))} FROM {quoted(table)} "
        f"WHERE event_id IN ({', '.join(map(str, sample))}) ORDER BY event_id",
    )
    result = Result(shown.columns, shown.rows, len(ids))
    rows = Result(shown.columns, shown.rows, len(shown.rows))
    some = "" if len(ids) == len(shown.rows) else f" These are {len(shown.rows)} of them."
    return "\n".join([f"Events that the rule matches: {counts}.{some}", *lines, str(rows)]), result


def _shared(selects: list[tuple[str, str]], turn: int, queries: int) -> str:
    return " UNION ALL ".join(
        f"{select} WHERE event_id % {queries} = {turn} AND {test}" for select, test in selects
    )


def _within(rule: Rule) -> Iterator[Rule]:
    yield rule
    for reference in getattr(rule, "referenced_rules", ()):
        yield from _within(reference.rule)


def _plain_rules(rule: Rule) -> list[SigmaRule]:
    found: dict[int, SigmaRule] = {}
    for count, each in enumerate(_within(rule)):
        if count > _MOST_STAGES:
            raise ActionError("the correlations name each other too often, or in a circle")
        if isinstance(each, SigmaRule):
            found[id(each)] = each
    if not found:
        raise ActionError("a correlation must name a rule")
    return list(found.values())


@cache
def _logsources() -> dict[str, dict[str, str]]:
    return tomllib.loads((Path(__file__).parent / "data" / "logsources.toml").read_text("utf-8"))


def _entry(part: str, source: SigmaLogSource, name: str | None) -> str:
    entries = _logsources()[part]
    return entries.get(f"{source.product} {name}".lower()) or entries.get(str(name).lower(), "")


def _tables_of(source: SigmaLogSource, columns: Columns) -> list[str]:
    for part, name in (("category", source.category), ("service", source.service)):
        names = _entry(part, source, name).split() or [str(name).lower()]
        if found := [each for each in names if each in columns]:
            return found
    raise ActionError(
        "no table holds that logsource; give a category such as process_creation, or a table's "
        f"name as the service: {', '.join(columns)}"
    )


class _Search(sqliteBackend):
    """One plain rule on one table. Only the table's own column names get into the SQL."""

    max_flat_operands = 40
    # A query's REGEXP has no case, and Sigma's has.
    re_expression = "{field} REGEXP '(?-i){regex}'"

    def __init__(self, rule: SigmaRule, number: int, table: str, columns: Sequence[str]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.table, self._rule, self._number = table, rule, number
        self._columns = {each.lower(): each for each in columns}
        self._synonyms = {name.lower(): each for name, each in _logsources()["fields"].items()}
        self.read: dict[str, str] = {}  # columns, by the rule's names for them
        self.absent: list[str] = []

    def select(self, fields: Sequence[str]) -> tuple[str, str]:
        """A query for the events with these fields, and its condition."""
        tests = [
            self.convert_condition(each.parsed, ConversionState())
            for each in self._rule.detection.parsed_condition
        ]
        where = " OR ".join(f"({each})" for each in tests if each) or "0"
        source = self._rule.logsource
        kind = re.sub(
            r"\{(\w+)\}",
            lambda found: quoted(found[1]) if found[1].lower() in self._columns else "NULL",
            _entry("events", source, source.category) or "1",
        )
        table = self.table.replace("'", "''")
        values = "".join(f", {self.escape_and_quote_field(each)}" for each in fields)
        select = f"SELECT '{table}', {self._number}, event_id, time{values}"
        return f"{select} FROM {quoted(self.table)}", f"{kind} AND ({where})"

    def escape_and_quote_field(self, field: str) -> str:
        name = field.lower()
        names = (name, name.replace(".", "_"), self._synonyms.get(name, "").lower())
        column = next((self._columns[each] for each in names if each in self._columns), None)
        if column is None:
            self.absent.append(field)
            return "NULL"
        self.read[field] = column
        return quoted(column)

    def convert_condition_field_eq_val_str(
        self, cond: ConditionFieldEqualsValueExpression, state: ConversionState
    ) -> str:
        """LIKE with ESCAPE costs a query ten times the work, so it is only the second test."""
        exact: str = super().convert_condition_field_eq_val_str(cond, state)
        assert isinstance(cond.value, SigmaString)
        if not cond.value.contains_special():
            text = "".join(map(str, cond.value.s)).replace("'", "''")
            return f"{self.escape_and_quote_field(cond.field)} = '{text}' COLLATE NOCASE"
        marks = {SpecialChars.WILDCARD_MULTI: "%", SpecialChars.WILDCARD_SINGLE: "_"}
        parts = [marks[each] if isinstance(each, SpecialChars) else each for each in cond.value.s]
        pattern = "".join(map(str, parts)).replace("'", "''")
        loose = f"{self.escape_and_quote_field(cond.field)} LIKE '{pattern}'"
        is_exact = not any(isinstance(each, str) and {"%", "_"} & {*each} for each in cond.value.s)
        return loose if is_exact else f"({loose} AND {exact})"

    def convert_condition_val_str(self, cond: ConditionValueExpression, state: Any) -> str:
        """A keyword, which may be anywhere in any column."""
        value: Any = SigmaString(str(cond.value)) if type(cond.value) is SigmaNumber else cond.value
        if not isinstance(value, SigmaRegularExpression):
            value = SpecialChars.WILDCARD_MULTI + value + SpecialChars.WILDCARD_MULTI
        names = [each for each in self._columns.values() if each not in ("event_id", "time")]
        anywhere = ConditionOR([ConditionFieldEqualsValueExpression(n, value) for n in names])
        read = dict(self.read)
        test, self.read = self.convert_condition(anywhere, state), read
        return f"({test})"

    convert_condition_val_num = convert_condition_val_re = convert_condition_val_str


def _correlation(
    rule: Rule, plain: list[SigmaRule], path: Path, columns: Columns
) -> tuple[list[str], list[str]]:
    """The statements that correlate the events which the plain rules match, and their fields."""
    if not isinstance(rule, SigmaCorrelationRule):
        return [], []
    for number, each in enumerate(plain):
        each.set_conversion_result([f"{_WHICH} = {number}"])
        each.set_conversion_states([ConversionState()])
    backend = sqliteBackend(  # type: ignore[no-untyped-call]
        timestamp_field="time", event_id_field="event_id", observation_end=_end(path, columns)
    )
    compiler = CorrelationCompiler(backend, rule)  # type: ignore[no-untyped-call]
    _, plan = compiler.compile()  # type: ignore[no-untyped-call]
    fields = {name.lower(): name for name in sorted(compiler.fields)}
    if len(plan["prepare"]) > _MOST_STAGES or len(fields) > _MOST_CORRELATED_FIELDS:
        raise ActionError("the correlation is too intricate; use fewer rules and fields")
    statements = []
    for stage in plan["prepare"]:
        statements.append(f"CREATE TABLE {stage['name']} AS {stage['select']}")
        statements += [
            f"CREATE INDEX {stage['name']}_{number} ON {stage['name']} ({', '.join(index)})"
            for number, index in enumerate(stage["indexes"])
        ]
    statements.append(f"SELECT event_ids FROM ({plan['query']})")
    own = ("event_id", "time", _WHICH)
    return statements, [name for key, name in fields.items() if key not in own]


def _end(path: Path, columns: Columns) -> float:
    """When the logs end. Until a window has closed, nothing can be said to be missing from it."""
    lasts = (
        all_rows(path, f"SELECT unixepoch(time) FROM {quoted(t)} ORDER BY event_id DESC LIMIT 1")
        for t in columns
    )
    return float(max((row[0] or 0 for rows in lasts for row in rows), default=0))


def _correlated(statements: list[str], fields: list[str], rows: list[Any]) -> set[int]:
    """pySigma's statements read whole tables, so they are given one of only the matching events."""
    if len(rows) > _MOST_CORRELATED:
        raise ActionError(
            f"the correlation's rules match {len(rows):,} events, and the limit is "
            f"{_MOST_CORRELATED:,}; narrow them"
        )
    names, ticks = [_WHICH, "event_id", "time", *map(quoted, fields)], iter(range(1 << 62))
    with closing(apsw.Connection(":memory:", statementcachesize=0)) as scratch:
        scratch.limit(apsw.SQLITE_LIMIT_LENGTH, _MOST_JSON_BYTES)
        scratch.set_progress_handler(lambda: next(ticks) * _TICK > MAX_WORK, _TICK)
        try:
            scratch.execute(f"CREATE TABLE logs ({', '.join(names)})")
            insert = f"INSERT INTO logs VALUES ({', '.join('?' * len(names))})"
            scratch.executemany(insert, (row[1:] for row in rows))
            for statement in statements[:-1]:
                scratch.execute(statement)
            groups = (json.loads(str(ids)) for (ids,) in scratch.execute(statements[-1]))
            return {int(each.partition(":")[2]) for group in groups for each in group}
        except (apsw.InterruptError, apsw.TooBigError):
            raise ActionError(_TOO_BUSY) from None
        except (apsw.Error, ValueError) as error:
            raise ActionError(f"the correlation cannot be run: {error}") from None
