"""The SQL functions that a query may call, and the count of the work that it does.

SQLite counts its own instructions, but a function is one instruction however long it runs. So the
functions whose cost grows with their text are replaced by ones that add to the count.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import apsw

from blueteam_env.errors import ActionError
from blueteam_env.evidence.regex import Regex, compile_regex

MAX_WORK = 60_000_000  # in SQLite's instructions, or work that takes as long
MAX_PATTERN_LENGTH = 256
MAX_ARGUMENTS = 16
NO_CLOCK = "there is no clock and no local zone here; times are UTC, as '2025-03-04 10:00:00'"
_LONGEST_LIST = 1000  # characters of a group_concat

_CHEAP = """
abs avg ceil ceiling coalesce count cume_dist date datetime dense_rank exp first_value floor if
ifnull iif julianday lag last_value lead ln log log10 log2 max median min mod nth_value ntile nullif
percent_rank percentile pow power rank round row_number sign sqrt strftime sum time timediff total
trunc typeof unicode unixepoch
"""
_LENT = """
-> ->> char concat concat_ws format glob hex json_array_length json_extract json_type json_valid
ltrim printf quote replace rtrim trim unhex
"""
_OWN = "group_concat instr length like lower regexp string_agg substr substring upper"
# The functions that take modifiers, each with the number of arguments that come before those.
_DATES = {"date": 1, "datetime": 1, "julianday": 1, "time": 1, "unixepoch": 1, "strftime": 2}
ALLOWED = frozenset(f"{_CHEAP} {_LENT} {_OWN}".split())
_TICK = 1000  # instructions between two looks at the count
_CALL = 12  # what a call into Python costs
_LENT_CALL = 80
_REMEMBERED = 8192
_TOO_MUCH = (
    "the query needs more work than is allowed; filter by host or time, or GROUP BY in a WITH, "
    "before you join; join with = and not with LIKE or OR; use one REGEXP in place of many LIKEs"
)
_TOO_LONG = "; long rows count several times over, so use fewer group_concat and cut with substr"


class WorkError(ActionError):
    """A query is past its limit of work."""


class Meter:
    """Counts one query's work, and gives its connection the functions that report to it."""

    def __init__(self, connection: apsw.Connection, plain: apsw.Connection) -> None:
        """`plain` is a connection that still has SQLite's own functions."""
        self.left = MAX_WORK
        self.weight = 1  # what each of SQLite's instructions counts for
        self.remark = ""  # on what the answer may lack
        self._plain = plain
        self._regexes: dict[str, Regex] = {}
        # Logs repeat themselves, so most calls have been answered before.
        self._answer = lru_cache(_REMEMBERED, typed=True)(self._ask_sqlite)
        functions: dict[str, Callable[..., Any]] = {
            "like": lru_cache(_REMEMBERED, typed=True)(self._like),
            "regexp": lru_cache(_REMEMBERED, typed=True)(self._regexp),
            "instr": self._instr,
            "length": self._length,
            "substr": self._substr,
            "substring": self._substr,
            "lower": partial(self._recase, "lower"),
            "upper": partial(self._recase, "upper"),
        }
        functions |= {name: partial(self._lend, name) for name in _LENT.split()}
        for name, function in functions.items():
            connection.create_scalar_function(name, function, deterministic=True)
        for name in ("group_concat", "string_agg"):
            connection.create_window_function(name, partial(_Concatenation, self))
        for name, unmodified in _DATES.items():
            for count in range(unmodified + 1, MAX_ARGUMENTS + 1):
                connection.create_scalar_function(
                    name, partial(self._date, name), count, deterministic=True
                )
        connection.set_progress_handler(self._tick, _TICK)

    def charge(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise WorkError(_TOO_MUCH + (_TOO_LONG if self.weight > 1 else ""))

    def forget(self) -> None:
        """Free the remembered answers now, and not when Python next looks for cycles."""
        self._answer.cache_clear()

    def _tick(self) -> bool:
        self.charge(_TICK * self.weight)
        return False

    def _lend(self, name: str, *values: Any) -> Any:
        result, recall = self._answer(name, *values)
        self.charge(recall)
        return result

    def _ask_sqlite(self, name: str, *values: Any) -> tuple[Any, int]:
        """Have SQLite's own function do it, and charge for the worst case.

        Returns the result, and the work of looking it up again.
        """
        sizes = [len(each) for each in values if isinstance(each, str | bytes)]
        search = sizes[0] * sizes[1] // 16 if sizes[1:] else 0
        self.charge(_LENT_CALL - 2 * _CALL + sum(sizes) + search)
        marks = ", ".join("?" * len(values))
        sql = f"SELECT ? {name} ?" if name[0] == "-" else f"SELECT {name}({marks})"
        result = self._plain.execute(sql, values).get
        self.charge(size := len(result) if isinstance(result, str | bytes) else 0)
        return result, 2 * _CALL + (size + sum(sizes) >> 6)

    def _date(self, name: str, *values: Any) -> Any:
        """A modifier that reads the machine's zone can be put together as the query runs."""
        texts = (
            each.decode("latin-1") if isinstance(each, bytes) else str(each) for each in values
        )
        if any(each.lower().startswith(("localtime", "utc")) for each in texts):
            raise ActionError(NO_CLOCK)
        return self._lend(name, *values)

    def _like(self, pattern: Any, text: Any, *escape: Any) -> Any:
        if text is None:
            self.charge(_CALL)
            return None
        if escape or type(pattern) is not str or type(text) is not str or not text.isascii():
            return self._lend("like", pattern, text, *escape)
        matches, weight = _like_matcher(pattern)
        self.charge(_CALL + (len(text) * weight >> 6))
        return matches(text.lower()) is not None

    def _regexp(self, pattern: Any, text: Any) -> bool | None:
        self.charge(_CALL)
        if pattern is None or text is None:
            return None
        if pattern not in self._regexes:
            self.charge(MAX_WORK // 200)
            self._regexes[pattern] = compile_regex(str(pattern), ignore_case=True)
        regex, subject = self._regexes[pattern], str(text).encode()
        self.charge(_LENT_CALL + len(subject) * (64 + regex.programsize) // 64)
        return regex.search(subject) is not None

    def _instr(self, text: Any, part: Any) -> Any:
        if type(text) is not str or type(part) is not str:
            return self._lend("instr", text, part)
        self.charge(_CALL + (len(text) * (4 + len(part)) >> 8))
        return text.find(part) + 1

    def _length(self, text: Any) -> Any:
        if type(text) is not str:
            return self._lend("length", text)
        self.charge(_CALL + (len(text) >> 6))
        return len(text)

    def _substr(self, text: Any, start: Any, *rest: Any) -> Any:
        numbers = (start, *rest)
        is_forward = all(type(each) is int and each > 0 for each in numbers)
        if type(text) is not str or len(rest) > 1 or not is_forward:
            return self._lend("substr", text, *numbers)
        self.charge(_CALL + (len(text) >> 6))
        return text[start - 1 : start - 1 + rest[0] if rest else None]

    def _recase(self, name: str, text: Any) -> Any:
        if text is None:
            self.charge(_CALL)
            return None
        if type(text) is not str or not text.isascii():
            return self._lend(name, text)
        self.charge(_CALL + (len(text) >> 6))
        return getattr(text, name)()


@lru_cache(8192)  # more patterns than one statement can hold, or each row would compile them anew
def _like_matcher(pattern: str) -> tuple[Callable[[str], object], int]:
    """A test of lowered ASCII text, and its cost for each character. It never backtracks."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise ActionError(f"a LIKE pattern may have at most {MAX_PATTERN_LENGTH} characters")
    lowered = pattern.encode().lower().decode()
    first, *others = (".".join(map(re.escape, each.split("_"))) for each in lowered.split("%"))
    weight = 4 + len(pattern) // 2
    if len(others) == 2 and not first and not others[1]:
        return re.compile(others[0], re.DOTALL).search, weight
    middle = "".join(f"(?>.*?{each})" for each in others[:-1])
    last = f".*{others[-1]}" if others else ""
    return re.compile(first + middle + last, re.DOTALL).fullmatch, weight


class _Concatenation:
    """`group_concat`, which stops growing and says so, where SQLite's would fail the query."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._text: str | None = None

    def step(self, value: Any, separator: Any = ",") -> None:
        self._meter.charge(_CALL)
        if value is None:
            return
        if self._text is None:
            self._text = str(value)
        elif len(self._text) <= _LONGEST_LIST:
            self._text += f"{separator or ''}{value}"

    def inverse(self, *_: Any) -> None:
        raise ActionError("group_concat cannot slide over a window; use GROUP BY")

    def value(self) -> str | None:
        text = self._text
        if text is None or len(text) <= _LONGEST_LIST:
            return text
        self._meter.remark = f"[A group_concat was cut at {_LONGEST_LIST:,} characters]"
        return f"{text[:_LONGEST_LIST]}…"

    final = value
