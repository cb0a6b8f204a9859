"""A hunt's episode, and the review that follows it."""

import json
from functools import partial

import pytest
from hunts import REPORT, query, submit, write_hunt, write_tables

from blueteam_env import make
from blueteam_env.envs.siem.review import review
from blueteam_env.evidence.siem.query import run_query
from blueteam_env.graders import siem
from blueteam_env.graders.siem import Answer, Hop, HuntKey, Scope, Step

KEY = HuntKey(
    steps=(
        Step(name="The VPN", techniques=("T1133",), event_ids=(1,), is_entry=True, hop=0),
        Step(name="A look around", techniques=("T1033",), event_ids=(2, 3), hop=1, shown=3),
        Step(name="Files are packed", techniques=("T1560.001",), event_ids=(4,), hop=2),
    ),
    hosts=Scope(controlled=("WS-01",)),
    trail=(
        Hop(sql="SELECT 'first'", why="Who came from abroad?"),
        Hop(sql="SELECT 'second'", why="What was noticed?", after=0),
        Hop(sql="SELECT 'third'", why="What did she run?", after=0),
    ),
    actions=siem.pack(siem.numbers([0, 0, 0, 0, 0, 1])),
    clearances=siem.pack(json.dumps([["a backup", "tickets WHERE host = 'WS-02'", [5]]]).encode()),
)
FINDINGS = [(1, "T1133"), (2, "T1033"), (4, "T1560")]


@pytest.fixture
def env(tmp_path):
    env = make("siem/case", scenarios=write_hunt(tmp_path))
    env.reset()
    return env


@pytest.fixture
def reviewed(tmp_path):
    select = partial(run_query, write_tables(tmp_path / "logs.sqlite"))
    return lambda *answer: review(Answer(*answer), KEY, select)


def test_rows_come_as_data_too_but_only_with_their_own_step(env):
    seen = env.step(query("SELECT event_id, host FROM vpn"))
    assert (seen.columns, seen.rows, seen.rows_left_out) == (
        ["event_id", "host"],
        [[1, "VPN-01"]],
        0,
    )
    assert env.step(query("SELECT * FROM events a, events b, events c")).rows_left_out >= 166
    assert env.step(query("SELECT nothing_here")).rows == []
    env.reset(view="text")
    assert env.step(query("SELECT 1")).rows == []


@pytest.mark.parametrize(
    "action",
    [
        query("DELETE FROM vpn"),
        {"action_type": "describe", "table": "nothing"},
        submit({"findings": [{"event_id": 1}] * 201}),
        submit({"findings": [{"event_id": "the first"}]}),
        submit({"host": ["WS-01"]}),
    ],
)
def test_a_mistake_costs_a_step_and_the_hunt_goes_on(env, action):
    steps = env.reset().steps_remaining
    seen = env.step(action)
    assert seen.action_error
    assert (seen.steps_remaining, seen.done) == (steps - 1, False)
    assert env.step(submit(REPORT)).score == 1


def test_two_hundred_findings_are_taken_and_any_unknown_id_is_wrong(env):
    unknown = [{"event_id": 10**30 + each} for each in range(197)]
    seen = env.step(submit(REPORT | {"findings": REPORT["findings"] + unknown}))
    assert seen.score == pytest.approx(6 / (6 + 197))


def test_running_out_of_steps_scores_nothing_even_when_clean(tmp_path):
    clean = {"environment": "siem", "max_steps": 1, "answer_key": {"report": {}, "steps": []}}
    env = make("siem/case", scenarios=write_hunt(tmp_path, content=clean))
    scores = []
    for action in (submit(), query("SELECT 1")):
        env.reset()
        scores.append(env.step(action).score)
    assert scores == [1, 0]


def test_a_right_report_leaves_nothing_to_review(reviewed):
    found = reviewed(FINDINGS, ["ws-01"], [], 1)
    assert (found.missed, found.wrongly_accused) == ([], [])


def test_each_missed_step_comes_with_its_own_trail(reviewed):
    assert reviewed(FINDINGS[:1], ["WS-01"], [], 1).missed == [
        "A look around (T1033, event 3) was missed.\n"
        "  Query 1. Who came from abroad?\n    SELECT 'first'\n"
        "  Query 2. What was noticed?\n    SELECT 'second'",
        "Files are packed (T1560.001, event 4) was missed.\n"
        "  Query 1. Who came from abroad?\n    (as above)\n"
        "  Query 3. What did she run?\n    SELECT 'third'",
    ]


def test_each_wrong_finding_comes_with_the_record_that_clears_it(reviewed):
    found = reviewed([*FINDINGS, (6, None), (5, None), (77, None)], ["WS-01"], [], 1)
    assert found.wrongly_accused == [
        "Event 6 is honest: a backup.\n  SELECT * FROM tickets WHERE host = 'WS-02'\n"
        "    ticket: CHG-1; host: WS-02; assignee: bo; summary: Back up",
        "There is no event 77.",
    ]


def test_the_review_covers_techniques_scope_and_entry(reviewed):
    found = reviewed([(2, "T1059"), *FINDINGS], ["WS-02"], ["CORP\\bo"], 4)
    assert found.missed == [
        "A look around (T1033, event 3) was found, but not its technique.",
        "The VPN (T1133, event 1) was the entry.",
        "The intruder controlled the machine ws-01.",
    ]
    assert found.wrongly_accused == [
        "The intruder did not control the machine ws-02.",
        "The intruder did not control the account bo.",
    ]


def test_a_generated_hunts_review_leads_to_each_step_and_clears_honest_events():
    env = make("siem/hunt@2")
    env.reset(seed=0)
    episode = env.run.episode
    key = episode.scenario.key
    guilty = {*key.neutral_event_ids, *(each for step in key.steps for each in step.event_ids)}
    cited = [each for each in (*key.twins[:20], *range(1, 21)) if each not in guilty]
    seen = env.step(submit({"findings": [{"event_id": each} for each in cited]}))
    for step, text in zip(key.steps, seen.review.missed[: len(key.steps)], strict=True):
        assert key.trail[step.hop].sql in text
    assert len(seen.review.wrongly_accused) == seen.score_breakdown["wrong"] > 0
    for text in seen.review.wrongly_accused:
        _, sql, record = text.split("\n", 2)
        assert f"{episode.select(sql).columns[0]}: " in record


def test_a_held_out_hunt_has_no_review():
    env = make("siem/hunt@1")
    env.reset(split="test", index=0)
    seen = env.step(submit())
    assert (seen.score, seen.review) == (0, None)
