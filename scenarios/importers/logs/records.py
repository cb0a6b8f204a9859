"""Reads the records of log files: EVTX, Zeek's tab-separated logs, and JSON."""

import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import orjson

from blueteam_env.errors import InputError
from blueteam_env.scenarios.importers.source import as_text

Record = dict[str, Any]
# A record, after its number: its line in a text file, or its place in an EVTX file.
Numbered = Iterator[tuple[int, Any]]
Skip = Callable[[str, int], None]

MAX_RECORD_CHARACTERS = 32 << 20
_PIECE = 1 << 20
_NAMED = 10
_EVTX, _EVTX_HEADER, _EVTX_CHUNK = b"ElfFile\0", 4096, 1 << 16
_LIST_OF_RECORDS = r'\{\s*"Records"\s*:\s*\['
_DOCUMENT = re.compile(rf"\s*(\[\s*[{{\]]|\{{\s*\n|Record \d+\s|{_LIST_OF_RECORDS})")
_BETWEEN_RECORDS = re.compile(rf"(?:[\s,\[\]}}\ufeff]+|Record \d+|{_LIST_OF_RECORDS})*")
_ZEEK_ESCAPE = re.compile(r"\\x([0-9a-f]{2})")
_ZEEK_TEXT_ESCAPE = re.compile(rb"\\(?:\\|x([2-9a-f][0-9a-f]))")  # control characters keep theirs
_ZEEK_TYPES: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("count", "int", "port"), int),
    **dict.fromkeys(("time", "interval", "double"), float),
    "bool": "T".__eq__,
}


@dataclass
class Skipped:
    """The records that could not be read: how many for each reason, and where the first are."""

    reasons: Counter[str] = field(default_factory=Counter)
    places: list[str] = field(default_factory=list)

    def note(self, name: str, reason: str, number: int) -> None:
        self.reasons[reason] += 1
        if len(self.places) < _NAMED:
            self.places.append(f"{name}:{number}: {reason}")


def read_records(stream: io.BufferedReader, skip: Skip, garbled: Callable[[], object]) -> Numbered:
    """A file's records, whose format is told by its first bytes.

    `garbled` is called if the text holds the mark of a byte that could not be decoded.
    """
    if stream.peek(len(_EVTX)).startswith(_EVTX):
        return _evtx(stream, skip)

    def checked(piece: str) -> str:
        if "\ufffd" in piece:
            garbled()
        return piece

    text = as_text(stream)
    head = checked(text.read(4096))
    if _DOCUMENT.match(head):
        return _Document(head, lambda size: checked(text.read(size)), skip).records()
    rest = map(checked, iter(partial(text.readline, MAX_RECORD_CHARACTERS), ""))
    lines = chain(io.StringIO(head + next(rest, "")), rest)
    return (_zeek if head.lstrip().startswith("#separator") else _json_lines)(lines, skip)


def _json_lines(lines: Iterator[str], skip: Skip) -> Numbered:
    for number, line in enumerate(lines, start=1):
        try:
            yield number, orjson.loads(line)
        except orjson.JSONDecodeError:
            if len(line) >= MAX_RECORD_CHARACTERS:
                raise _too_long(number) from None
            if line.strip():
                yield from _untidy_line(number, line, skip)


def _untidy_line(number: int, line: str, skip: Skip) -> Numbered:
    """Joining files leaves a byte order mark, or two records, on a line."""
    decoder, start = json.JSONDecoder(), 0
    while (start := _end_of(_BETWEEN_RECORDS, line, start)) < len(line):
        try:
            record, start = decoder.raw_decode(line, start)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            skip("not valid JSON", number)
            return
        yield number, record


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _too_long(number: int) -> InputError:
    limit = MAX_RECORD_CHARACTERS >> 20
    return InputError(f"the record at line {number} is over {limit} MiB; write one event a line")


