"""The picture that follows a siem episode, and its drawing."""

from xml.etree.ElementTree import fromstring

import pytest
from hunts import submit

from blueteam_env import make
from blueteam_env.envs.drawing import as_html
from blueteam_env.envs.models import Picture, PicturedStep, Query

MARKUP = '"><img src=x onerror=alert(1)>&'


def ended(task, change, **options):
    """The episode and its last observation, after the guide's report as `change` leaves it."""
    env = make(task)
    env.reset(**options or {"seed": 0})
    report = env.run.episode.solution()[-1]["report"]
    change(report, env.run.episode.scenario.key)
    return env.run.episode, env.step(submit(report))


def with_outcome(picture, outcome):
    return [step for step in picture.steps if step.outcome == outcome]


def test_a_hunts_picture_has_each_step_where_and_when_it_was_with_what_became_of_it():
    def change(report, key):
        del report["findings"][1]
        report["findings"] += [{"event_id": key.twins[0]}, {"event_id": 10**30}]
        report["accounts"].append("CORP\\Nobody")

    episode, last = ended("siem/hunt@2", change)
    key, picture = episode.scenario.key, last.review.picture
    (missed,), (wrong,) = with_outcome(picture, "missed"), with_outcome(picture, "wrong")
    assert len(with_outcome(picture, "found")) == len(key.steps) - 1
    assert (missed.event_id, wrong.event_id) == (key.steps[1].example, key.twins[0])
    assert (picture.left_out, picture.accounts["nobody"]) == (1, "wrong")
    assert [step.time for step in picture.steps] == sorted(step.time for step in picture.steps)
    drawn = {step.event_id: step for step in picture.steps}
    for step in key.steps:
        own = episode.select(f"SELECT * FROM events WHERE event_id IN ({step.example})").records()
        assert drawn[step.example].time <= own[0]["time"]
        shown = episode.select(picture.queries[drawn[step.example].trail[-1]].sql)
        assert step.example in [row[0] for row in shown.rows]
    assert {each.lower() for each in key.hosts.controlled} <= {
        s.host.lower() for s in drawn.values()
    }
    assert set(key.accounts.controlled) <= {step.account for step in picture.steps}
    assert episode.select(picture.queries[wrong.trail[0]].sql).rows


@pytest.mark.parametrize("view", ["full", "text", "workbench"])
def test_a_held_out_episode_sends_no_picture_in_any_view(view):
    episode, last = ended("siem/hunt@1", lambda *_: None, split="test", index=0, view=view)
    sent = last.model_dump_json()
    assert (last.score, last.review) == (1, None)
    assert "drawing" not in sent
    assert [step for step in episode.scenario.key.steps if step.name in sent] == []


def test_a_released_tasks_observation_gains_nothing():
    env = make("host/t1_login")
    env.reset()
    last = env.step(submit()).model_dump()
    assert list(last["review"]) == ["missed", "wrongly_accused"]
    assert list(last["metadata"]) == ["source", "split", "index", "generator_version"]


def step(time, host, account, outcome="found", **others):
    fields = {"name": "A step", "event_id": 1, "time": f"2025-03-04 {time}:00"}
    return PicturedStep(outcome=outcome, host=host, account=account, **(fields | others))


def test_a_drawing_has_a_lane_for_each_name_and_follows_the_intruder_between_machines():
    steps = [
        step("09:00", "WS-01", "ana"),
        step("09:10", "WS-09", "ana", "wrong"),
        step("09:20", "FS-01", "ana", "missed"),
        step("14:20", "ws-01.corp.example", "bo"),
        step("14:30", "DC-01", "cy", sources=["fs-01"]),
    ]
    drawn = fromstring(as_html(Picture(steps=steps, hosts={"db-01": "wrong"}), "p"))
    lanes = {g.find("title").text: float(g.find("line").get("y1")) for g in drawn.iter("g")}
    assert list(lanes) == ["WS-01", "WS-09", "FS-01", "DC-01", "ana", "bo", "cy"]
    names = {y: name for name, y in lanes.items()}
    curves = [path.get("d").replace("H", " ").split() for path in drawn.iter("path")]
    moves = [(names[float(each[1])], names[float(each[-1])]) for each in curves]
    assert moves == [("WS-01", "FS-01"), ("FS-01", "DC-01")]
    texts = list(drawn.itertext())
    assert {"3 found", "1 missed", "5 h", "Also wrongly accused: the machine db-01."} <= set(texts)


def test_every_text_in_a_drawing_stays_text():
    texts = dict.fromkeys(("name", "technique", "record"), MARKUP)
    steps = [step("09:00", MARKUP, MARKUP, notes=[MARKUP], trail=[0], **texts)]
    picture = Picture(
        steps=steps,
        hosts={f"another{MARKUP}": "wrong"},
        queries=[Query(why=MARKUP, sql=MARKUP)],
        words={"found": MARKUP},
    )
    drawn = fromstring(as_html(picture, "p"))
    assert "img" not in {each.tag for each in drawn.iter()}
    assert [each.text for each in drawn.iter("pre")] == [f"Event 1. {MARKUP}", MARKUP]


def test_a_triages_picture_has_the_true_alerts_and_the_wrongly_escalated():
    def change(report, key):
        report["escalate"][0]["event_id"] = 0
        false = next(each for each in key.alerts if not each.is_true)
        report["escalate"].append({"alert_id": false.alert_id, "event_id": 0})

    episode, last = ended("siem/triage@1", change)
    picture, parts = last.review.picture, last.score_breakdown
    (missed,), (wrong,) = with_outcome(picture, "missed"), with_outcome(picture, "wrong")
    assert len(with_outcome(picture, "found")) == parts["proven"] == parts["true_alerts"] - 1
    assert "It was escalated, but event 0 is no proof of it." in missed.notes
    row = episode.select(f"SELECT time, host FROM alerts WHERE event_id = {wrong.event_id}").rows
    assert row == [[wrong.time, wrong.host]]


def test_a_plans_picture_has_each_foothold_and_each_needless_action():
    def change(report, key):
        next(names for names in report.values() if names).pop()
        report["rebuild"].append("SPARE-1")

    _, last = ended("siem/contain@1", change)
    picture = last.review.picture
    assert len(picture.steps) == last.score_breakdown["footholds"]
    assert len(with_outcome(picture, "missed")) == last.score_breakdown["left"] == 1
    assert picture.hosts["spare-1"] == "wrong"
