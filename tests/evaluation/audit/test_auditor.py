"""The audit passes a sound task, and catches each kind of flaw, at the smallest -n."""

import pytest
from broken_environments import Crashing, Farmable, Leaky, Overpaying, Unbounded, Unsteady, doors
from everything import each_task

from blueteam_env.evaluation.audit import findings, surface
from blueteam_env.evaluation.audit.auditor import audit_task
from blueteam_env.evaluation.workers import workers


@pytest.mark.parametrize("salt", range(3))
@pytest.mark.parametrize("tier", ["plain", "expert"])
def test_a_sound_task_passes(tier, salt, configure):
    configure(salt=salt)
    audit = audit_task(doors(tier=tier), 3)
    assert (audit.passed, audit.failures, audit.notes) == (True, [], [])
    assert (audit.n, audit.reference) == (10, 1)


def test_clean_scenarios_are_exactly_a_tenth_of_those_played():
    audit = audit_task(doors(tier="expert"), 13)
    assert (audit.n, audit.blind["submit_at_once"]) == (20, pytest.approx(0.1))
    assert "submit_at_once" not in audit.extended


@pytest.mark.parametrize(
    ("flawed", "finding"),
    [
        (doors(Leaky), "no leak: `output` at step 2 changes with the answer key"),
        (doors(Farmable), "repeat_one_action averages 0.600"),
        (doors(Overpaying), "return = score: shaped rewards add up to"),
        (doors(Unbounded), "the score 2.0 is outside [0, 1]"),
        (doors(Unsteady), "same episode: `output` at step 0 differs"),
        (doors(Crashing), "exception: ZeroDivisionError"),
        (doors(tier="constant"), "commonest_answer averages 1.000"),
        (doors(tier="constant"), "bundled_answer averages 1.000"),
        (doors(tier="first"), "first_door averages 1.000"),
        (doors(tier="lowest"), "It leans most on number"),
        (doors(analyst="first_door"), "and the bar is at least 0.95"),
    ],
)
def test_a_flawed_task_fails_and_the_flaw_is_named(flawed, finding):
    audit = audit_task(flawed, 3)
    assert not audit.passed
    assert finding in "\n".join(audit.failures)


def test_a_fair_shortcut_is_reported_with_its_reason_and_held_to_no_bar():
    audit = audit_task(doors(tier="first", fair_shortcuts={"first_door": "it is the way in"}), 3)
    assert (audit.passed, audit.shortcuts["first_door"], audit.best_shortcut) == (True, 1, None)
    assert "doors/first: first_door scores 1.000, a fair answer: it is the way in." in (
        findings.remarks({"doors/first": audit})
    )


def test_a_task_may_set_its_own_bars():
    task = doors(tier="first", shortcut_bar=None)
    assert audit_task(task, 3).passed
    assert audit_task(doors(analyst="first_door", reference_bar=0.0), 3).passed


def test_what_could_not_be_checked_is_said(monkeypatch):
    monkeypatch.setattr(surface, "find_spec", lambda name: None)
    audit = audit_task(doors(analyst=None), 3)
    assert (audit.reference, audit.surface_tree) == (None, None)
    assert audit.notes == [
        "NOT CHECKED: the surface tree, as scikit-learn is not installed.",
        "NOT CHECKED: that the task can be solved, as it has no analyst.",
    ]


def test_several_processes_find_what_one_does(configure):
    configure(salt="shared with the workers")
    with workers(2) as spread:
        assert audit_task(doors(Farmable), 10, spread) == audit_task(doors(Farmable), 10)


@pytest.mark.slow
@each_task
def test_every_task_meets_every_bar(task):
    audit = audit_task(task, 200)
    assert (audit.failures, audit.notes) == ([], [])
