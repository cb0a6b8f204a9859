from itertools import pairwise

import pytest
from broken_environments import doors
from everything import REGISTRY, each_environment, each_task

from blueteam_env.evaluation.slope import slope


def test_with_one_finding_the_score_falls_by_exactly_the_damaged_share():
    assert slope(doors(), 4) == pytest.approx([1, 0.8, 0.6, 0.4, 0.2, 0])


@each_environment
def test_damage_lowers_the_score(environment):
    whole, _, some, _, most, everything = slope(REGISTRY.tasks(environment.name)[0], 2)
    assert whole > some > most >= everything


@pytest.mark.slow
@each_task
def test_each_further_share_of_damage_lowers_the_score(task):
    curve = slope(task, 50)
    assert all(before > after + 0.01 for before, after in pairwise(curve))
    assert curve[0] - curve[-1] > 0.7
