"""The benchmark sends real work: an action that a limit refuses would cost nothing."""

import pytest

from blueteam_env import make
from blueteam_env.benchmarks.speed.plans import COSTLIEST


@pytest.mark.parametrize("nuisance", COSTLIEST, ids=lambda each: each.title)
def test_the_costliest_actions_are_within_the_limits(nuisance):
    env = make(nuisance.task_id)
    env.reset(seed=1)
    errors = [env.step(each).action_error for each in nuisance.plan(env.run.episode.scenario)]
    assert errors
    assert [each for each in errors if each and "too slow on this capture" not in each] == []
