from blueteam_env.baselines.agent import act
from blueteam_env.evaluation.memorisers import commonest


def test_each_part_of_the_answer_is_voted_on_by_itself():
    reports = [
        {"user": "ann", "ip": "10.0.0.1", "files": ["/a", "/b"]},
        {"user": "bob", "ip": "10.0.0.2", "files": ["/c", "/b", "/d"], "hash": "rare"},
        {"user": "bob", "ip": "10.0.0.1", "files": ["/d"]},
    ]
    assert commonest([[act("submit_report", report=each)] for each in reports]) == [
        act("submit_report", report={"user": "bob", "ip": "10.0.0.1", "files": ["/b", "/d"]})
    ]


def test_actions_that_most_solutions_take_are_kept_in_their_order():
    submit = act("submit_report")
    solutions = [
        [submit],
        [act("block", ip="a"), act("block", ip="b"), submit],
        [act("block", ip="a"), act("tag"), submit],
    ]
    assert commonest(solutions) == [act("block", ip="a"), submit]
