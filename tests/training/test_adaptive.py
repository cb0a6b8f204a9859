import math
import random
from collections import Counter

import pytest

from blueteam_env.errors import InputError
from blueteam_env.training import AdaptiveCurriculum

HUNTS = "siem/hunt@1..10"
TIERS = ["gateway/easy", "gateway/hard"]


def unequal_share(curriculum, *, slope=2.0, seed=0, steps=250, groups=8, rollouts=8):
    """The share of groups that teach a learner whose skill rises from level 0 to level 11.

    It solves a level half the time when its skill equals it, and the odds fall by `exp(slope)`
    with each level above. As in a trainer, a batch is drawn before the last one is scored.
    """
    chance, unequal, pending = random.Random(seed), 0, []
    for step in range(steps):
        first = (seed * steps + step) * groups
        batch = [curriculum.sample(first + number)["task"] for number in range(groups)]
        for task, scores in pending:
            curriculum.record(task, scores)
        pending = []
        for task in batch:
            gap = int(task.partition("@")[2]) - 11 * step / steps
            solves = 1 / (1 + math.exp(slope * gap))
            scores = [float(chance.random() < solves) for _ in range(rollouts)]
            unequal += len(set(scores)) > 1
            pending.append((task, scores))
    return unequal / (steps * groups)


class Uniform:
    def sample(self, seed):
        return {"task": f"siem/hunt@{seed % 10 + 1}"}

    def record(self, task, scores):
        pass


@pytest.mark.parametrize("seed", range(3))
def test_a_rising_learner_gets_twice_the_unequal_groups_of_uniform_sampling(seed):
    adaptive = unequal_share(AdaptiveCurriculum(HUNTS), seed=seed)
    assert adaptive >= 2 * unequal_share(Uniform(), seed=seed) > 0.4


@pytest.mark.parametrize("score", [0.0, 1.0])
def test_a_task_that_always_fails_or_is_mastered_falls_to_its_floor_and_can_return(score):
    curriculum = AdaptiveCurriculum(TIERS, floor=0.2)
    for _ in range(125):
        curriculum.record("gateway/easy", [0.2, 0.9])
        curriculum.record("gateway/hard", [score] * 8)
    counts = Counter(curriculum.sample(seed)["task"] for seed in range(2000))
    assert counts == pytest.approx({"gateway/easy": 1800, "gateway/hard": 200}, abs=45)
    for _ in range(30):
        curriculum.record("gateway/hard", [0, 1])
    assert curriculum.shares == pytest.approx(dict.fromkeys(TIERS, 0.5), abs=0.01)


def test_a_task_with_levels_keeps_its_weight_however_little_it_teaches():
    curriculum = AdaptiveCurriculum({"siem/hunt@1..2": 3, "gateway/easy": 1}, floor=0.2, window=1)
    curriculum.record("siem/hunt@2", [0, 0])
    shares = {"siem/hunt@1": 0.675, "siem/hunt@2": 0.075, "gateway/easy": 0.25}
    assert curriculum.shares == pytest.approx(shares)
    curriculum.record("siem/hunt@1", [0, 0])
    shares = {"siem/hunt@1": 0.375, "siem/hunt@2": 0.375, "gateway/easy": 0.25}
    assert curriculum.shares == pytest.approx(shares)


def test_lost_episodes_and_rounding_are_no_difference():
    curriculum = AdaptiveCurriculum(TIERS, window=1)
    curriculum.record("gateway/hard", [0.0, None, math.nan])
    assert curriculum.shares["gateway/hard"] == 0.5
    curriculum.record("gateway/hard", [0.3, 0.1 + 0.2, None])
    assert curriculum.shares["gateway/hard"] == pytest.approx(0.1)


def test_a_saved_curriculum_goes_on_as_it_would_have(tmp_path):
    running, resumed = AdaptiveCurriculum(HUNTS), AdaptiveCurriculum(HUNTS)
    unequal_share(running, steps=20)
    running.save(tmp_path / "checkpoint")
    assert resumed.shares != running.shares
    resumed.load(tmp_path / "checkpoint")
    assert unequal_share(resumed, steps=20) == unequal_share(running, steps=20)
    assert resumed.shares == running.shares


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (None, "No such file"),
        ("{", "JSON"),
        ('{"format_version": 2, "unequal": {}}', "format_version"),
        ('{"format_version": 1, "unequal": {"gateway/easy": NaN}}', "gateway/easy"),
        ('{"format_version": 1, "unequal": {"siem/hunt@1": 1}}', "none of the curriculum's tasks"),
    ],
)
def test_a_bad_saved_state_is_refused(tmp_path, saved, cause):
    if saved:
        (tmp_path / "curriculum.json").write_text(saved)
    with pytest.raises(InputError, match=cause):
        AdaptiveCurriculum(TIERS).load(tmp_path)


def test_misuse_is_an_error():
    for options in ({"floor": 0}, {"floor": 20}, {"window": 0}):
        with pytest.raises(InputError, match=next(iter(options))):
            AdaptiveCurriculum(TIERS, **options)
    with pytest.raises(InputError, match="not one of"):
        AdaptiveCurriculum(TIERS).record("gateway/medium", [0, 1])
    with pytest.raises(InputError, match="whole group"):
        AdaptiveCurriculum(TIERS).record("gateway/easy", 0.5)
