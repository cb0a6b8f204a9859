"""How a recording writes its records, and added records written the same way."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic import BaseModel

from blueteam_env.evidence.siem.schema import STAMP
from blueteam_env.scenarios.siem.background.recording import (
    Row,
    Samples,
    facts,
    kind_of,
    machine_name,
    rows_in,
)
from blueteam_env.world.organisation import Organisation

_SPELLINGS = 1000  # of each column
_FOLDER_DEPTH = 4
_GUID = re.compile(r"\{?([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?", re.IGNORECASE)
_MANDATORY_LABELS = {"Medium": "S-1-16-8192", "High": "S-1-16-12288", "System": "S-1-16-16384"}


class Forms(BaseModel, frozen=True, defer_build=True):
    """Attributes:
    kinds: For each kind of record, the columns that it ever fills, with the commonest value.
    spellings: For each table's column, its values and their folders, by their lower case.
    hashes: Of each program, by its path in lower case.
    guid_starts: What each machine's process GUIDs begin with.
    capitals: The columns of GUIDs and hexadecimal numbers whose letters are capitals.
    whole_seconds: The tables whose times have no fraction.
    hosts: For each table that is not Windows's, what its `host` holds.
    """

    kinds: dict[str, dict[str, str | int | float | None]]
    spellings: dict[str, dict[str, str]]
    hashes: dict[str, str]
    guid_starts: dict[str, str]
    capitals: list[str]
    whole_seconds: list[str]
    hosts: dict[str, str]


def learn_forms(samples: Samples) -> Forms:
    rows, groups = rows_in(samples, ".*"), facts()["columns"]
    tables = {name: rows_in(samples, f"{name}( .*)?") for name in (k.split()[0] for k in samples)}
    texts: defaultdict[str, list[str]] = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            if isinstance(value, str):
                texts[name].append(value)
    return Forms(
        kinds={kind: _usual_values(each) for kind, each in samples.items()},
        spellings={
            f"{table} {name}": _spellings(row[name] for row in each if row[name])
            for table, each in tables.items()
            for name in groups["spelled"].split()
            if name in each[0]
        },
        hashes={
            str(row["Image"]).lower(): row["Hashes"]
            for row in rows_in(samples, "sysmon_process.1")
            if "=" in (row["Hashes"] or "")
        },
        guid_starts={
            machine_name(row["host"] or ""): found[1]
            for row in rows
            if (found := _GUID.fullmatch(row.get("ProcessGuid") or "")) and int(found[1], 16)
        },
        capitals=[
            name
            for name in f"{groups['guids']} {groups['hexadecimal']}".split()
            if (letters := re.findall("[a-fA-F]", "".join(texts[name])))
            and _commonest(map(str.isupper, letters))
        ],
        whole_seconds=[
            n for n, each in tables.items() if all(r["time"][20:] == "000" for r in each)
        ],
        hosts={
            name: _commonest(row["host"] for row in each)
            for name, each in tables.items()
            if name.startswith("zeek_")
        },
    )


def _usual_values(rows: Iterable[Row]) -> dict[str, Any]:
    values: defaultdict[str, Counter[Any]] = defaultdict(Counter)
    for row in rows:
        for name, value in row.items():
            values[name][value] += 1
    return {
        name: _commonest(seen.elements())
        for name, seen in values.items()
        if name not in STAMP and seen.keys() != {None}
    }


def _spellings(texts: Iterable[str]) -> dict[str, str]:
    counts = Counter(each for text in texts for each in _with_folders(str(text)))
    return {text.strip().lower(): text for text, _ in reversed(counts.most_common(_SPELLINGS))}


def _spelled(text: str, spellings: dict[str, str]) -> str:
    start = next((each for each in _with_folders(text) if each.lower() in spellings), None)
    return spellings[start.lower()] + text[len(start) :] if start else text


def _with_folders(path: str) -> Iterator[str]:
    """The text, and then the folders that it lies in, the deepest first."""
    yield path
    parts = path.split("\\")[:-1][:_FOLDER_DEPTH]
    yield from ("\\".join(parts[:depth]) for depth in range(len(parts), 1, -1))


def _commonest(values: Iterable[Any]) -> Any:
    return Counter(values).most_common(1)[0][0]


class Scribe:
    """Writes a sensor's row as the recording would have it. It is told nothing of who acted."""

    def __init__(self, forms: Forms, org: Organisation) -> None:
        self._forms, self._org = forms, org
        groups = facts()["columns"]
        self._placeholders = {None, 0, *groups["placeholders"]}
        self._ways: dict[str, Callable[..., Any]] = {
            **dict.fromkeys(groups["borrowed"].split(), self._borrowed),
            **dict.fromkeys(groups["domains"].split(), self._domain),
            **dict.fromkeys(groups["guids"].split(), self._guid),
            **dict.fromkeys(groups["hexadecimal"].split(), self._hexadecimal),
            "IpPort": self._port,
            "Hashes": self._hashes,
            "DestinationHostname": self._peer,
        }

    def rows(self, table: str, row: Row) -> Iterator[tuple[str, Row]]:
        """The row, and any other that the recording's machines would write of the same event."""
        yield table, self._written(table, row)
        if table == "sysmon_process" and "security 4688" in self._forms.kinds:
            yield "security", self._written("security", self._audited(row))

    def unmatched(self, kind: str, added: Iterable[Row]) -> list[str]:
        """The columns that would tell a kind's real rows from its added ones."""
        filled = {name for row in added for name, value in row.items() if value is not None}
        usual = self._forms.kinds.get(kind, {})
        return [name for name, value in usual.items() if value is not None and name not in filled]

    def _written(self, table: str, row: Row) -> Row:
        forms = self._forms
        usual = forms.kinds.get(kind_of(table, row))
        written = {
            name: value for name, value in (usual or {}).items() if value in self._placeholders
        }
        for name, value in row.items():
            if value is not None and (usual is None or name in usual or name in STAMP):
                if spellings := forms.spellings.get(f"{table} {name}"):
                    value = _spelled(value, spellings)
                way = self._ways.get(name)
                written[name] = way(name, value, row, (usual or {}).get(name)) if way else value
        written["host"] = forms.hosts.get(table, row["host"])
        if table in forms.whole_seconds:
            written["time"] = f"{row['time'][:19]}.000"
        return written

    def _audited(self, process: Row) -> Row:
        domain, _, name = process["User"].partition("\\")
        return {
            "time": process["time"],
            "host": process["host"],
            "EventID": 4688,
            "SubjectUserName": name if domain == self._org.netbios else f"{process['host']}$",
            "SubjectDomainName": self._org.netbios,
            "SubjectLogonId": process["LogonId"],
            "NewProcessName": process["Image"],
            "NewProcessId": hex(process["ProcessId"]),
            "ParentProcessName": process["ParentImage"],
            "ProcessId": hex(process["ParentProcessId"]),
            "CommandLine": process["CommandLine"],
            "MandatoryLabel": _MANDATORY_LABELS[process["IntegrityLevel"]],
        }

    def _port(self, column: str, value: int, row: Row, usual: Any) -> int | str:
        return "-" if row["IpAddress"] == "-" else value

    def _borrowed(self, column: str, value: str, row: Row, usual: Any) -> str:
        return str(usual or value)

    def _domain(self, column: str, value: str, row: Row, usual: Any) -> str:
        org = self._org
        names = (org.netbios.lower(), org.realm.lower())
        return str(usual) if value.lower() in names and str(usual).lower() in names else value

    def _guid(self, column: str, value: str, row: Row, usual: Any) -> str:
        guid = (self._forms.guid_starts.get(row["host"], value[1:9]) + value[9:-1]).lower()
        guid = guid.upper() if column in self._forms.capitals else guid
        return guid if _GUID.fullmatch(str(usual)) and usual[0] != "{" else f"{{{guid}}}"

    def _hexadecimal(self, column: str, value: str, row: Row, usual: Any) -> str:
        return f"0x{value[2:].upper()}" if column in self._forms.capitals else value

    def _hashes(self, column: str, value: str, row: Row, usual: Any) -> str:
        """A program that the recording has keeps its hashes. Others get some of the same kinds."""
        if known := self._forms.hashes.get(row["Image"].lower()):
            return known
        lengths = facts()["hash_lengths"]
        return ",".join(
            f"{name}={hashlib.sha256((name + value).encode()).hexdigest().upper()[: lengths[name]]}"
            for name in re.findall(r"(\w+)=", str(usual or value))
            if name in lengths
        )

    def _peer(self, column: str, value: str, row: Row, usual: Any) -> str:
        if usual is not None and usual in self._placeholders:
            return str(usual)
        return f"{value}.{self._org.realm}" if "." in str(usual) and value != "-" else value
