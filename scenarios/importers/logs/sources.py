"""Knows a record's source by its fields, and names the table and the columns that it goes to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from blueteam_env.evidence.siem.schema import EVENTS, STAMP, tables
from blueteam_env.world.wordlists import DataFiles

_FILES = DataFiles(Path(__file__).parent)
_MARKUP = re.compile(r"[._]#?attributes(?=\.)")
_USER_DATA = re.compile(r"(?<=UserData\.)[^.]+\.")  # its one element, which holds the fields
_FROM_A_DATE = re.compile(r"(?<=[\W_])20\d\d[-_]?[01]\d[-_]?[0-3]\d.*")
_OF_NXLOG = frozenset({"ProcessID", "ThreadID", "SourceName", "EventID"})  # its free edition
_LONGEST_NAME = 100


def catalogue() -> dict[str, Any]:
    return _FILES.table("data/sources.toml")


def identifier(text: str) -> str:
    """A name that needs no quotes: `id.orig_h` gives `id_orig_h`."""
    name = re.sub(r"[\W_]+", "_", text).strip("_")[:_LONGEST_NAME]
    return name if name[:1].isalpha() else f"field_{name}"


@dataclass(frozen=True)
class Shape:
    """What is known of every record that has these fields, in this order.

    Attributes:
        names: Each field's name in the source's own terms, or None if it is only markup.
        times: The places of the fields that may tell the time, the best first.
        hosts: Likewise for the machine.
        kinds: The places of the fields whose values choose the table.
        escaped: The places of the fields whose values the collector escaped twice.
    """

    source: str
    rules: dict[str, Any]
    names: tuple[str | None, ...]
    times: tuple[int, ...]
    hosts: tuple[int, ...]
    kinds: tuple[int, ...]
    escaped: tuple[int, ...]

    def place(self, name: str) -> int | None:
        return next(iter(_places(self.names, [name])), None)

    def table(self, values: Sequence[Any], file: str) -> str:
        """Of a record with these values. Only those at `kinds` matter."""
        kind = [str(values[place] or "").strip() for place in self.kinds]
        told = [*filter(None, kind)]
        if self.rules.get("family") == "windows":
            return _windows_table(kind[0].removesuffix(".0"), next(filter(None, kind[1:]), ""))
        if self.source == "suricata":
            return "alerts" if told == ["alert"] else _own_table("suricata", *told)
        if self.source == "zeek":
            marked = (log for log, own in catalogue()["zeek"].items() if _places(self.names, own))
            return _own_table("zeek", next(iter(told), None) or next(marked, _stem(file)))
        return self.source if self.source != "other" else _other_table(_stem(file))

    def columns(self, table: str) -> list[str | None]:
        """Each field's column. No two are the same, and none is one of the stamp's."""
        by_table = self.rules.get("by_table", {})
        moved = by_table.get(table.partition("_")[0], {}) | by_table.get(table, {})
        known = (
            {c.name.lower(): c.name for c in tables()[table].columns} if table in tables() else {}
        )
        own = {name.lower() for name in self.names if name}
        taken: set[str] = set()
        columns: list[str | None] = []
        for name in self.names:
            if name:
                if name in moved and moved[name].lower() not in own:
                    name = moved[name]
                if name.lower() in (*STAMP, "rowid", "oid"):
                    name = f"{table.rpartition('_')[2]}_{name}"
                name = _apart(known.get(name.lower(), name), taken)
            columns.append(name)
        return columns


def shape_of(fields: Sequence[str]) -> Shape:
    if _OF_NXLOG.issubset(fields) and "ExecutionProcessID" not in fields:
        # That is the process that wrote the event. The one that it tells of is ProcessId.
        fields = ["ExecutionProcessID" if each == "ProcessID" else each for each in fields]
    plain = [identifier(_USER_DATA.sub("", _MARKUP.sub("", each))) for each in fields]
    present = {each.lower() for each in (*fields, *plain)}
    source, rules = next(
        (name, rules)
        for name, rules in catalogue()["sources"].items()
        if any(set(marks.lower().split()) <= present for marks in rules["marks"])
    )
    rules = catalogue()["sources"].get(rules.get("like"), {}) | rules
    names = _names(fields, plain, rules)
    is_windows = rules.get("family") == "windows"
    kinds = (
        _places(names, ["EventID", "Channel", "Provider_Name"])
        if is_windows
        else _places(fields, rules.get("kind", ()))
    )
    times, hosts = (_places(names, rules.get(each, ())) for each in ("time", "host"))
    escaped = tuple(n for n, each in enumerate(plain) if each.startswith(rules.get("escaped", ())))
    return Shape(source, rules, names, times, hosts, kinds, escaped)


def _names(
    fields: Sequence[str], plain: Sequence[str], rules: dict[str, Any]
) -> tuple[str | None, ...]:
    """An event's own field keeps its name before one of the collector's that is called the same."""
    renamed = {old.lower(): new for old, new in rules.get("names", {}).items()}
    strip, drop = (re.compile(rules.get(each, "(?!)"), re.IGNORECASE) for each in ("strip", "drop"))
    names: dict[int, str] = {}
    taken: set[str] = set()

    def precedence(place: int) -> tuple[bool, bool, str]:
        return "data_" not in plain[place].lower(), plain[place].lower() in renamed, fields[place]

    for place in sorted(range(len(plain)), key=precedence):
        if not drop.fullmatch(name := plain[place]):
            short = name[found.end() :] if (found := strip.match(name)) else name
            forms = (each.lower() for each in (fields[place], name, short))
            best = next(filter(None, map(renamed.get, forms)), short)
            names[place] = _apart(name if best.lower() in taken else identifier(best), taken)
    return tuple(map(names.get, range(len(plain))))


def _apart(name: str, taken: set[str]) -> str:
    """SQL names have no case, so the second of `Version` and `version` is `version_2`."""
    free, number = name, 1
    while free.lower() in taken:
        number += 1
        free = f"{name}_{number}"
    taken.add(free.lower())
    return free


def _places(names: Sequence[str | None], wanted: Sequence[str]) -> tuple[int, ...]:
    lowered = [name and name.lower() for name in names]
    return tuple(lowered.index(each.lower()) for each in wanted if each.lower() in lowered)


def _windows_table(number: str, channel: str) -> str:
    """A record that names no channel gives its provider."""
    log = channel.lower().removesuffix("/operational")
    table = catalogue()["channels"].get(log)
    if table is None:
        return _own_table("windows", re.sub("^(microsoft-)?(windows[- ])*", "", log) or "events")
    return str(catalogue()["events"].get(table, {}).get(number, table))


def _own_table(*words: str) -> str:
    return identifier("_".join(words)).lower()


def _stem(file: str) -> str:
    """`logs.zip ('old/okta-2025-03-04.json.gz')` gives `okta`."""
    name = re.split(r"[/\\]|\('", file)[-1].partition(".")[0]
    return re.sub(r"[\W_\d]+$", "", _FROM_A_DATE.sub("", name)) or "records"


def _other_table(stem: str) -> str:
    import apsw

    name = _own_table(stem)
    is_taken = name in (*tables(), EVENTS, *catalogue()["about"]) or name.startswith("sqlite")
    return f"other_{name}" if is_taken or name.upper() in apsw.keywords else name
