"""How often the rounds reach the right verdict, by simulation."""

import random

import pytest

from blueteam_env.evaluation.audit.bars import Bar, Result, rounds

BLIND, REFERENCE = Bar(0.10), Bar(0.95, floor=True)


def passes(bar, true_mean, count, dice):
    """Scores of 0 or 1 are the noisiest that a mean can have."""
    results = []
    for total in rounds(count):
        results += [Result(float(dice.random() < true_mean)) for _ in range(total - len(results))]
        if (verdict := bar.judge(results, last=total == rounds(count)[-1])) != "open":
            return verdict == "met"
    raise AssertionError("the last round must decide")


def pass_rate(bar, true_mean, count):
    dice = random.Random(0)
    return sum(passes(bar, true_mean, count, dice) for _ in range(1000)) / 1000


def test_rounds_are_whole_blocks_that_double_up_to_two_hundred():
    assert rounds(3) == [10, 20, 40, 80, 160, 200]
    assert rounds(101) == [110, 200]
    assert rounds(200) == [200]
    assert rounds(1000) == [1000]


@pytest.mark.parametrize("count", [3, 20])
@pytest.mark.parametrize(("bar", "true_mean"), [(BLIND, 0.05), (REFERENCE, 0.98)])
def test_noise_seldom_fails_a_sound_task(bar, true_mean, count):
    assert pass_rate(bar, true_mean, count) > 0.99


@pytest.mark.parametrize(("count", "most"), [(3, 0.05), (20, 0.02)])
@pytest.mark.parametrize(("bar", "true_mean"), [(BLIND, 0.3), (REFERENCE, 0.7)])
def test_noise_seldom_passes_a_broken_task(bar, true_mean, count, most):
    assert pass_rate(bar, true_mean, count) < most


def test_in_the_last_round_the_bar_holds_as_written():
    def verdict(bar, ones):
        return bar.judge([Result(1.0)] * ones + [Result(0.0)] * (200 - ones), last=True)

    assert [verdict(BLIND, 20), verdict(BLIND, 21)] == ["met", "missed"]
    assert [verdict(REFERENCE, 190), verdict(REFERENCE, 189)] == ["met", "missed"]


def test_one_win_in_ten_is_no_doubt_if_it_was_the_clean_scenario():
    losses = [Result(0.0)] * 9
    assert Bar(0.15).judge([*losses, Result(1.0, clean=True)], last=False) == "met"
    assert Bar(0.15).judge([*losses, Result(1.0)], last=False) == "open"
