"""The techniques, the intruders who use them, and the honest people who look like them."""

from collections import Counter

import pytest
from pydantic import ValidationError
from worlds import SMALL, level, logs, seeded

from blueteam_env.evidence import attack
from blueteam_env.world.errands import run_errand
from blueteam_env.world.events import Logon
from blueteam_env.world.intruder import goals
from blueteam_env.world.simulation import simulate
from blueteam_env.world.state import Ticket
from blueteam_env.world.techniques import Technique, techniques

SEEDS = range(4)


def test_the_library_is_wide_and_its_ids_are_current():
    found = techniques().values()
    assert len({each.attack[0] for each in found}) >= 60
    assert len([each for each in found if each.login]) >= 8
    assert len(goals()) >= 6
    ids = {name for each in found for name in each.attack}
    assert {name for name in ids if attack.current(name) != name} == set()


def test_every_techniques_twin_can_be_done():
    dice = seeded(0).dice
    world = simulate(dice, level(**SMALL | {"machines": 60}), has_intruder=False).world
    undone = [
        key
        for key, technique in techniques().items()
        if not any(run_errand(world, dice, technique) for _ in range(20))
    ]
    assert undone == []


@pytest.mark.parametrize(
    ("way", "message"),
    [("dance all night", "does not begin with an action"), ("write a :: b", "too many")],
)
def test_a_technique_with_a_bad_script_is_refused(way, message):
    twin = {"by": "anyone", "stories": ["Work"]}
    entry = {"key": "k", "tactic": "t", "name": "n", "attack": "T1033", "where": "windows"}
    with pytest.raises(ValidationError, match=message):
        Technique(**entry, ways=[way], twin=twin)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_intruder_begins_with_a_way_in_and_uses_only_accounts_that_it_took(seed):
    for intrusion in logs(seed).history.intrusions:
        assert intrusion.steps[0].technique.login
        taken = set(intrusion.stolen)
        for step in intrusion.steps:
            if step.technique.login or "trust" in step.technique.form:
                taken.add(step.spot.account)
            assert step.spot.account in taken or step.spot.account.kind == "builtin"


@pytest.mark.parametrize("seed", SEEDS)
def test_every_honest_deed_has_a_story_and_something_that_clears_it(seed):
    honest = {deed for deed in logs(seed).deeds if deed.intruder is None}
    assert [deed for deed in honest if not deed.story or deed.clearance is None] == []


@pytest.mark.parametrize("seed", SEEDS)
def test_a_twins_ticket_is_on_file_and_open_when_the_work_begins(seed):
    world, began = logs(seed).history.world, {}
    for event, deed in world.provenance.items():
        if deed.technique and isinstance(deed.clearance, Ticket):
            began.setdefault(deed, event.at)
    assert len(began) > 20
    for deed, at in began.items():
        assert deed.clearance in world.tickets
        assert deed.clearance.starts <= at <= deed.clearance.ends, deed


@pytest.mark.parametrize("seed", SEEDS)
def test_most_of_what_looks_like_a_technique_or_raises_an_alert_is_honest(seed):
    found = logs(seed)
    alike = Counter(deed.intruder is None for deed in set(found.deeds) if deed.technique)
    alerts = Counter(found.deeds[row[0] - 1].intruder is None for row in found.rows["alerts"])
    assert alike[True] > 5 * alike[False] > 0
    assert alerts[True] > 3 * alerts[False]


def test_a_clean_world_has_no_intruder_and_is_no_calmer():
    def twins(has_intruder):
        worlds = (simulate(seeded(n).dice, level(2), has_intruder=has_intruder) for n in range(6))
        deeds = {deed for each in worlds for deed in each.world.provenance.values()}
        assert any(deed.intruder is not None for deed in deeds) == has_intruder
        return sum(bool(deed.technique) and deed.intruder is None for deed in deeds)

    assert 0.75 < twins(False) / twins(True) < 1.35


@pytest.mark.slow
def test_intrusions_seldom_repeat():
    def sequence(seed):
        intrusions = simulate(seeded(seed).dice, level(5)).intrusions
        return tuple(step.technique.attack[0] for each in intrusions for step in each.steps)

    distinct = len(set(map(sequence, range(1000))))
    print(f"{distinct} distinct sequences")
    assert distinct >= 900


@pytest.mark.parametrize("seed", SEEDS)
def test_a_ticket_names_each_service_account_that_work_from_outside_borrows(seed):
    world = simulate(seeded(seed).dice, level(**SMALL | {"errands": 0, "projects": 20})).world
    borrowed = {
        (event.account.name, deed.clearance.summary)
        for event, deed in world.provenance.items()
        if isinstance(event, Logon)
        and event.account.kind == "service"
        and isinstance(deed.clearance, Ticket)
        and "free hand" in deed.clearance.summary
    }
    assert borrowed
    assert [(name, summary) for name, summary in borrowed if name not in summary] == []
