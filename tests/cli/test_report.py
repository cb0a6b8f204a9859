"""`blueteam report`, against figures worked out by hand."""

import json

import pytest
from commands import command
from runs import write_run

from blueteam_env.errors import BlueteamError

HUNT = "siem/hunt@3"


def report(*arguments):
    return json.loads(command("report", *arguments, "--json"))["runs"]


def test_a_task_is_judged_on_the_scenarios_that_all_its_runs_scored(tmp_path):
    a, b, c = report(
        write_run(tmp_path / "a", "a", {HUNT: [[0.2], [0.4], [1], [1]], "host/expert": [[0.5]]}),
        write_run(tmp_path / "b", "b", {HUNT: [[0.5], [0.9], [None], [0]]}),
        write_run(tmp_path / "c", "c", {HUNT: [[0], [0], [0]]}),
    )
    assert [run["tasks"][HUNT]["mean"] for run in (a, b, c)] == pytest.approx([0.3, 0.7, 0])
    assert b["tasks"][HUNT]["against_first"]["difference"] == pytest.approx(0.4)
    assert (a["tasks"]["host/expert"]["n"], list(b["tasks"])) == (1, [HUNT])


def test_pass_at_k_goes_as_far_as_every_scenario_was_tried(tmp_path):
    (run,) = report(write_run(tmp_path / "a", "a", {HUNT: [[0.6, 0, 0, 0.59], [0, 0, 0]]}))
    assert run["tasks"][HUNT]["pass_at_k"] == {"1": 1 / 8, "2": 1 / 4, "3": 3 / 8}


def test_a_technique_has_the_mean_of_its_scenarios_under_its_current_id(tmp_path):
    (run,) = report(write_run(tmp_path / "a", "a", {HUNT: [[1, 1, 1], [0.5]]}))
    assert run["techniques"] == {
        "T1078": {"mean": 0.75, "n": 4},
        "T1685.006": {"mean": 0.5, "n": 1},
    }


def test_reasoning_is_a_part_of_the_tokens_and_a_price_gives_the_cost(tmp_path):
    tokens = {"prompt": 4000, "completion": 1000, "reasoning": 800}
    file = write_run(tmp_path / "a", "org/m=1", {HUNT: [[1]]}, tokens=tokens)
    result = report(file, "--price", "org/m=1=1.25,10")[0]["tasks"][HUNT]
    assert (result["tokens"], result["reasoning_tokens"], result["cost"]) == (5000, 800, 0.015)
    assert report(file)[0]["tasks"][HUNT]["cost"] is None


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ("siem/hunt@3..7", [HUNT, "siem/hunt@5"]),
        ("hunt", ["siem/hunt@5"]),
        ("siem", [HUNT, "siem/hunt@5", "siem/mine"]),
        ("*/m*", ["siem/mine", "other/mine"]),
        ("other/mine", ["other/mine"]),
    ],
)
def test_tasks_are_chosen_as_in_other_commands(tmp_path, tasks, expected):
    played = dict.fromkeys((HUNT, "siem/hunt@5", "siem/mine", "other/mine"), ((1,),))
    (run,) = report(write_run(tmp_path / "a", "a", played), "--tasks", tasks)
    assert list(run["tasks"]) == expected


@pytest.mark.parametrize(
    ("scores", "fields", "options", "cause"),
    [
        ([[1]], {"opening_digest": "other"}, [], "the salt"),
        ([[None], [1]], {}, [], "no scenario in common"),
        ([[1]], {}, ["--tasks", "packet"], "has no episode of packet"),
        ([[1]], {}, ["--price", "a=cheap"], "must be like"),
        ([[1]], {}, ["--price", "z=1,2"], "played in none"),
    ],
)
def test_what_cannot_be_compared_is_refused(tmp_path, scores, fields, options, cause):
    first = write_run(tmp_path / "a", "a", {HUNT: [[1]]})
    second = write_run(tmp_path / "b", "b", {HUNT: scores}, **fields)
    with pytest.raises(BlueteamError, match=cause):
        command("report", first, second, *options)
