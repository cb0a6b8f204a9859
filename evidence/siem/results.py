"""A query's answer, cut to what one observation can hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from blueteam_env.errors import ActionError

MAX_ROWS = 50
MAX_CELL_LENGTH = 300
_MAX_BYTES = 8000
_MAX_NAME_LENGTH = 60
_ONE_LINE = str.maketrans({"\t": "␉", "\n": "␊", "\r": "␍", "\0": "␀"})

Cell = str | int | float | None


@dataclass(frozen=True)
class Result:
    """The first rows of an answer.

    Attributes:
        rows: Those that are shown.
        total: How many there were. It is a lower bound unless `is_exact`.
        remark: A line on what was cut while the rows were worked out.
    """

    columns: list[str]
    rows: list[list[Cell]]
    total: int
    is_exact: bool = True
    remark: str = ""

    @classmethod
    def of(
        cls, columns: Sequence[str], rows: Sequence[Sequence[Any]], total: int, *, is_exact: bool
    ) -> Self:
        names = [_cut(each, _MAX_NAME_LENGTH) for each in columns]
        room = _MAX_BYTES - len(_line(names).encode())
        shown: list[list[Cell]] = []
        for row in rows:
            cells = [_cell(each) for each in row]
            room -= len(_line(cells).encode()) + 1
            if room < 0:
                break
            shown.append(cells)
        if rows and not shown:
            raise ActionError(f"one row is over {_MAX_BYTES} bytes; select fewer columns")
        return cls(names, shown, total, is_exact)

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def __str__(self) -> str:
        """Tab-separated. A column that is null in every row shown is left out."""
        return f"{self._table()}\n{self.remark}" if self.remark else self._table()

    def _table(self) -> str:
        if not self.total:
            return "No rows."
        places = range(len(self.columns))
        filled = [place for place in places if any(row[place] is not None for row in self.rows)]
        kept = filled or places
        table: list[Sequence[Cell]] = [self.columns, *self.rows]
        lines = [_line([row[place] for place in kept]) for row in table]
        if left := self.total - len(self.rows):
            amount = f"{left:,}" if self.is_exact else f"At least {left:,}"
            lines.append(
                f"[{amount} more rows left out; narrow the query, group it, or use OFFSET]"
            )
        return "\n".join(lines)


def one_line(record: Mapping[str, Cell]) -> str:
    """One row, as `name: value; name: value`."""
    return "; ".join(f"{name}: {value}" for name, value in record.items())


def _cell(value: Any) -> Cell:
    if isinstance(value, bytes):
        return _cut(value.hex(), MAX_CELL_LENGTH)
    if isinstance(value, float):
        return round(value, 6) if abs(value) < 1e300 else str(value)
    return _cut(value, MAX_CELL_LENGTH) if isinstance(value, str) else value


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def _line(cells: Sequence[Cell]) -> str:
    """Attackers wrote some of these, so no cell can start a row or a column of its own."""
    return "\t".join("" if each is None else str(each).translate(_ONE_LINE) for each in cells)
