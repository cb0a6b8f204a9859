"""Runs an agent's SQL: one SELECT, within limits that are counted and never timed."""

import difflib
import re
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import apsw

from blueteam_env.errors import ActionError
from blueteam_env.evidence.siem.functions import (
    ALLOWED,
    MAX_ARGUMENTS,
    MAX_PATTERN_LENGTH,
    NO_CLOCK,
    Meter,
    WorkError,
)
from blueteam_env.evidence.siem.results import MAX_ROWS, Result
from blueteam_env.evidence.siem.schema import LONG_VALUES

MAX_SQL_LENGTH = 8000
# Comparing or joining two values is one instruction, however long they are. So a query starts with
# little room for a value. If it needs more, it starts again, and each instruction counts for more.
_ROOMS = (1024, 2048, 4096, 8192)  # bytes
_MAX_VALUE_BYTES = _ROOMS[-1]
_LONG_ROOMS = (32_768, 131_072)  # to sort whole rows of imported logs that have long values
_MAX_SPILL_BYTES = 256 << 20
_COUNTED_ROWS = 1000  # past these, SQLite counts the rest without handing them over
_BESIDE_A_STAR = 20  # columns, so that `SELECT *` works on a user's widest table
_LIMITS = {
    apsw.SQLITE_LIMIT_LENGTH: _MAX_VALUE_BYTES,
    apsw.SQLITE_LIMIT_LIKE_PATTERN_LENGTH: MAX_PATTERN_LENGTH,
    apsw.SQLITE_LIMIT_FUNCTION_ARG: MAX_ARGUMENTS,
    apsw.SQLITE_LIMIT_COLUMN: 200,
    apsw.SQLITE_LIMIT_COMPOUND_SELECT: 40,
    apsw.SQLITE_LIMIT_EXPR_DEPTH: 200,
    apsw.SQLITE_LIMIT_VDBE_OP: 25_000,
    apsw.SQLITE_LIMIT_ATTACHED: 0,
}
_READS = (apsw.SQLITE_SELECT, apsw.SQLITE_READ, apsw.SQLITE_RECURSIVE)
_ONLY_SELECT = "the tables are read-only; send one SELECT, and use describe for a table's columns"
_running = threading.local()
# Given what SQLite's authorizer is, it returns a reason to refuse the query, or None.
Objection = Callable[[int, Any, Any], str | None]


def run_query(path: Path, sql: str) -> Result:
    """The first rows of a query's answer.

    Raises:
        ActionError: The query is wrong, not allowed, or past a limit.
        FileNotFoundError: There is no such database.
    """
    if len(sql) > MAX_SQL_LENGTH:
        raise ActionError(f"the query has {len(sql)} characters; the limit is {MAX_SQL_LENGTH}")
    with closing(_Reader(path)) as reader:
        try:
            return reader.select(sql)
        except WorkError as error:
            if not reader.has_subquery_per_row():
                raise
            refusal = error
        except (apsw.Error, ValueError, TypeError) as error:
            raise reader.explain(error, sql) from None
    # What fails now, such as a rowid, which no view has, has still only run out of work.
    with (
        closing(_Reader(path, indexes_subqueries=True)) as reader,
        suppress(apsw.Error, ValueError, TypeError),
    ):
        return reader.select(sql)
    raise refusal


def all_rows(
    path: Path, sql: str, objection: Objection | None = None, *, long_values: bool = False
) -> list[Any]:
    """Every row of one SELECT of our own that holds an agent's expression, within the same limits.

    With `long_values`, a value may be as long as in a query, and not only a quarter of that.

    Raises:
        ActionError: The query is wrong, not allowed, or past a limit.
        FileNotFoundError: There is no such database.
    """
    with closing(_Reader(path, objection=objection)) as reader:
        try:
            return reader.all_rows(sql, _MAX_VALUE_BYTES if long_values else _ROOMS[1])
        except (apsw.Error, ValueError, TypeError) as error:
            raise reader.explain(error, sql) from None


def columns_of(path: Path) -> dict[str, list[str]]:
    """Each table's columns. A user's database may have tables of its own."""
    with closing(open_database(path)) as connection:
        return _columns(connection)


def quoted(name: str) -> str:
    """A table's or a column's name, as SQL."""
    return '"' + name.replace('"', '""') + '"'


def open_database(path: Path) -> apsw.Connection:
    """A read-only connection with no clock, and none of the limits that `run_query` adds."""
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    uri = f"{path.absolute().as_uri()}?immutable=1"
    try:
        return apsw.Connection(uri, flags, _SANDBOX.name, statementcachesize=0)
    except apsw.CantOpenError:
        raise FileNotFoundError(path) from None


def _columns(connection: apsw.Connection) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for table, column in connection.execute(
        "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c "
        "WHERE t.type IN ('table', 'view') AND t.name NOT LIKE 'sqlite%' ORDER BY t.rowid, c.cid"
    ):
        found.setdefault(table, []).append(column)
    return found


