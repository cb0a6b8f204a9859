"""A hunt's rows with their labels, for the audit."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from blueteam_env.evidence.siem.query import columns_of, open_database, quoted
from blueteam_env.evidence.siem.schema import EVENTS
from blueteam_env.graders import siem
from blueteam_env.scenarios.siem.scenario import HuntScenario, SiemScenario

Row = dict[str, Any]


def event_rows(scenario: SiemScenario[Any]) -> dict[int, Row]:
    """Every event's values that are not null, and its table as `source`, by its id."""
    return {row["event_id"]: row for row in rows_of(scenario.present())}


def rows_of(database: Path) -> Iterator[Row]:
    with closing(open_database(database)) as connection:
        for table, names in columns_of(database).items():
            if "event_id" in names and table != EVENTS:
                for row in connection.execute(f"SELECT * FROM {quoted(table)}"):
                    values = {n: v for n, v in zip(names, row, strict=True) if v is not None}
                    yield values | {"source": table}


def surface(scenario: HuntScenario) -> list[tuple[dict[str, float], bool]]:
    return steps_and_twins(scenario.key, event_rows(scenario))


def steps_and_twins(key: siem.HuntKey, rows: dict[int, Row]) -> list[tuple[dict[str, float], bool]]:
    """A row for each step and twin, with features of its first event that should say nothing."""
    if key.actions is None:
        return []
    distances = siem.unpack(key.actions)
    sizes = Counter(each - siem.number_at(distances, each) for each in rows)
    guilt = dict.fromkeys(key.twins, False) | {step.event_ids[0]: True for step in key.steps}
    on_host = Counter(row["host"] for row in rows.values())
    alerts = Counter(row["host"] for row in rows.values() if row["source"] == "alerts")

    def features(row: Row) -> dict[str, float]:
        time = row["time"]
        return {
            "minute_of_the_hour": int(time[14:16]),
            "millisecond": int(time[20:]),
            "last_digit_of_id": row["event_id"] % 10,
            "process_id": _number(row.get("ProcessId", row.get("pid", 0))),
            "port": _number(row.get("SourcePort", row.get("IpPort", row.get("id_orig_p", 0)))),
            "length_of_record": sum(len(str(each)) for each in row.values()),
            "records_of_the_action": sizes[row["event_id"]],
            "share_of_events_on_host": on_host[row["host"]] / len(rows),
            "alerts_on_host": alerts[row["host"]],
        }

    return [(features(rows[first]), is_guilty) for first, is_guilty in guilt.items()]


def _number(value: Any) -> int:
    """Windows writes some in hexadecimal, and a dash for none."""
    return value if isinstance(value, int) else int(value, 16) if value.startswith("0x") else 0
