"""Turns a query's text back into rows, and rows into a report."""

import re
from collections.abc import Iterable
from typing import Any

from blueteam_env.baselines.agent import Steps, act
from blueteam_env.envs.models import Observation
from blueteam_env.envs.siem.models import MAX_FINDINGS

Row = dict[str, str]


def select(sql: str) -> Steps[list[Row]]:
    header, *lines = (yield act("query", sql=sql)).output.split("\n")
    names = header.split("\t")
    return [dict(zip(names, line.split("\t"), strict=True)) for line in lines if "\t" in line]


def lead_of(first: Observation) -> Row | None:
    found = re.search(
        r"^event_id: (\d+); time: (.*?); host: (.*?); .*?account: (.*?); ", first.output, re.M
    )
    return (
        dict(zip(("event_id", "time", "host", "account"), found.groups(), strict=True))
        if found
        else None
    )


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def around(time: str, before: int, after: int) -> str:
    """A test that an event lies within so many minutes of a time."""
    first, last = (f"datetime('{time}', '{each:+} minutes')" for each in (-before, after))
    return f"time BETWEEN {first} AND {last}"


def accuse(rows: Iterable[Row]) -> dict[str, Any]:
    """Cite these rows, with their hosts and accounts, and the earliest as the entry."""
    cited = list({row["event_id"]: row for row in rows}.values())[:MAX_FINDINGS]
    report = {
        "findings": [
            {"event_id": int(row["event_id"]), "technique": row.get("technique")} for row in cited
        ],
        "hosts": sorted({row["host"] for row in cited}),
        "accounts": sorted({row["account"] for row in cited if row.get("account")}),
        "entry_event_id": min((int(row["event_id"]) for row in cited), default=None),
    }
    return act("submit_report", report=report)