class _Document:
    """JSON that is not one record a line: an array, CloudTrail's `Records`, or indented objects."""

    def __init__(self, head: str, read: Callable[[int], str], skip: Skip) -> None:
        self._buffer, self._read, self._skip = head, read, skip
        self._start, self._line, self._is_whole = 0, 1, False

    def records(self) -> Numbered:
        decoder = json.JSONDecoder()
        while self._find_record():
            try:
                record, end = decoder.raw_decode(self._buffer, self._start)
            except json.JSONDecodeError as error:
                # JSON has no line break within a value, so a fault before one is no mere cut.
                if self._is_whole or self._buffer.find("\n", error.pos) >= 0:
                    self._pass_damage()
                else:
                    self._read_more()
            except (ValueError, RecursionError):
                self._pass_damage()
            else:
                yield self._line, record
                self._move_to(end)

    def _find_record(self) -> bool:
        while True:
            self._move_to(_end_of(_BETWEEN_RECORDS, self._buffer, self._start))
            if self._is_whole or len(self._buffer) - self._start > _PIECE // 2:
                return self._start < len(self._buffer)
            self._read_more()

    def _pass_damage(self) -> None:
        """The next record is the one that begins as this one does."""
        self._skip("not valid JSON", self._line)
        line_start = self._buffer.rfind("\n", 0, self._start) + 1
        indent = self._buffer[line_start : self._start]
        opening = (
            self._buffer[self._start : self._start + 12] if indent.strip() else f"\n{indent}{{"
        )
        found = self._buffer.find(opening, self._start + 1)
        self._move_to(found if found >= 0 else len(self._buffer))

    def _move_to(self, end: int) -> None:
        self._line += self._buffer.count("\n", self._start, end)
        self._start = end

    def _read_more(self) -> None:
        held = len(self._buffer) - self._start
        if held >= MAX_RECORD_CHARACTERS:
            raise _too_long(self._line)
        more = self._read(max(_PIECE, held))
        kept = max(0, self._start - 200)  # the record's indent
        self._buffer, self._start = self._buffer[kept:] + more, self._start - kept
        self._is_whole = not more


def _zeek(lines: Iterator[str], skip: Skip) -> Numbered:
    """Logs that were joined each bring a header of their own."""
    header = {"unset_field": ["-"], "empty_field": ["(empty)"], "fields": [], "types": []}
    separator = "\t"
    readers: list[tuple[str, Callable[[str], Any]]] = []
    for number, line in enumerate(lines, start=1):
        cells = line.lstrip("\ufeff").rstrip("\n").split(separator)
        if line.lstrip("\ufeff").startswith("#separator "):
            separator = _ZEEK_ESCAPE.sub(lambda m: chr(int(m[1], 16)), line.split()[-1])
        elif cells[0].startswith("#"):
            header[cells[0][1:]] = [cell.strip() for cell in cells[1:] if cell.strip()]
            types = chain(header["types"], ["string"] * len(header["fields"]))
            readers = [(n, _ZEEK_TYPES.get(next(types), _zeek_text)) for n in header["fields"]]
        elif line.strip():
            try:
                yield number, _zeek_record(cells, readers, header)
            except ValueError:
                skip("its fields do not fit the Zeek header", number)


def _zeek_text(cell: str) -> str:
    """As Zeek's JSON has it. Between tabs, it doubles each backslash and escapes some bytes."""
    if "\\" not in cell:
        return cell
    content = _ZEEK_TEXT_ESCAPE.sub(
        lambda found: bytes([int(found[1], 16)]) if found[1] else b"\\", cell.encode()
    )
    return content.decode(errors="backslashreplace")


def _zeek_record(
    cells: list[str], readers: list[tuple[str, Callable[[str], Any]]], header: dict[str, list[str]]
) -> Record:
    unset, empty = header["unset_field"], header["empty_field"]
    while len(cells) > len(readers) and not cells[-1].strip():
        cells.pop()
    cells[-1] = cells[-1].rstrip()
    record = {
        name: "" if cell in empty else read(cell)
        for (name, read), cell in zip(readers, cells, strict=True)
        if cell not in unset
    }
    return record | {"_path": next(iter(header.get("path", ())), None)}


def _evtx(stream: io.BufferedReader, skip: Skip) -> Numbered:
    """A chunk at a time, so that a damaged one costs only its own records."""
    from evtx import PyEvtxParser

    header, number, damaged_at = stream.read(_EVTX_HEADER), 0, None
    while chunk := stream.read(_EVTX_CHUNK):
        if not chunk.strip(b"\0"):  # Windows makes the file longer than it needs
            continue
        try:
            whole = io.BytesIO(header + chunk.ljust(_EVTX_CHUNK, b"\0"))
            records: list[Any] = list(PyEvtxParser(whole, 1).records_json())
        except (RuntimeError, OSError):
            if damaged_at != number:
                skip("a damaged stretch of an EVTX file, with any records in it", number + 1)
            damaged_at = number
            continue
        if len(chunk) < _EVTX_CHUNK:
            skip("an EVTX chunk that is cut short", number + len(records) + 1)
        for record in records:
            number += 1
            if isinstance(record, Exception):
                skip("a damaged EVTX record", number)
            else:
                yield number, orjson.loads(record["data"])
