"""Intervals, summaries and paired differences, against figures worked out by hand."""

import math

import pytest

from blueteam_env.errors import InputError
from blueteam_env.evaluation import intervals
from blueteam_env.evaluation.comparison import compare
from blueteam_env.evaluation.records import EpisodeRecord
from blueteam_env.evaluation.summary import summarise

TOKENS = {"prompt": 5, "completion": 2, "reasoning": 1, "cached": 4}


def record(index, score, **fields):
    place = {"task_id": "doors/forced", "split": "test", "index": index}
    return EpisodeRecord(**place | fields, agent={"name": "a"}, score=score)


def run(*scores, **fields):
    return [record(index, score, **fields) for index, score in enumerate(scores)]


def test_for_wins_and_losses_it_is_the_plus_four_interval():
    estimate = intervals.of_scores([1.0] * 6 + [0.0] * 10)
    margin = 1.959964 * math.sqrt(0.4 * 0.6 / 20)
    assert (estimate.low, estimate.high) == pytest.approx((0.4 - margin, 0.4 + margin))
    assert (estimate.mean, estimate.stderr) == pytest.approx((0.375, 0.125))


@pytest.mark.parametrize("count", [1, 5, 20, 100])
@pytest.mark.parametrize("true_mean", [0.02, 0.05, 0.3, 0.5, 0.95])
def test_the_interval_covers_the_true_mean(true_mean, count):
    coverage = 0
    for wins in range(count + 1):
        estimate = intervals.of_scores([1.0] * wins + [0.0] * (count - wins))
        assert estimate.low <= estimate.mean <= estimate.high
        if estimate.low <= true_mean <= estimate.high:
            chance = true_mean**wins * (1 - true_mean) ** (count - wins)
            coverage += math.comb(count, wins) * chance
    assert coverage > (0.90 if count < 20 else 0.93)  # few wins can only give few intervals


def test_an_error_is_counted_and_is_in_no_mean():
    steps = {"actions": [{}, {}], "outputs": ["", ""], "rewards": [0, 1]}
    summary = summarise(
        [
            record(0, 1.0, score_breakdown={"door": 1, "obeyed": None}, tokens=TOKENS),
            record(1, 0.5, score_breakdown={"door": 0, "obeyed": True, "techniques": ["T1"]}),
            record(2, 0.6, action_errors=["bad", None], **steps),
            record(3, None, error="500"),
        ]
    )
    assert (summary.n, summary.errors, summary.tokens) == (3, 1, 7)
    assert (summary.mean, summary.success_rate) == pytest.approx((0.7, 2 / 3))
    assert (summary.steps, summary.invalid_actions) == pytest.approx((2 / 3, 1 / 3))
    assert summary.components == {"door": 0.5, "obeyed": 1}


def test_with_nothing_but_errors_there_is_no_mean():
    summary = summarise(run(None, None, error="401"))
    assert (summary.mean, summary.ci95, summary.n, summary.errors) == (None, None, 0, 2)


def test_repeats_do_not_pass_for_more_scenarios():
    once = run(1, 0, 1, 1)
    repeated = [each for repeat in range(10) for each in run(1, 0, 1, 1, repeat=repeat)]
    assert (summarise(repeated).n, summarise(repeated).ci95) == (40, summarise(once).ci95)


def test_pairing_finds_a_gain_that_the_separate_intervals_hide():
    before = run(*[0.0, 0.9] * 40)
    after = run(*[0.1, 1.0] * 40)
    assert summarise(before).ci95[1] > summarise(after).ci95[0]
    gain = compare(before, after[::-1]).tasks["doors/forced"]
    assert (gain.a, gain.b, gain.difference, gain.n) == pytest.approx((0.45, 0.55, 0.1, 80))
    assert 0 < gain.ci95[0] < 0.1 < gain.ci95[1]


def test_only_scenarios_that_both_runs_scored_are_compared():
    result = compare(run(1, None, 0, 1), run(0, 1, 0))
    assert (result.overall.n, result.overall.difference, result.unpaired) == (2, -0.5, 2)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"split": "train"}, "no scenario in common"),
        ({"generator_version": 2}, "generator versions"),
        ({"opening_digest": "other"}, "the salt"),
    ],
)
def test_runs_on_other_scenarios_are_not_compared(fields, cause):
    with pytest.raises(InputError, match=cause):
        compare(run(1, 0), run(1, 0, **fields))
