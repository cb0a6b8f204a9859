from collections import Counter

import pytest

from blueteam_env.errors import BlueteamError, InputError
from blueteam_env.training import Curriculum, task_rows

LADDER = ["gateway/easy", "gateway/medium", "host/t1_login"]


def test_tasks_take_turns_and_seeds_count_up():
    rows = task_rows("t1_login, gateway/easy,host/t1_login", 2, split="test", start=5)
    assert [(row["environment"], row["task"], row["split"], row["seed"]) for row in rows] == [
        ("host", "host/t1_login", "test", 5),
        ("gateway", "gateway/easy", "test", 5),
        ("host", "host/t1_login", "test", 6),
        ("gateway", "gateway/easy", "test", 6),
    ]
    assert [message["role"] for message in rows[0]["prompt"]] == ["system", "user"]


def test_weights_share_out_every_stretch_of_the_rows_and_no_scenario_comes_twice():
    rows = task_rows({"gateway/easy": 3, "host/t1_login": 1, "packet/easy": 0}, 100, start=5)
    assert len(rows) == 200
    for begin in range(0, 200, 4):
        counts = Counter(row["task"] for row in rows[begin : begin + 4])
        assert counts == {"gateway/easy": 3, "host/t1_login": 1}
    assert [row["seed"] for row in rows if row["environment"] == "host"] == list(range(5, 55))


def test_a_name_for_several_tasks_divides_its_weight_and_weights_add_up():
    rows = task_rows({"siem/hunt@1..2": 0.5, "siem/hunt@2": 0.25, "gateway/easy": 0.25}, 40)
    counts = Counter(row["task"] for row in rows)
    assert counts == {"siem/hunt@1": 30, "siem/hunt@2": 60, "gateway/easy": 30}
    assert task_rows(dict.fromkeys(LADDER, 7), 5) == task_rows(LADDER, 5)


def test_a_curriculum_that_climbs_does_not_ignore_weights():
    with pytest.raises(InputError, match="AdaptiveCurriculum"):
        Curriculum({"gateway/easy": 3, "gateway/hard": 1})


def test_an_environment_stands_for_its_tasks():
    names = [row["task"].removeprefix("gateway/") for row in task_rows(["gateway"], 1)]
    assert names == ["easy", "medium", "hard", "expert"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"tasks": "gateway/eazy"}, "did you mean gateway/easy"),
        ({"tasks": " , "}, "at least one task"),
        ({"tasks": {}}, "weight above 0"),
        ({"tasks": {"gateway/easy": 0}}, "weight above 0"),
        ({"tasks": {"gateway/easy": 1, "gateway/eazy": 0}}, "did you mean gateway/easy"),
        *(
            ({"tasks": {"gateway/easy": weight}}, "weight of gateway/easy")
            for weight in (-1, float("nan"), float("inf"), "3", None)
        ),
        ({"n": 0}, "n must be"),
        ({"start": -1}, "start at least 0"),
        ({"split": "dev"}, "train, validation, test"),
    ],
)
def test_bad_rows_are_refused(arguments, cause):
    with pytest.raises(BlueteamError, match=cause):
        task_rows(**arguments)


def test_a_run_moves_on_when_a_full_window_reaches_the_threshold():
    curriculum = Curriculum(LADDER, threshold=0.75, window=4)
    levels = []
    for score in [1, 1, 0, 0, 1, 1, 1, 1]:  # the last four first average 0.75 at the seventh
        curriculum.record("gateway/easy", score)
        levels.append(curriculum.level)
    assert levels == [0, 0, 0, 0, 0, 0, 1, 1]


def test_each_task_is_earned_on_its_own_scores_and_the_last_is_never_left():
    curriculum = Curriculum(LADDER, window=2, level=1)
    for task in ["gateway/easy"] * 5 + ["gateway/medium"]:
        curriculum.record(task, 1.0)
    assert curriculum.task == "gateway/medium"
    for task in ["gateway/medium"] + ["host/t1_login"] * 5:
        curriculum.record(task, 1.0)
    assert curriculum.task == "host/t1_login"


def test_earlier_tasks_get_their_share_and_later_ones_none():
    def counts(level):
        curriculum = Curriculum(LADDER, review=0.2, level=level)
        return Counter(curriculum.sample(seed)["task"] for seed in range(4000))

    assert counts(0) == {"gateway/easy": 4000}
    assert counts(1) == pytest.approx({"gateway/easy": 800, "gateway/medium": 3200}, abs=80)
    assert counts(2) == pytest.approx(dict(zip(LADDER, [400, 400, 3200], strict=True)), abs=80)


def test_a_seed_gives_the_same_row_each_time():
    one, other = Curriculum(LADDER, review=0.5, level=2), Curriculum(LADDER, review=0.5, level=2)
    forwards = [one.sample(seed) for seed in range(50)]
    assert forwards == [other.sample(seed) for seed in reversed(range(50))][::-1]


@pytest.mark.parametrize(
    "options", [{"threshold": 70}, {"review": 1}, {"window": 0}, {"level": 3}], ids=str
)
def test_a_bad_curriculum_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Curriculum(LADDER, **options)
