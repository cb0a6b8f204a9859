"""A hunt small enough to grade by hand. Nothing in it comes from the generator."""

import json
from copy import deepcopy

from blueteam_env.evidence.siem.database import write_database
from blueteam_env.evidence.siem.schema import tables

ROWS = {
    "vpn": [{"event_id": 1, "host": "VPN-01", "user": "ana", "srccountry": "NZ"}],
    "sysmon_process": [
        {"event_id": 2, "host": "WS-01", "User": "CORP\\ana", "CommandLine": "whoami /all"},
        {"event_id": 4, "host": "FS-01", "User": "CORP\\ana", "CommandLine": "7z a out.7z D:\\HR"},
        {"event_id": 5, "host": "WS-02", "User": "CORP\\bo", "CommandLine": "7z a backup.7z C:\\x"},
        {"event_id": 6, "host": "WS-02", "User": "CORP\\bo", "CommandLine": "notepad\ta\nb"},
    ],
    "alerts": [{"event_id": 3, "host": "WS-01", "rule": "Discovery", "account": "ana"}],
    "tickets": [{"ticket": "CHG-1", "host": "WS-02", "assignee": "bo", "summary": "Back up"}],
}
REPORT = {
    "findings": [
        {"event_id": 1, "technique": "T1133"},
        {"event_id": 2, "technique": "T1033"},
        {"event_id": 4, "technique": "T1560.001"},
    ],
    "hosts": ["WS-01", "FS-01"],
    "accounts": ["ana"],
    "entry_event_id": 1,
}
_DOCUMENT = {
    "environment": "siem",
    "answer_key": {
        "report": REPORT,
        "steps": [
            {"techniques": ["T1133"], "event_ids": [1]},
            {"techniques": ["T1033"], "event_ids": [2, 3]},
            {"techniques": ["T1560.001"], "event_ids": [4]},
        ],
        "neutral_event_ids": [],
    },
}


def write_tables(path, rows=ROWS):
    """`rows` has each table's records. An event's time is its id in seconds after ten o'clock."""

    def values(table, record):
        minutes, seconds = divmod(record.get("event_id", 0), 60)
        stamped = {"time": f"2025-03-04 10:{minutes % 60:02}:{seconds:02}"} | record
        return [stamped.get(column.name) for column in tables()[table].columns]

    write_database(path, {name: [values(name, each) for each in rows[name]] for name in rows})
    return path


def document():
    return deepcopy(_DOCUMENT)


def write_hunt(folder, name="case", content=None):
    """Makes the task siem/<name> for `--scenarios folder`."""
    write_tables(folder / f"{name}.sqlite")
    (folder / f"{name}.json").write_text(json.dumps(content or document()))
    return folder


def write_level(folder, name="mine", **content):
    (folder / f"{name}.json").write_text(json.dumps({"environment": "siem", **content}))
    return folder


def query(sql):
    return {"action_type": "query", "sql": sql}


def submit(report=None):
    return {"action_type": "submit_report", "report": report}
