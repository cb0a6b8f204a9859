"""Streams the rows of CICFlowMeter's tables, in any of the data sets' namings."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from blueteam_env.errors import InputError
from blueteam_env.scenarios.importers import flow_cells as cells
from blueteam_env.scenarios.importers.source import GIB, Progress, as_text, each_file, no_progress
from blueteam_env.scenarios.wordlists import table

SIZE_LIMIT = 16 * GIB
NO_LABEL = "(no label)"
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_UNIT_WITHIN = 1000  # rows
_MAX_LINE = 1 << 16
_MAX_LABELS = 1000
_FRACTION = re.compile(r"[.,](?![0-9]{3}\b)0*[1-9][0-9]*\s*$")
_RATES = {"packet_rate": "packets", "byte_rate": "bytes"}
_LARGEST = {"src_port": 65535, "dst_port": 65535, "protocol": 255}


class Row(NamedTuple):
    """A table's row. A value is None where the table has no such column, or the cell is empty."""

    label: str
    pattern: str | None  # "benign", or None for a label that has no traffic model
    src: str | None = None
    src_port: int | None = None
    dst: str | None = None
    dst_port: int | None = None
    protocol: int | None = None
    timestamp: tuple[str, int] | None = None  # the day, and the microseconds since its midnight
    duration_us: int | None = None
    forward_packets: int | None = None
    backward_packets: int | None = None
    forward_bytes: int | None = None
    backward_bytes: int | None = None


class Census:
    """What the tables held. Every row is counted under its label, usable or not."""

    def __init__(self) -> None:
        self.labels: Counter[str] = Counter()
        self.unmodelled: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.first_fault: str | None = None
        self.first_untimed: str | None = None
        self.first_fraction: str | None = None

    def count(self, label: str, pattern: str | None) -> None:
        if pattern:
            self.labels[pattern] += 1
        elif label in self.unmodelled or len(self.unmodelled) < _MAX_LABELS:
            self.unmodelled[label] += 1
        else:
            raise InputError(
                f"the Label column has over {_MAX_LABELS} values, so it holds no labels"
            )

    def summary(self) -> dict[str, Any]:
        return {
            "rows": self.labels.total() + self.unmodelled.total(),
            "labels": dict(self.labels.most_common()),
            "unmodelled_labels": dict(self.unmodelled.most_common()),
            "skipped": dict(self.skipped.most_common()),
        }

    def warnings(self) -> list[str]:
        firsts = {
            "some rows could not be read": self.first_fault,
            "some rows are kept without a time, as theirs could not be read": self.first_untimed,
            "durations are taken for microseconds, though they have fractions and no column of "
            "rates bears that out": self.first_fraction,
        }
        return [f"{what}; the first is {first}" for what, first in firsts.items() if first]


def read_rows(
    path: Path, census: Census, needed: Sequence[str], progress: Progress = no_progress
) -> Iterator[Row]:
    """The rows that have a value for each of the `needed` fields of `Row`.

    Raises:
        InputError: The file is no flow table, lacks a needed column, is cut short or has no rows.
    """
    for name, stream in each_file(path, limit=SIZE_LIMIT, progress=progress):
        lines = iter(partial(as_text(stream).readline, _MAX_LINE), "")
        yield from _Reader(name, census, needed).rows(lines)


