"""siem/detect, played as an agent plays it."""

import asyncio
import json
import re
import shutil
from dataclasses import replace
from functools import cache

import apsw
import pytest
import yaml
from servers import ROOT, blueteam

from blueteam_env import make
from blueteam_env.client import SiemAction, SiemEnv
from blueteam_env.envs.models import ResetOptions
from blueteam_env.envs.registry import Registry
from blueteam_env.envs.run import Run
from blueteam_env.envs.siem.models import DetectReport
from blueteam_env.errors import InputError
from blueteam_env.graders import siem
from blueteam_env.graders.siem_detect import Answers, Instance, grade
from blueteam_env.scenarios.siem.detect.levels import Level
from blueteam_env.training import TextEnv, environment_factory, task_rows

TASK = "siem/detect@1"
PAGE = (ROOT / "docs" / "detect.md").read_text("utf-8")


@cache
def scenario():
    return Registry().find(TASK).scenario(("train", 0))


def right_rule():
    return scenario().key.answers.rule


def submit(rule):
    return {"action_type": "submit_report", "report": {"rule": rule}}


def without_exclusions():
    return right_rule().replace(" and not 1 of approved_*", "")


@pytest.fixture
def env():
    made = make(TASK)
    made.reset(seed=0)
    return made


@pytest.mark.parametrize(
    ("matched", "score"),
    [
        ([], 0),
        ([1, 3], 1),
        ([1, 2], 2 / 3),  # one instance, twice
        ([1, 3, 4, 5, 6], 4 / 5),  # one honest action, three times
        ([1, 4, 7], 2 / 5),
    ],
)
def test_the_score_counts_actions_and_not_events(matched, score):
    key = Answers(
        rule="",
        instances=[Instance(event_ids=[1, 2]), Instance(event_ids=[3])],
        actions=siem.pack(siem.numbers([0, 1, 0, 0, 1, 2, 0])),
    )
    assert grade("a rule", matched, key).score == pytest.approx(score)


def test_a_rule_that_does_not_compile_costs_a_step_and_the_episode_goes_on(env):
    seen = env.step(submit("title: half a rule"))
    assert (seen.done, seen.steps_remaining) == (False, 15)
    assert "log source" in seen.action_error
    assert env.step(submit(right_rule())).score == 1


def test_a_tested_rule_earns_nothing_unless_it_is_submitted(env):
    seen = env.step({"action_type": "test_rule", "rule": right_rule()})
    assert int(re.search(r"event (\d+),", scenario().note)[1]) in [row[0] for row in seen.rows]
    assert (seen.reward, env.truncate().score) == (0, 0)


def test_the_review_names_the_ticket_behind_false_alarms(env):
    seen = env.step(submit(without_exclusions()))
    false_alarms = seen.score_breakdown["false_alarms"]
    assert seen.score == pytest.approx(40 / (40 + false_alarms))
    (line,) = seen.review.wrongly_accused
    ticket = re.search(r"approved_(\d+)", right_rule())[1]
    assert line.startswith(f"False alarms where TKT-{ticket} approves it: {false_alarms}.")


def test_the_review_shows_missed_instances_and_a_right_rule(env):
    *instances, last = env.step({"action_type": "submit_report"}).review.missed
    assert len(instances) == 20 and all("time: 20" in each for each in instances)
    assert last.endswith(right_rule())


def test_a_rule_that_fails_only_on_the_hidden_day_matches_nothing(tmp_path):
    hidden = shutil.copy(scenario().key.present(), tmp_path / "spoilt")
    apsw.Connection(str(hidden)).execute("UPDATE sysmon_process SET Image = hex(zeroblob(9000))")
    spoilt = replace(scenario(), key=replace(scenario().key, hidden=hidden))
    env = Run(Registry().find(TASK), spoilt, ResetOptions(seed=0))
    detection = {"s": {"Image|contains": "\\"}, "condition": "s"}
    rule = {"title": "t", "logsource": {"category": "process_creation"}, "detection": detection}
    seen = env.step(submit(yaml.safe_dump(rule)))
    assert (seen.score, seen.action_error) == (0, None)
    assert seen.review.missed[0].startswith("The rule failed on the hidden day")


