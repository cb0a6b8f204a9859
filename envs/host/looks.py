"""What a look at the files shows: text for a model, and the same as records for a program."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from blueteam_env.envs.host.models import DirectoryEntry, FilePage, GrepMatch
from blueteam_env.evidence.host.text import printable
from blueteam_env.evidence.host.tree import File, Line
from blueteam_env.scenarios.host.scenario import HostScenario

MAX_ROWS = 100
MAX_PAGE_BYTES = 16_000  # leaves room under the cap on `output` for the note on what follows
NO_MATCHES = "No matches."
_MAX_LINE_BYTES = 400
_COUNTED_HITS = 1000
_COLUMNS = "mode owner bytes mtime ctime(= if the same)"


@dataclass(frozen=True)
class Look:
    """`records` is called only for the full view."""

    output: str
    records: Callable[[], dict[str, Any]] = dict
    next_offset: int | None = None


def listing(host: HostScenario, paths: Sequence[str], offset: int, *, by_name: bool) -> Look:
    """A page of a table of files, which are shown by name or by whole path."""
    wanted = paths[offset : offset + MAX_ROWS]
    rows = _fitting(_row(host, path, by_name=by_name) for path in wanted)
    if not rows:
        return Look(
            f"No files from offset {offset}; there are {len(paths)}." if paths else "No files."
        )
    end = offset + len(rows)
    more = end < len(paths)
    note = [f"[{end} of {len(paths)} shown; for the rest, repeat with offset={end}]"] * more
    return Look(
        "\n".join([f"{_COLUMNS} {'name' if by_name else 'path'}", *rows, *note]),
        lambda: {"directory_entries": [_entry(host, path) for path in wanted[: len(rows)]]},
        end if more else None,
    )


def rows_page(heading: str, rows: Sequence[str], offset: int) -> Look:
    """A page of any other list."""
    shown = _fitting(rows[offset : offset + MAX_ROWS])
    if not shown:
        return Look(f"Nothing from offset {offset}; there are {len(rows)}." if rows else NO_MATCHES)
    end = offset + len(shown)
    more = end < len(rows)
    note = [f"[{end} of {len(rows)} shown; for the rest, repeat with offset={end}]"] * more
    return Look("\n".join([heading, *shown, *note]), next_offset=end if more else None)


def status(host: HostScenario, path: str) -> Look:
    """All that is known of one file or directory."""
    entry, file = _entry(host, path), host.tree.files.get(path)
    if file is None:
        facts = f"type=directory entries={len(host.tree.directories[path])}"
    else:
        entry.sha256 = file.sha256
        birth = "" if file.btime is None else f" birth={host.clock.at(file.btime).isoformat()}"
        facts = (
            f"size={entry.size} mode={file.mode:04o} ({entry.mode}) owner={file.owner} "
            f"group={file.group}\nmtime={entry.mtime} ctime={entry.ctime}{birth}\n"
            f"sha256={file.sha256}"
        )
    return Look(f"{path}{_arrow(file)}\n{facts}", lambda: {"directory_entries": [entry]})


def page(path: str, file: File, offset: int, max_bytes: int) -> Look:
    """Part of a file's text. A negative offset counts from the end."""
    whole = file.text
    start = _boundary(whole, max(0, len(whole) + offset) if offset < 0 else offset, step=1)
    end = _boundary(whole, start + min(max_bytes, MAX_PAGE_BYTES), step=-1)
    end = max(end, _boundary(whole, start + 1, step=1))
    text, more = whole[start:end].decode(), end < len(whole)
    if not text:
        note = f"[nothing from offset {offset}; the text has {len(whole)} bytes]"
    elif more:
        note = f"\n[bytes {start}-{end} of {len(whole)}; for the rest, repeat with offset={end}]"
    else:
        note = ""

    def records() -> dict[str, Any]:
        first_line = whole.count(b"\n", 0, start) + 1
        place = {"offset": start, "first_line": first_line, "total_bytes": len(whole)}
        return {"file_page": FilePage.model_validate({"path": path, "text": text} | place)}

    heading = "[a binary file; these are its strings]\n" * file.is_binary
    return Look(heading + text + note, records, end if more else None)