class _Reader:
    def __init__(self, path: str, census: Census, needed: Sequence[str]) -> None:
        self.path, self.census, self.needed = path, census, needed
        self.line_number, self.line = 0, ""
        self.header: list[str] = []
        self.width = 0  # of the header, less any nameless columns at its end
        self.label_at, self.last_label, self.delimiter = 0, "", ","
        self.duration_at: int | None = None
        self.rates: dict[str, int] = {}  # where the rate of packets, or of bytes, is
        self.unit: int | None = None  # microseconds in the duration's, once a rate has told
        self.waiting: list[tuple[Row, str, int]] = []  # each with its duration's cell and line
        self.readers: list[tuple[str, int, Callable[[str], Any]]] = []

    def rows(self, lines: Iterator[str]) -> Iterator[Row]:
        counted, any_rows = self._counted(lines), False
        delimiter, header_line = self._find_header(counted)
        try:
            for record in csv.reader(
                chain([header_line], counted), delimiter=delimiter, skipinitialspace=True
            ):
                if self._is_data(record, delimiter):
                    any_rows = True
                    yield from self._row(record)
            yield from self._released()
        except (csv.Error, cells.AmbiguousCellError) as error:
            raise InputError(
                f"{self._place()}: {error}; save the table again as plain CSV"
            ) from None
        if not any_rows:
            notes = "".join(f"; {warning}" for warning in self.census.warnings())
            raise InputError(f"{self.path} has a header but no rows that match it{notes}")

    def _counted(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            self.line_number, self.line = self.line_number + 1, line
            if len(line) == _MAX_LINE:
                raise InputError(f"{self._place()} is too long for a flow table's row")
            yield line

    def _find_header(self, lines: Iterator[str]) -> tuple[str, str]:
        for line in islice(lines, _HEADER_WITHIN):
            if "\0" in line:
                break
            for delimiter in _DELIMITERS:
                if len(columns := _columns(line.split(delimiter))) > 1:
                    if "label" not in columns:
                        raise InputError(f"{self._place()}: the header has no Label column")
                    self._adopt(line.split(delimiter), delimiter)
                    return delimiter, line
        raise InputError(
            f"{self.path} is not a CIC flow table: its first {_HEADER_WITHIN} lines hold "
            "no header with columns such as Destination Port, Flow Duration and Label"
        )

    def _adopt(self, header: list[str], delimiter: str) -> None:
        columns = _columns(header)
        if absent := [name for name in self.needed if name not in columns]:
            names = ", ".join(name.removesuffix("_us").replace("_", " ") for name in absent)
            raise InputError(f"{self._place()}: the header has no column for {names}")
        special: dict[str, Callable[[str], Any]] = {
            "src": cells.address,
            "dst": cells.address,
            "timestamp": self._moment,
            "protocol": partial(cells.protocol_number, delimiter=delimiter),
        }
        number = partial(cells.whole_number, delimiter=delimiter)
        self.width = max(at for at, name in enumerate(header, 1) if name.strip())
        self.header, self.label_at = header, columns.pop("label")
        self.unit = None  # the next table may be another meter's
        self.delimiter, self.duration_at = delimiter, columns.pop("duration_us", None)
        self.rates = {what: columns.pop(name) for name, what in _RATES.items() if name in columns}
        self.readers = [(name, at, special.get(name, number)) for name, at in columns.items()]

    def _is_data(self, record: list[str], delimiter: str) -> bool:
        width = self.width
        fits = len(record) >= width and not any(map(str.strip, record[len(self.header) :]))
        if fits and cells.pattern_of(record[self.label_at]):
            return True
        if not any(map(str.strip, record)):
            return False
        # Tables that were joined end to end repeat their header, not always with the same columns.
        if "label" in self.line.lower() and {"label"} < _columns(record).keys():
            self._adopt(record, delimiter)
            return False
        if len(record) < width and not self.line.endswith("\n"):
            raise InputError(f"{self._place()} is cut short: {len(record)} of {width} cells")
        if not fits:
            self._fault("not as many cells as the header", f"{len(record)} cells, not {width}")
        return fits

    def _row(self, record: list[str]) -> Iterator[Row]:
        label = record[self.label_at].strip()[:100] or NO_LABEL
        pattern = cells.pattern_of(label)
        if pattern is None and self._is_cut_within(label, record):
            raise InputError(f"{self._place()} is cut short, within its label")
        self.last_label = label
        self.census.count(label, pattern)
        values: dict[str, Any] = {}
        at = 0
        try:
            for name, at, read in self.readers:
                value = values[name] = read(record[at]) if record[at] else None
                _check(name, value, name in self.needed)
            if self.duration_at is not None:
                at = self.duration_at
                value = values["duration_us"] = self._duration(record[at], record, values)
                _check("duration_us", value, "duration_us" in self.needed)
        except ValueError:
            column = self.header[at].strip()[:40]
            self._fault(f"unreadable {column}", f"{record[at][:40]!r} under {column}")
            return
        row = Row(label, pattern, **values)
        if self.unit and not self.waiting:
            yield row
            return
        cell = "" if self.duration_at is None else record[self.duration_at]
        self.waiting.append((row, cell, self.line_number))
        if self.unit or not self.rates or len(self.waiting) >= _UNIT_WITHIN:
            yield from self._released()

    def _released(self) -> Iterator[Row]:
        """The rows that waited for a rate to tell their duration's unit."""
        census, waiting, self.waiting = self.census, self.waiting, []
        for row, cell, number in waiting:
            if self.unit and self.unit > 1:
                row = row._replace(duration_us=cells.scaled(cell, self.unit))
            elif not (self.unit or census.first_fraction) and _FRACTION.search(cell):
                census.first_fraction = f"{self.path} line {number}: {cell[:40]!r}"
            yield row

    def _duration(self, cell: str, record: list[str], values: dict[str, Any]) -> int | None:
        """Meters write microseconds or seconds under one name. A rate says which."""
        for what, at in self.rates.items() if self.unit is None else ():
            amount = (values.get(f"forward_{what}") or 0) + (values.get(f"backward_{what}") or 0)
            self.unit = self.unit or cells.unit_of(cell, amount, record[at])
        if self.unit and self.unit > 1:
            return cells.scaled(cell, self.unit)
        return cells.whole_number(cell, self.delimiter, may_round=True)

    def _is_cut_within(self, label: str, record: list[str]) -> bool:
        """Whether the file ends with the start of the label above, as `BEN` is of `BENIGN`."""
        ends_here = self.label_at == len(record) - 1 and not self.line.endswith("\n")
        return ends_here and label != self.last_label and self.last_label.startswith(label)

    def _moment(self, cell: str) -> tuple[str, int] | None:
        """A row is of use without its time, which spreadsheets often spoil."""
        try:
            return cells.moment(cell)
        except ValueError:
            census = self.census
            census.first_untimed = census.first_untimed or f"{self._place()}: {cell[:40]!r}"
            return None

    def _fault(self, reason: str, detail: str) -> None:
        self.census.skipped[reason] += 1
        self.census.first_fault = self.census.first_fault or f"{self._place()}: {detail}"

    def _place(self) -> str:
        return f"{self.path} line {self.line_number}"


def _check(name: str, value: Any, is_needed: bool) -> None:
    if value is None and is_needed:
        raise ValueError
    # Meters do write negative durations, when their clocks step back.
    if (
        isinstance(value, int)
        and name != "duration_us"
        and not 0 <= value <= _LARGEST.get(name, 1 << 62)
    ):
        raise ValueError


def _columns(header: Sequence[str]) -> dict[str, int]:
    """Where each field of `Row` is."""
    names = [cells.squeezed(cell) for cell in header]
    return {
        field: min(names.index(each) for each in spellings if each in names)
        for field, spellings in table("importers/data/flow_tables.toml")["columns"].items()
        if not set(spellings).isdisjoint(names)
    }
