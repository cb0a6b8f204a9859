"""Imports 100,000 and 1,000,000 JSON events, beside only parsing and inserting them."""

import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import apsw
import orjson

from blueteam_env.benchmarks.imports.scaling import measure
from blueteam_env.envs.registry import Registry
from blueteam_env.scenarios.siem.records import event_rows

EVENTS = 100_000
_CHANNELS = {
    "security": "Security",
    "system": "System",
    "sysmon": "Microsoft-Windows-Sysmon/Operational",
    "powershell": "Microsoft-Windows-PowerShell/Operational",
}


def events() -> Iterator[dict[str, Any]]:
    """The Windows and Zeek events of `siem/hunt@3`, over and over, and not quite in order."""
    scenario: Any = Registry().find("siem/hunt@3").scenario(("train", 0))
    start = datetime(2025, 3, 4, tzinfo=UTC)
    for number, row in enumerate(cycle(event_rows(scenario).values())):
        family, _, log = row["source"].partition("_")
        at = start + timedelta(milliseconds=50 * number + 7919 * number % 5000)
        own = {k: v for k, v in row.items() if k not in ("event_id", "time", "host", "source")}
        if family == "zeek":
            yield {"_path": log, "ts": at.timestamp(), **own}
        elif family in _CHANNELS:
            sender = {"Channel": _CHANNELS[family], "Hostname": row["host"], "RecordNumber": number}
            yield {"@timestamp": at.isoformat(), **sender, **own}


def parse_and_insert(log: Path, database: Path) -> float:
    """The CPU seconds of the least that could be done: a table for each set of fields, unsorted."""
    began = time.process_time()
    connection = apsw.Connection(str(database))
    connection.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN").fetchall()
    inserts: dict[tuple[str, ...], str] = {}
    with log.open("rb") as lines:
        for line in lines:
            record = orjson.loads(line)
            if (names := tuple(record)) not in inserts:
                table = f"t{len(inserts)}"
                connection.execute(f"CREATE TABLE {table} ({', '.join(map(repr, names))})")
                inserts[names] = f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})"
            connection.execute(inserts[names], tuple(record.values()))
    connection.execute("COMMIT")
    connection.close()
    return time.process_time() - began


def run(count: int, start_up: float) -> float:
    with tempfile.TemporaryDirectory() as name:
        log = Path(name, "events.jsonl")
        with log.open("wb") as file:
            file.writelines(orjson.dumps(each) + b"\n" for each in islice(events(), count))
        least = parse_and_insert(log, Path(name, "least.sqlite"))
        seconds, megabytes = measure(["logs", log, "--out", Path(name, "out")])
    seconds -= start_up
    ours = f"{seconds:.1f} s, x{seconds / least:.1f} | {megabytes:.0f} MB"
    print(f"| {count:,} | {least:.1f} s | {ours} |")
    return seconds


if __name__ == "__main__":
    fewest = int(sys.argv[1]) if sys.argv[1:] else EVENTS
    start_up, _ = measure(["--help"])
    print("| events | parse and insert | import | peak memory |")
    small, large = (run(scale * fewest, start_up) for scale in (1, 10))
    print(f"Ten times the events take {large / small:.1f} times as long.")