def hits(
    found: Iterable[tuple[str, Line]],
    offset: int,
    *,
    with_paths: bool,
    around: Callable[[str, Line], list[Line]] = lambda _, line: [line],
) -> Look:
    """A page of matching lines, under the paths of their files if several were searched.

    `around` gives a hit with its context. As in GNU grep, a line of context has `-` for `:`.
    """
    counted = list(islice(found, offset, offset + _COUNTED_HITS))
    rows, previous, shown = [], None, 0
    for place, (path, line) in enumerate(counted[:MAX_ROWS]):
        heading = [path] * (with_paths and path != previous)
        shown *= path == previous
        following = [hit.number for at, hit in counted[place + 1 : place + 2] if at == path]
        lines = [
            each
            for each in around(path, line)
            if shown < each.number and all(each.number < number for number in following)
        ]
        texts = [f"{each.number}{':' if each == line else '-'}{_shortened(each)}" for each in lines]
        rows.append("\n".join(heading + texts))
        previous, shown = path, lines[-1].number
    rows = _fitting(rows)
    if not rows:
        return Look(f"No matches from offset {offset}." if offset else NO_MATCHES)
    end, more = offset + len(rows), len(rows) < len(counted)
    total = f"{offset + len(counted)}{'+' * (len(counted) == _COUNTED_HITS)}"
    note = [f"[{end} of {total} hits shown; for the rest, repeat with offset={end}]"] * more

    def records() -> dict[str, Any]:
        matches = [
            GrepMatch(path=path, line_number=line.number, offset=line.offset, text=_shortened(line))
            for path, line in counted[: len(rows)]
        ]
        return {"grep_matches": matches}

    return Look("\n".join([*rows, *note]), records, end if more else None)


def _row(host: HostScenario, path: str, *, by_name: bool) -> str:
    name = posixpath.basename(path) if by_name else path
    file = host.tree.files.get(path)
    if file is None:
        return f"d {name}/"
    ctime = "=" if file.ctime == file.mtime else host.clock.show(file.ctime)
    facts = f"{file.permissions} {file.owner} {file.size} {host.clock.show(file.mtime)}"
    return f"{facts} {ctime} {name}{_arrow(file)}"


def _entry(host: HostScenario, path: str) -> DirectoryEntry:
    file = host.tree.files.get(path)
    if file is None:
        return DirectoryEntry(path=path, kind="directory")
    return DirectoryEntry(
        path=path,
        kind="link" if file.is_link else "file",
        size=file.size,
        mode=file.permissions,
        owner=file.owner,
        group=file.group,
        mtime=host.clock.at(file.mtime).isoformat(),
        ctime=host.clock.at(file.ctime).isoformat(),
        target=link_target(file) if file.is_link else None,
    )


def link_target(link: File) -> str:
    """Where a symbolic link points."""
    return printable(link.data[:1024].decode(errors="backslashreplace"))


def _arrow(file: File | None) -> str:
    return f" -> {link_target(file)}" if file and file.is_link else ""


def _shortened(line: Line) -> str:
    if len(line.text) <= _MAX_LINE_BYTES:
        return line.text.decode()
    head = line.text[:_MAX_LINE_BYTES].decode(errors="ignore")
    return f"{head}[cut; read_file offset={line.offset}]"


def _fitting(rows: Iterable[str]) -> list[str]:
    """As many rows as fit in a page, and at least one."""
    kept: list[str] = []
    room = MAX_PAGE_BYTES
    for row in rows:
        room -= len(row.encode()) + 1
        if room < 0 and kept:
            break
        kept.append(row)
    return kept


def _boundary(text: bytes, position: int, *, step: int) -> int:
    """The nearest place, going by `step`, that is not inside a UTF-8 character."""
    while position < len(text) and text[position] & 0xC0 == 0x80:
        position += step
    return min(position, len(text))
