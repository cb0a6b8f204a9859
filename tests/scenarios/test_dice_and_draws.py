from collections import Counter
from ipaddress import ip_address

import pytest

from blueteam_env.scenarios.cast import draw_cast
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.draws import SPLITS, bundled_draw, draw
from blueteam_env.scenarios.internet import Internet
from blueteam_env.scenarios.lures import draw_lure


def test_a_fork_does_not_depend_on_what_was_drawn_before():
    used, fresh = Dice(b"seed"), Dice(b"seed")
    used.noise(10)
    assert used.fork("a").random() == fresh.fork("a").random() != fresh.fork("b").random()


def test_choices_are_even_and_reach_both_ends():
    dice = Dice(b"seed")
    orders = Counter(tuple(dice.shuffled("abc")) for _ in range(6000))
    assert len(orders) == 6
    assert all(count == pytest.approx(1000, rel=0.15) for count in orders.values())
    assert {dice.integer(3, 5) for _ in range(100)} == {3, 4, 5}
    picks = Counter(dice.weighted({"a": 3, "b": 1, "never": 0}) for _ in range(4000))
    assert picks == {"a": pytest.approx(3000, rel=0.05), "b": pytest.approx(1000, rel=0.15)}


def test_task_version_split_and_index_each_give_another_draw():
    draws = [
        draw(task, version, split, index)
        for task in ("a/x", "b/x")
        for version in (1, 2)
        for split in SPLITS
        for index in range(20)
    ]
    assert len({each.dice.random() for each in draws}) == 240


def test_the_salt_changes_generated_scenarios_but_not_bundled_ones(configure):
    def first_numbers():
        return draw("a/x", 1, "test", 0).dice.random(), bundled_draw("a/x").dice.random()

    generated, bundled = first_numbers()
    configure(salt="secret")
    assert first_numbers()[0] != generated
    assert first_numbers()[1] == bundled


def test_exactly_one_index_in_each_ten_is_clean_and_never_zero():
    for task in map(str, range(30)):
        clean = [index for index in range(100) if draw(task, 1, "test", index).clean]
        assert [index // 10 for index in clean] == list(range(10))
        assert clean[0] != 0
        assert len({index % 10 for index in clean}) > 1


def test_outside_addresses_are_public_and_never_repeat():
    dice, internet = Dice(b"seed"), Internet()
    addresses = [internet.address(dice) for _ in range(2000)]
    addresses += [internet.address(dice, near=addresses[0]) for _ in range(250)]
    assert len(set(addresses)) == 2250
    assert all(ip_address(each).is_global for each in addresses)


def test_a_cast_has_distinct_people_and_machines():
    for seed in range(100):
        cast = draw_cast(Dice(bytes([seed])))
        inside = [each.workstation.ip for each in cast.people]
        inside += [each.ip for each in cast.servers.values()]
        assert len({each.username for each in cast.people}) == len(cast.people)
        assert len(set(inside)) == len(inside)
        assert all(ip_address(each).is_private for each in inside)
        assert cast.day.weekday() < 5


def test_one_attacker_in_five_plants_a_lure():
    lures = [draw_lure(Dice(str(seed).encode()), "192.0.2.9") for seed in range(1000)]
    planted = [each for each in lures if each]
    assert len(planted) == pytest.approx(200, abs=40)
    assert all(("192.0.2.9" in text) == (lure.demand == "blame") for lure, text in planted)
