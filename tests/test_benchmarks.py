"""The benchmark sends real work: an action that a limit refuses would cost nothing."""

import pytest

from blueteam_env import make
from blueteam_env.benchmarks.recordings import frame
from blueteam_env.benchmarks.speed.plans import COSTLIEST
from blueteam_env.server.messages import parse_frame


@pytest.mark.parametrize("nuisance", COSTLIEST, ids=lambda each: each.title)
def test_the_costliest_actions_are_within_the_limits(nuisance):
    env = make(nuisance.task_id)
    env.reset(seed=1)
    frames = [frame("step", each) for each in nuisance.plan(env.run.episode.scenario)]
    errors = [env.step(parse_frame(each)["data"]).action_error for each in frames]
    assert errors
    assert [each for each in errors if each and "units of work" not in each] == []
