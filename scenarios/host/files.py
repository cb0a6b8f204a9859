"""A host scenario as one JSON file, in which text files stay readable."""

import base64
import codecs
import json
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    Field,
    ValidationError,
    model_validator,
)

from blueteam_env.errors import InputError
from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.text import printable
from blueteam_env.evidence.host.tree import File, Tree, normal_path
from blueteam_env.graders.grade import Lure
from blueteam_env.graders.host import WEIGHTS, ForensicReport, HostKey, Phase
from blueteam_env.scenarios.files import FORMAT_VERSION, FilePart, dump_document
from blueteam_env.scenarios.host.keys import fullest_tier, require_answers, spans_of
from blueteam_env.scenarios.host.scenario import HostScenario
from blueteam_env.validation import explain

_PIECE_BYTES = 3 << 14  # a multiple of three, so that pieces of base64 can be joined
_FEW_LINES, _SHORT_LINE_BYTES = 10_000, 16
_Name = Annotated[str, Field(max_length=255), AfterValidator(printable)]


def _plausible(moment: AwareDatetime) -> AwareDatetime:
    if not 1969 <= moment.year < 9999:
        raise ValueError("the year must be from 1969 to 9998")
    return moment


_Time = Annotated[AwareDatetime, AfterValidator(_plausible)]


class _FileEntry(FilePart):
    """Holds one of `lines` (text, split at each newline), `base64` and `link`."""

    mode: str = Field("0644", pattern=r"^[0-7]{3,4}$")
    owner: _Name = "root"
    group: _Name = "root"
    mtime: _Time
    ctime: _Time | None = None
    lines: list[str] | None = None
    base64: str | None = None
    link: str | None = None

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if [self.lines, self.base64, self.link].count(None) != 2:
            raise ValueError("give exactly one of lines, base64 and link")
        return self

    def file(self) -> File:
        if self.base64 is not None:
            data = base64.b64decode(self.base64, validate=True)
        else:
            data = (self.link or "\n".join(self.lines or ())).encode()
        times = int(self.mtime.timestamp()), int((self.ctime or self.mtime).timestamp())
        return File(data, *times, int(self.mode, 8), self.owner, self.group, self.link is not None)


class _KeyEntry(FilePart):
    report: ForensicReport
    spans: dict[Phase, tuple[_Time, _Time]] = Field(default={})
    techniques: tuple[str, ...] = ()
    lure: Lure | None = None
    ignored: frozenset[str] = frozenset()


class _Document(FilePart):
    format_version: int = FORMAT_VERSION
    environment: str = "host"
    tier: str | None = None
    hostname: _Name
    collected_at: _Time
    asks_for_times: bool | None = None
    known: tuple[_Name, ...] = ()
    files: dict[str, _FileEntry] = Field(min_length=1)
    answer_key: _KeyEntry


def load(document: dict[str, Any], path: Path) -> HostScenario:
    """The scenario that a file's contents describe."""
    try:
        return _scenario(_Document.model_validate(document))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def export(scenario: HostScenario) -> dict[str, bytes]:
    """The file that `load` reads."""
    return {".json": b"".join(export_in_pieces(scenario, scenario.tree.files.items()))}


def export_in_pieces(scenario: HostScenario, files: Iterable[tuple[str, File]]) -> Iterator[bytes]:
    """The same with these files as its tree, of which only one at a time need be in memory."""
    key, clock = scenario.key, scenario.clock
    answer_key = {
        "report": key.report.model_dump(),
        "spans": {
            phase: [clock.at(time).isoformat() for time in span]
            for phase, span in key.spans.items()
        },
        "techniques": key.techniques,
        "lure": key.lure and vars(key.lure),
        **({"ignored": sorted(key.ignored)} if key.ignored else {}),
    }
    body = {
        "tier": scenario.tier,
        "hostname": scenario.hostname,
        "collected_at": clock.now.isoformat(),
        "asks_for_times": scenario.asks_for_times,
        **({"known": scenario.known} if scenario.known else {}),
        "answer_key": answer_key,
        "files": {},
    }
    yield dump_document("host", body).removesuffix(b"}\n}\n")
    for number, (path, file) in enumerate(files):
        yield b"," * bool(number)
        yield from (piece.encode() for piece in _member(path, file, clock))
    yield b"\n }\n}\n"


