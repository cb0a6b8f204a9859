from blueteam_env import make
from blueteam_env.baselines.agent import act


def test_the_review_names_what_was_missed_and_wrongly_accused():
    env = make("host/t1_login")
    env.reset()
    report = {"compromised_user": "alice", "initial_ip": "192.0.2.1", "modified_files": ["/x"]}
    review = env.step(act("submit_report", report=report)).review
    assert review.missed == ["address 198.51.100.77"]
    assert review.wrongly_accused == ["address 192.0.2.1"]


def test_the_review_notes_a_wrong_order():
    env = make("host/t3_timeline")
    env.reset(seed=1)
    (action,) = env.run.episode.solution()
    action["report"]["timeline"].reverse()
    (line,) = env.step(action).review.missed
    assert line.startswith("the order login, ")
