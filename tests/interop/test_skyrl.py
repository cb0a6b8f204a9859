"""skyrl-gym, from a virtual environment of its own."""

import json
import subprocess
from pathlib import Path

import pytest
from other_python import installed, ours
from same_episodes import HUNT, RELEASED, as_text, cut_short, evaluated, flawed_actions

pytestmark = pytest.mark.slow


def played(task_id, actions, *flags, max_turns=100):
    python = installed("skyrl", *ours("skyrl")) / "python"
    replies = ["Hmm.", *map(as_text, actions)]
    episodes = json.dumps([{"task": task_id, "replies": replies, "max_turns": max_turns}])
    command = [python, Path(__file__).with_name("skyrl_player.py"), *flags]
    (outcome,) = json.loads(subprocess.check_output(command, input=episodes, text=True))
    return outcome


@pytest.mark.parametrize("task_id", [RELEASED, HUNT])
def test_the_return_and_the_steps_are_those_of_blueteam_eval(task_id):
    outcome, record = played(task_id, flawed_actions(task_id)), evaluated(task_id)
    assert sum(outcome["rewards"]) == pytest.approx(record.score, abs=1e-12)
    assert (outcome["score"], outcome["steps"], outcome["done"]) == (
        record.score,
        record.steps,
        True,
    )
    system, opening, *results = outcome["messages"]
    assert system == record.messages[0]
    assert opening["content"].endswith(record.messages[1]["content"])
    assert all(map(str.__contains__, (each["content"] for each in results), record.outputs))
    assert len(results) == record.steps - 1


def test_an_episode_that_is_cut_off_is_graded_as_when_the_steps_run_out():
    actions = flawed_actions(RELEASED)
    score = cut_short(RELEASED, [{}, *actions[:3]])
    by_turns, by_length = played(RELEASED, actions, max_turns=4), played(RELEASED, actions[:3])
    assert score > 0
    assert (by_turns["done"], by_length["done"]) == (True, False)
    for outcome in (by_turns, by_length):
        assert (sum(outcome["rewards"]), outcome["score"]) == pytest.approx((score, score))


def test_the_whole_score_can_be_paid_on_the_last_step():
    *earlier, last = played(RELEASED, flawed_actions(RELEASED), "--pay-at-end")["rewards"]
    assert (set(earlier), last) == ({0}, evaluated(RELEASED).score)