def _scenario(document: _Document) -> HostScenario:
    clock, entry = Clock(document.collected_at.replace(microsecond=0)), document.answer_key
    tier = document.tier or fullest_tier(entry.report)
    if tier not in WEIGHTS:
        raise ValueError(f"tier must be one of {', '.join(WEIGHTS)}")
    try:
        require_answers(entry.report, tier)
        spans = dict(spans_of(entry.report, clock))
    except ValueError as error:
        raise ValueError(f"answer_key.report: {error}") from None
    for phase, (start, end) in entry.spans.items():
        # A span counts only while it holds the report's time, so an edited report stays right.
        if phase in spans and start.timestamp() <= spans[phase][0] <= end.timestamp():
            spans[phase] = start.timestamp(), end.timestamp()
    timed = bool(spans) if document.asks_for_times is None else document.asks_for_times
    spans = spans if timed else {}
    return HostScenario(
        tier=tier,
        key=HostKey(tier, entry.report, spans, entry.techniques, entry.lure, entry.ignored),
        hostname=document.hostname,
        clock=clock,
        tree=_tree(document.files),
        asks_for_times=timed,
        known=document.known,
    )


def _tree(entries: dict[str, _FileEntry]) -> Tree:
    files = {}
    for path, entry in entries.items():
        if path != printable(normal_path(path)) or len(path) > 4096:
            raise ValueError(f"files: {path!r:.80} is not a plain absolute path")
        try:
            files[path] = entry.file()
        except ValueError as error:
            raise ValueError(f"files.{path}: {error}") from None
    if "/" in files:
        raise ValueError("files: / is a directory")
    tree = Tree(files)
    if both := sorted(files.keys() & tree.directories.keys()):
        raise ValueError(f"files: {both[0]} is both a file and a directory")
    return tree


def _member(path: str, file: File, clock: Clock) -> Iterator[str]:
    """A file's part of `files`, indented as the rest of the document is."""
    facts = {
        "mode": f"{file.mode:04o}",
        "owner": file.owner,
        "group": file.group,
        "mtime": clock.at(file.mtime).isoformat(),
        "ctime": clock.at(file.ctime).isoformat(),
    }
    yield f"\n  {json.dumps(path)}: {{"
    yield "".join(f'\n   "{name}": {json.dumps(value)},' for name, value in facts.items())
    if file.is_link:
        yield f'\n   "link": {json.dumps(file.data.decode(errors="replace"))}'
    elif _suits_lines(file.data):
        yield '\n   "lines": [\n    "'
        # Escaping is by character, so a piece may end anywhere but inside one.
        for text in codecs.iterdecode(_pieces(file.data), "utf-8"):
            yield json.dumps(text.split("\n"), separators=(",\n    ", ":"))[2:-2]
        yield '"\n   ]'
    else:
        yield '\n   "base64": "'
        yield from (base64.b64encode(piece).decode() for piece in _pieces(file.data))
        yield '"'
    yield "\n  }"


def _suits_lines(data: bytes) -> bool:
    """A loader makes an object of each line, so a mass of tiny ones would far outweigh the file."""
    if b"\0" in data or data.count(b"\n") > max(_FEW_LINES, len(data) // _SHORT_LINE_BYTES):
        return False
    try:
        deque(codecs.iterdecode(_pieces(data), "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


def _pieces(data: bytes) -> Iterator[bytes]:
    return (data[start : start + _PIECE_BYTES] for start in range(0, len(data), _PIECE_BYTES))
