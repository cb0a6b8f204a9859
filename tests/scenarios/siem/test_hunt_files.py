"""`export`, and hunts that are loaded from files."""

import json
import sqlite3
from contextlib import closing

import pytest
from commands import command
from hunts import REPORT, ROWS, document, query, submit, write_hunt, write_tables

from blueteam_env import make
from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.schema import tables


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    command("export", "siem/hunt@2", "--seed", 0, "--out", folder)
    return folder


def score(env, report, **place):
    env.reset(**place)
    return env.step(submit(report)).score


def change_tables(folder, script):
    with closing(sqlite3.connect(folder / "case.sqlite")) as connection:
        connection.executescript(script)


def test_the_exported_database_holds_the_logs_and_nothing_else(exported):
    with closing(sqlite3.connect(exported / "hunt_2_0.sqlite")) as connection:
        names = [name for (name,) in connection.execute("SELECT name FROM sqlite_schema")]
        ids = [each for (each,) in connection.execute("SELECT event_id FROM events")]
    key = json.loads((exported / "hunt_2_0.json").read_text())["answer_key"]
    owned = [each for step in key["steps"] for each in step["event_ids"]]
    owned += key["neutral_event_ids"]
    assert sorted(names) == sorted([*tables(), "events"])
    assert len(ids) == len(set(ids))
    assert len(owned) == len(set(owned) & set(ids)) > 0


def test_an_exported_hunt_plays_and_grades_as_the_generated_one(exported):
    right = json.loads((exported / "hunt_2_0.json").read_text())["answer_key"]["report"]
    honest = [{"event_id": each} for each in range(1, 60)]
    partial = right | {"findings": right["findings"][1:] + honest, "hosts": ["elsewhere"]}

    def played(env, **place):
        first = env.reset(**place)
        rows = env.step(query("SELECT * FROM alerts")).output
        scores = [score(env, each, **place) for each in (right, partial)]
        return first.task_description, first.output, rows, scores

    from_file = played(make("siem/hunt_2_0", scenarios=exported))
    assert from_file == played(make("siem/hunt@2"), seed=0)
    assert 0 < from_file[-1][1] < from_file[-1][0] == 1


def test_a_hand_written_hunt_needs_only_its_key(tmp_path):
    env = make("siem/case", scenarios=write_hunt(tmp_path))
    first = env.reset()
    assert (first.tables["sysmon_process"], first.tables["mail"]) == (4, 0)
    assert first.output.endswith("There is no lead.")
    assert score(env, REPORT) == 1
    assert score(env, REPORT | {"entry_event_id": 2}) == pytest.approx(0.85)


def test_a_table_of_ones_own_is_listed_described_and_queried(tmp_path):
    script = 'CREATE TABLE "badge log" (door); INSERT INTO "badge log" VALUES (\'north\')'
    change_tables(write_hunt(tmp_path), script)
    env = make("siem/case", scenarios=tmp_path)
    assert "badge log (1 rows)" in env.reset().output
    assert "'north'" in env.step({"action_type": "describe", "table": "badge log"}).output
    assert env.step(query('SELECT door FROM "badge log"')).rows == [["north"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_other_programs_save_it(tmp_path, encoding):
    content = document() | {"max_steps": 7.0, "tier": None, "case": {"about": "Zoë's logs."}}
    text = json.dumps(content, ensure_ascii=False, indent=1).replace("\n", "\r\n")
    (write_hunt(tmp_path) / "case.json").write_bytes(text.encode(encoding))
    first = make("siem/case", scenarios=tmp_path).reset()
    assert first.output.startswith("Zoë's logs.")
    assert "You have 7 steps" in first.task_description


@pytest.mark.parametrize(
    ("top", "key", "cause"),
    [
        ({"environment": "SIEM"}, {}, "environment must be one of .*, not 'SIEM'"),
        ({"tier": "hunt@11"}, {}, "tier must be one of hunt@1, "),
        ({"max_steps": 0}, {}, "max_steps must be a whole number"),
        ({"max_steps": True}, {}, "max_steps must be a whole number"),
        ({"answer_key": None}, {}, "give an answer_key, or a level"),
        ({}, {"step": []}, "step: Extra inputs"),
        ({}, {"steps": []}, "entry_event_id 1 is in no step"),
        ({}, {"steps": [], "report": {"hosts": ["a"]}}, "its report must be empty"),
        ({}, {"steps": [{"techniques": ["T1133"], "event_ids": [1]}] * 2}, "1 is in two steps"),
        ({}, {"steps": [{"techniques": ["VPN"], "event_ids": [1]}]}, "'VPN' is not an ATT&CK id"),
        ({}, {"actions": "edited"}, "actions is not as export wrote it"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, top, key, cause):
    content = document()
    content["answer_key"] |= key
    with pytest.raises(InputError, match=rf"case\.json: .*{cause}"):
        make("siem/case", scenarios=write_hunt(tmp_path, content=content | top))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "needs its tables beside it, in case.sqlite"),
        (lambda path: path.write_text("event_id,time\n" * 20), "cannot be read"),
        (lambda path: change_tables(path.parent, "DROP VIEW events"), "needs the view events"),
    ],
)
def test_a_bad_database_is_named_with_its_fault(tmp_path, damage, cause):
    damage(write_hunt(tmp_path) / "case.sqlite")
    with pytest.raises(InputError, match=cause):
        make("siem/case", scenarios=tmp_path)


def test_rows_in_a_write_ahead_log_are_not_silently_left_out(tmp_path):
    with closing(sqlite3.connect(write_hunt(tmp_path) / "case.sqlite")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; INSERT INTO mail (event_id) VALUES (9)")
        with pytest.raises(InputError, match=r"still in case\.sqlite-wal"):
            make("siem/case", scenarios=tmp_path)
    assert make("siem/case", scenarios=tmp_path).reset().tables["mail"] == 1


@pytest.mark.parametrize(
    ("rows", "technique", "warning"),
    [
        ({"vpn": []}, "T1133", "event 1, which is in no table"),
        ({"mail": [{"event_id": 2}]}, "T1133", "several rows have event_id 2"),
        ({}, "T1566", "own report scores 0.950"),
    ],
)
def test_a_key_that_looks_mistyped_is_warned_of(tmp_path, caplog, rows, technique, warning):
    content = document()
    content["answer_key"]["report"]["findings"][0]["technique"] = technique
    (write_hunt(tmp_path, content=content) / "case.sqlite").unlink()
    write_tables(tmp_path / "case.sqlite", ROWS | rows)
    make("siem/case", scenarios=tmp_path)
    assert {warning in message for message in caplog.messages} == {True}