def test_exported_files_play_alike_and_the_visible_one_has_nothing_of_the_hidden_day(tmp_path):
    Registry().find(TASK).environment.save(scenario(), tmp_path, "mine", force=False)
    visible, hidden = (apsw.Connection(str(tmp_path / f"mine.{e}")) for e in ("sqlite", "hidden"))
    dawn = re.search(r"hidden day runs from (.{16})", scenario().case.about)[1]
    last = visible.execute("SELECT max(time), max(event_id) FROM events").get
    first = hidden.execute("SELECT min(time), min(event_id) FROM events").get
    assert last[0] < dawn < first[0] and last[1] + 1 == first[1]
    plays = []
    for env, options in ((make(TASK), {"seed": 0}), (make("siem/mine", scenarios=tmp_path), {})):
        opening = env.reset(**options)
        seen = env.step(submit(without_exclusions()))
        plays.append((opening.output, opening.steps_remaining, seen.score_breakdown))
    assert plays[0] == plays[1]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda file, _: file.with_suffix(".hidden").unlink(), "needs its hidden day"),
        (lambda file, _: file.with_suffix(".hidden").write_text("x" * 999), "cannot be read"),
        (lambda _, document: document.pop("note"), "note"),
        (lambda _, document: document["answer_key"].update(instances=[]), "instances"),
        (lambda _, document: document["answer_key"].update(actions="x"), "leave it out"),
        (
            lambda _, document: document["answer_key"].update(instances=[{"event_ids": [1]}]),
            "event 1, which is not hidden",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, spoil, words):
    Registry().find(TASK).environment.save(scenario(), tmp_path, "mine", force=False)
    file = tmp_path / "mine.json"
    document = json.loads(file.read_text())
    spoil(file, document)
    file.write_text(json.dumps(document))
    with pytest.raises(InputError, match=words):
        make("siem/mine", scenarios=tmp_path)


def test_the_manual_lists_every_attribute_and_its_rule_compiles(env):
    assert [name for name in Level.model_fields if f"`{name}`" not in PAGE] == []
    for rule in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL):
        assert env.step({"action_type": "test_rule", "rule": rule}).action_error is None


def test_an_empty_typed_report_is_no_report_and_not_a_hunts(env):
    seen = env.step(SiemAction(action_type="submit_report", report={}))
    assert (seen.done, seen.action_error) == (True, None)


def test_trainers_play_it():
    text = TextEnv(TASK)
    assert "test_rule" in text.reset(seed=0)[0]
    assert text.step(f"Here it is. {json.dumps(submit(right_rule()))}")[1:3] == (1, True)
    (row,) = task_rows([TASK], n=1)
    tools = environment_factory([TASK])["siem/detect"]()
    tools.reset(**row)
    assert "the rule matches" in tools.test_rule(rule=right_rule())
    tools.submit_report(report={"rule": right_rule()})
    assert tools.get_reward() == 1


@pytest.mark.slow
def test_a_server_plays_it_by_shell_client_and_mcp(server, tmp_path):
    from openenv.core.env_server.mcp_types import CallToolAction
    from openenv.core.mcp_client import MCPToolClient

    options = {"env": {"BLUETEAM_CACHE_DIR": str(tmp_path)}}
    start = blueteam("play", "start", TASK, "--url", server.url, "--session", "s", **options)
    assert scenario().note in start.stdout
    step = blueteam("play", "step", json.dumps(submit(right_rule())), "--session", "s", **options)
    assert step.stdout.endswith("score=1.000\n")

    async def play():
        async with SiemEnv(base_url=server.url) as client:
            await client.reset(task_id=TASK, seed=0)
            tried = await client.step(SiemAction(action_type="test_rule", rule=right_rule()))
            report = DetectReport(rule=right_rule())
            last = await client.step(SiemAction(action_type="submit_report", report=report))
            assert tried.observation.rows and last.observation.score == 1
        async with MCPToolClient(base_url=server.url) as client:
            await client.reset(task_id=TASK, seed=0)
            assert "the rule matches" in await client.call_tool("test_rule", rule=right_rule())
            report = {"report": {"rule": right_rule()}}
            last = await client.step(CallToolAction(tool_name="submit_report", arguments=report))
            assert (last.done, last.reward) == (True, 1)

    asyncio.run(play())
