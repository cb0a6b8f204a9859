"""Every graded step can be reached, by queries that a hunter could have written."""

import json
import re

import pytest
from worlds import SMALL, level, seeded

from blueteam_env.evidence.siem.query import run_query
from blueteam_env.graders import siem
from blueteam_env.scenarios.siem import trails
from blueteam_env.scenarios.siem.generator import build

CASES = {
    "true lead": (level(1), 0),
    "later lead": (level(3, events=4000), 1),
    "no lead": (level(10, **SMALL, hops=5), 2),
    "two intruders": (level(10, **SMALL, hops=5, second_intruder=1), 3),
}
LITERAL = re.compile(r"'((?:[^']|'')*)'")


@pytest.fixture(scope="module", params=CASES)
def hunt(request, tmp_path_factory):
    row, seed = CASES[request.param]
    path = tmp_path_factory.mktemp("hunt") / "logs.sqlite"
    case, key = build(row, seeded(seed), path)
    return row, case, key, path, [run_query(path, hop.sql).records() for hop in key.trail]


def test_the_trail_shows_every_graded_step_within_the_budget(hunt):
    row, _, key, _, outputs = hunt
    assert len(key.steps) >= 3
    assert len(key.trail) < row.max_steps
    for step in key.steps:
        assert step.shown in step.event_ids
        assert step.shown in [each["event_id"] for each in outputs[step.hop]]


def test_each_literal_is_in_the_fixed_queries_or_in_an_earlier_output(hunt):
    _, case, key, _, outputs = hunt
    fixed = [sql for kind in ("hunts", "pivots") for sql, _ in trails.queries(kind)]
    known = {each for sql in fixed for each in LITERAL.findall(sql)}
    for place, hop in enumerate(key.trail):
        assert hop.after is None or hop.after < place
        rows = [case.lead or {}, *(row for each in outputs[:place] for row in each)]
        seen = " ".join(str(value) for row in rows for value in row.values()).lower()
        for literal in set(LITERAL.findall(hop.sql)) - known:
            is_offset = re.fullmatch(r"[+-]\d+ minutes", literal)
            assert is_offset or literal.replace("''", "'").lower() in seen, hop.why


def test_general_queries_are_paid_for_in_their_order(hunt):
    general = [sql for sql, _ in trails.queries("hunts")]
    used = [hop.sql for hop in hunt[2].trail if hop.sql in general]
    assert used == general[: len(used)]


def test_an_event_is_in_one_step_at_most_and_the_leads_step_earns_nothing(hunt):
    row, case, key, _, _ = hunt
    owned = [each for step in key.steps for each in step.event_ids] + list(key.neutral_event_ids)
    assert len(set(owned)) == len(owned)
    if row.lead in ("first", "later"):
        assert case.lead["event_id"] in key.neutral_event_ids


def test_the_record_that_clears_an_honest_action_is_in_the_tables(hunt):
    _, _, key, path, _ = hunt
    records = {record for _, record, _ in json.loads(siem.unpack(key.clearances))}
    assert len(records) > 10
    assert [
        each for each in records if not run_query(path, f"SELECT 1 FROM {each}").records()
    ] == []


def test_a_clean_scenario_has_a_false_lead_and_no_steps(tmp_path):
    case, key = build(level(1), seeded(0, clean=True), tmp_path / "logs.sqlite")
    assert case.lead is not None
    assert (key.steps, key.neutral_event_ids) == ((), ())
