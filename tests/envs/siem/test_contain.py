"""siem/contain as an agent meets it, and as files."""

import json
import re
from pathlib import Path

import pytest

from blueteam_env import make
from blueteam_env.baselines.agent import play
from blueteam_env.baselines.siem import contain
from blueteam_env.envs.env import Env
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError

TASK = "siem/contain@1"


def started(**options):
    env = make(TASK)
    return env, env.reset(seed=0, **options)


def submit(env, **report):
    return env.step({"action_type": "submit_report", "report": report})


def right(env):
    return env.run.episode.solution()[-1]["report"]


def rows(env, sql):
    return env.step({"action_type": "query", "sql": sql}).rows


def test_the_openings_costs_follow_the_briefs_rule():
    env, first = started()
    assert "2 for a workstation, 5 where assets.role is dc, files," in first.task_description
    rebuild = rows(
        env,
        "SELECT host, CASE WHEN role = 'workstation' THEN 2 "
        "WHEN role IN ('dc', 'files', 'sql', 'db', 'web') THEN 5 ELSE 3 END FROM assets",
    )
    reset = rows(
        env,
        "SELECT account, CASE department WHEN 'Service' THEN 4 WHEN 'Supplier' THEN 2 ELSE 1 END "
        "FROM staff UNION SELECT admin_account, 2 FROM staff WHERE admin_account IS NOT NULL",
    )
    assert first.costs == {"rebuild": dict(rebuild), "reset": dict(reset)}
    assert env.step({"action_type": "query", "sql": "SELECT 1"}).costs == {}
    assert started(view="text")[1].costs == {}


def test_the_opening_says_what_removes_the_leads_foothold():
    env, first = started()
    verb, name = re.search(r"the plan must (\w+) (\S+)\.$", first.output, re.M).groups()
    assert name in right(env)[verb]
    assert name in first.output.splitlines()[-1]
    last = submit(env, **{verb: [name]})
    assert (last.score, last.score_breakdown["cut"]) == (0, 0)


def test_another_tasks_report_is_a_mistake_that_names_the_fields():
    env, _ = started()
    observation = submit(env, hosts=["WS-1"])
    assert not observation.done
    assert "rebuild, reset, revoke" in observation.action_error


def test_the_review_gives_the_trail_to_what_is_left_and_the_price_of_what_was_needless():
    env, first = started()
    key, plan = env.run.episode.scenario.key, right(env)
    missed = key.footholds[-1]
    report = {
        verb: [each for each in names if each not in getattr(missed.remedies, verb)]
        for verb, names in plan.items()
    }
    spare = next(h for h, c in first.costs["rebuild"].items() if c == 5 and h not in key.held_hosts)
    report["rebuild"].append(spare)
    report["revoke"] += [key.twins[0], 10**9]
    review = submit(env, **report).review
    (trail,) = review.missed
    assert trail.startswith(missed.name)
    assert trail.endswith(key.trail[missed.hop].sql)
    server, twin, unknown = review.wrongly_accused
    assert server == f"It cost 5 to rebuild {spare.lower()}. The intruder ran nothing there."
    assert f"Event {key.twins[0]} is honest" in twin
    assert unknown.endswith("There is no event 1000000000.")


def test_a_review_of_a_wild_plan_stays_short():
    env, _ = started()
    review = submit(env, rebuild=[f"x{each}" for each in range(500)]).review
    assert review.wrongly_accused[25:] == ["475 more needless actions cost 950."]


@pytest.mark.parametrize(
    "agent", [contain.analyst, *contain.BLIND.values(), *contain.SHORTCUTS.values()]
)
def test_a_scripted_agent_makes_no_mistake_and_removes_the_leads_foothold(agent):
    env, first = started()
    observations = [each for _, each in play(agent, env, first)]
    assert [each.action_error for each in observations if each.action_error] == []
    breakdown = observations[-1].score_breakdown
    assert breakdown["left"] < breakdown["footholds"]


@pytest.fixture
def exported(tmp_path):
    task = Registry().find(TASK)
    task.environment.save(task.scenario(("train", 0)), tmp_path, "drill", force=False)
    return tmp_path / "drill.json"


def reopened(path):
    env = Env(registry=Registry(path.parent))
    return env, env.reset("siem/drill")


def test_an_exported_scenario_plays_as_the_generated_one(exported):
    (original, before), (copy, after) = started(), reopened(exported)
    assert (after.output, after.costs) == (before.output, before.costs)
    assert after.task_description == before.task_description
    assert copy.run.episode.solution() == original.run.episode.solution()
    assert submit(copy, **json.loads(exported.read_text())["answer_key"]["report"]).score == 1


def test_the_manuals_scenario_file_can_be_played(exported):
    manual = (Path(__file__).parents[3] / "docs" / "contain.md").read_text()
    exported.write_text(re.findall(r"```json\n(.*?)```", manual, re.S)[-1])
    env, _ = reopened(exported)
    assert submit(env, rebuild=["WS-0042"], reset=["ana"]).score == 0.25


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda key: key.update(footholds=[]), "besides the one that the lead names"),
        (lambda key: key["footholds"][1].update(remedies={}), "needs remedies"),
        (lambda key: key["footholds"].append(key["footholds"][1]), "remedy of two footholds"),
        (lambda key: key["footholds"][1].update(hop=99), "no earlier query"),
        (lambda key: key["trail"][0].update(after=0), "no earlier query"),
        (lambda key: key.update(actions="AAAA"), "not as export wrote it"),
        (lambda key: key.update(clearances="eJwDAAAAAAE="), "not as export wrote it"),
        (lambda key: key.update(steps=[]), "steps"),
    ],
)
def test_a_key_that_cannot_be_graded_is_refused(exported, spoil, complaint):
    document = json.loads(exported.read_text())
    spoil(document["answer_key"])
    exported.write_text(json.dumps(document))
    with pytest.raises(InputError, match=complaint):
        Registry(exported.parent).check_files()


def test_a_level_of_ones_own_is_checked_and_played(tmp_path):
    path, head = tmp_path / "drill.json", {"environment": "siem", "tier": TASK.partition("/")[2]}
    path.write_text(json.dumps(head | {"level": {"hops": 0}}))
    with pytest.raises(InputError, match="hops"):
        Registry(tmp_path)
    path.write_text(json.dumps(head | {"level": {"spares": 1, "max_steps": 40, "events": 2000}}))
    env, first = reopened(path)
    assert first.steps_remaining == 40
    assert submit(env, **right(env)).score == 1
