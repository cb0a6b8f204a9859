from statistics import fmean

import pytest
from everything import each_task, reference_play


def score(task, **scenario):
    _, steps = reference_play(task, view="text", reward_mode="terminal", **scenario)
    last_action, last = steps[-1]
    assert last_action["action_type"] == "submit_report"
    return last.score


@each_task
def test_the_default_scenario_is_solved(task):
    assert score(task) >= 0.95


@pytest.mark.slow
@each_task
def test_the_test_split_is_solved_within_the_step_budget(task):
    bar = task.task.reference_bar or (0.90 if task.task.may_be_clean else 0.95)
    assert fmean(score(task, split="test", index=index) for index in range(200)) >= bar