class _Reader:
    """A connection for one query, so that none can leave anything behind for the next."""

    def __init__(
        self, path: Path, *, indexes_subqueries: bool = False, objection: Objection | None = None
    ) -> None:
        self._path, self._objection = path, objection
        _running.spilled = 0
        self._connection = open_database(path)
        self._plain = apsw.Connection(":memory:", vfs=_SANDBOX.name)
        self._refusal: str | None = None
        self._statement = ""
        has_long_values = self._connection.table_exists("main", LONG_VALUES)
        self._rooms = _ROOMS + _LONG_ROOMS if has_long_values else _ROOMS
        # Sorts spill to files, where the bytes are counted. The first SELECT reads the schema.
        *_, (commas,) = self._connection.execute(
            "PRAGMA mmap_size = 1073741824; PRAGMA temp_store = FILE; "
            "SELECT max(length(sql) - length(replace(sql, ',', ''))) FROM sqlite_schema "
            "WHERE type = 'table'"
        ).fetchall()
        if indexes_subqueries:
            self._put_views_before_tables()
        self._connection.config(apsw.SQLITE_DBCONFIG_DQS_DML, 0)
        for limit, value in _LIMITS.items():
            self._connection.limit(limit, value)
            self._plain.limit(limit, value)
        if isinstance(commas, int) and commas >= _LIMITS[apsw.SQLITE_LIMIT_COLUMN]:
            self._connection.limit(apsw.SQLITE_LIMIT_COLUMN, commas + _BESIDE_A_STAR)
        self._meter = Meter(self._connection, self._plain)
        self._connection.authorizer = self._authorize

    def _put_views_before_tables(self) -> None:
        """For each outer row, a subquery scans a whole table. A view, SQLite will index once.

        The OFFSET keeps it from looking through the view. That slows most other queries.
        """
        for name in map(quoted, _columns(self._connection)):
            view = f"CREATE TEMP VIEW {name} AS SELECT * FROM main.{name} LIMIT -1 OFFSET 0"
            self._connection.execute(view)

    def has_subquery_per_row(self) -> bool:
        self._connection.set_progress_handler(None)
        self._connection.limit(apsw.SQLITE_LIMIT_LENGTH, 2 * MAX_SQL_LENGTH)
        with suppress(apsw.Error):
            plan = self._connection.execute(f"EXPLAIN QUERY PLAN {self._statement}")
            return any(str(line).startswith("CORRELATED") for *_, line in plan.fetchall())
        return False

    def close(self) -> None:
        self._connection.close(force=True)
        self._plain.close(force=True)
        self._meter.forget()

    def select(self, sql: str) -> Result:
        for room in self._rooms[:-1]:
            with suppress(apsw.TooBigError):
                return self._select(sql, room)
        return self._select(sql, self._rooms[-1])

    def all_rows(self, sql: str, room: int) -> list[Any]:
        def vet(cursor: apsw.Cursor, statement: str, _: object) -> bool:
            if statement != sql:
                raise ActionError("an expression has no semicolon")
            self._connection.limit(apsw.SQLITE_LIMIT_LENGTH, room)
            return True

        with closing(self._connection.cursor()) as cursor:
            cursor.exec_trace = vet
            return cursor.execute(sql).fetchall()

    def _select(self, sql: str, room: int) -> Result:
        names: list[str] = []

        def vet(cursor: apsw.Cursor, statement: str, _: object) -> bool:
            if not cursor.has_vdbe:
                return True  # a comment, or an empty statement
            if names or cursor.is_explain or not cursor.is_readonly:
                raise ActionError("send one SELECT at a time" if names else _ONLY_SELECT)
            names.extend(name for name, _ in cursor.get_description())
            self._statement = statement
            # Only now, because SQLite holds columns' names and its own messages to this limit too.
            self._connection.limit(apsw.SQLITE_LIMIT_LENGTH, room)
            return True

        self._connection.limit(apsw.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
        self._meter.weight = room // _ROOMS[0]
        with ExitStack() as cleanup:
            cursor = self._connection.cursor()
            cleanup.callback(cursor.close, force=True)
            cursor.exec_trace = vet
            rows = list(islice(cursor.execute(sql), MAX_ROWS + 1))
            if not names:
                raise ActionError(_ONLY_SELECT)
            more, is_exact = self._count_rest(cursor, room) if rows[MAX_ROWS:] else (0, True)
        result = Result.of(names, rows[:MAX_ROWS], len(rows) + more, is_exact=is_exact)
        return replace(result, remark=self._meter.remark)

    def _count_rest(self, cursor: apsw.Cursor, room: int) -> tuple[int, bool]:
        """How many rows follow, and whether that is all of them: the work may run out first."""
        count = 0
        try:
            for _ in islice(cursor, _COUNTED_ROWS):
                count += 1
            if count < _COUNTED_ROWS:
                return count, True
            body = self._statement.rstrip().rstrip(";")
            total = self._connection.execute(f"SELECT count(*) FROM (\n{body}\n)").get
        except (ActionError, apsw.Error, UnicodeError) as error:
            if isinstance(error, apsw.TooBigError) and room < self._rooms[-1]:
                raise
            return count, False
        return total - MAX_ROWS - 1, True

    def _authorize(self, action: int, first: Any, second: Any, *_: Any) -> int:
        if self._objection and (reason := self._objection(action, first, second)):
            self._refusal = reason
        elif action == apsw.SQLITE_FUNCTION:
            if second in ALLOWED:
                return apsw.SQLITE_OK
            self._refusal = _no_function(second)
        elif action in _READS and not str(first).startswith(("pragma_", "dbstat")):
            return apsw.SQLITE_OK
        else:
            self._refusal = _ONLY_SELECT
        return apsw.SQLITE_DENY

    def explain(self, error: Exception, sql: str) -> ActionError:
        """SQLite's complaint, with what would be accepted."""
        if isinstance(error, ActionError):
            return error
        if self._refusal:
            return ActionError(self._refusal)
        if isinstance(error, apsw.TooBigError):
            return ActionError(
                f"a value or a sorted row is over the limit of {_MAX_VALUE_BYTES} bytes; "
                "select fewer columns, or cut them with substr"
            )
        if isinstance(error, apsw.BindingsError):
            return ActionError("a query takes no parameters; write the values in it")
        if isinstance(error, UnicodeError):
            return ActionError("a value is not valid text; show it with hex()")
        if isinstance(error, TypeError):
            return ActionError("wrong number of arguments to a function")
        message = str(error)[:200]
        match re.match(r"no such (table|column|function): \"?([^\s\"]+)", message):
            case None:
                return ActionError(message)
            case found if found[1] == "function":
                return ActionError(_no_function(found[2]))
            case found:
                known = columns_of(self._path)
                advise = _advise_table if found[1] == "table" else _advise_column
                return ActionError(f"{message}; {advise(found[2].rpartition('.')[2], known, sql)}")


def unknown_table(name: str, known: Iterable[str]) -> str:
    known = list(known)
    near = _nearest(name, known)
    return f"did you mean {' or '.join(near)}?" if near else f"the tables are {', '.join(known)}"


def _advise_table(name: str, known: dict[str, list[str]], _: str) -> str:
    return unknown_table(name, known)


def _advise_column(name: str, known: dict[str, list[str]], sql: str) -> str:
    words = set(re.findall(r"\w+", sql.lower()))
    queried = [table for table in known if table.lower() in words] or list(known)
    near = [f"{table}.{column}" for table in queried for column in _nearest(name, known[table])]
    homes = [table for table, columns in known.items() if name.lower() in map(str.lower, columns)]
    advice = [f"did you mean {' or '.join(near[:3])}?"] if near else []
    advice += [f"it is in {', '.join(homes[:6])}."] if homes else []
    return " ".join(advice) or "describe lists a table's columns"


def _nearest(name: str, names: Iterable[str]) -> list[str]:
    lowered = {each.lower(): each for each in names}
    asked = name[:80].lower()
    alike = difflib.get_close_matches(asked, lowered, n=2, cutoff=0.7)
    longer = [each for each in lowered if asked in each]
    return [lowered[each] for each in alike or longer[:3]]


def _no_function(name: str) -> str:
    if name.startswith("current_"):
        return NO_CLOCK
    if name.startswith("random"):
        return "there is no randomness here: a query must give the same rows every time"
    near = _nearest(name, ALLOWED)
    advice = f"did you mean {' or '.join(near)}?" if near else "the dialect is SQLite's"
    return f"the function {name} is not available; {advice}"


class _Sandbox(apsw.VFS):
    """SQLite's view of the machine: no clock, and little room for temporary files."""

    name = "blueteam"

    def __init__(self) -> None:
        super().__init__(self.name, "", iVersion=1, exclude={"xCurrentTimeInt64"})

    def xCurrentTime(self) -> NoReturn:
        raise ActionError(NO_CLOCK)

    def xOpen(self, name: Any, flags: list[int]) -> apsw.VFSFile:
        return super().xOpen(name, flags) if name else _SpillFile("", name, flags)


class _SpillFile(apsw.VFSFile):
    def xWrite(self, data: Any, offset: int) -> None:
        _running.spilled += len(data)
        if _running.spilled > _MAX_SPILL_BYTES:
            raise ActionError(
                "the query needs more memory than is allowed; sort or group fewer, narrower rows, "
                "and GROUP BY each side in a WITH before you join"
            )
        super().xWrite(data, offset)


_SANDBOX = _Sandbox()
