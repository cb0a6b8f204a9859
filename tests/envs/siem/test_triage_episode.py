"""A triage's episode, its files, and the ways in which it is played."""

import asyncio
import json
import re

import pytest
from commands import command
from hunts import query, submit, write_level, write_tables
from openenv.core.env_server.mcp_types import CallToolAction
from openenv.core.mcp_client import MCPToolClient
from servers import ROOT

from blueteam_env import make
from blueteam_env.client import SiemAction, SiemEnv
from blueteam_env.errors import InputError
from blueteam_env.scenarios.siem.triage.levels import Level
from blueteam_env.training import TextEnv, environment_factory, task_rows
from blueteam_env.world.setting import Setting

TASK = "siem/triage@1"
PAGE = (ROOT / "docs" / "triage.md").read_text("utf-8")
DOCUMENT = json.loads(re.search(r"```json\n(\{\n  \"environment.*?)```", PAGE, re.DOTALL)[1])
ROWS = {
    "sysmon_process": [{"event_id": each, "host": "WS-01"} for each in (1, 2)],
    "alerts": [
        {"event_id": 3, "host": "WS-01", "rule": "Discovery", "detail": "whoami\n9\tforged"},
        {"event_id": 4, "host": "WS-02", "rule": "Discovery", "detail": "x" * 300},
        {"event_id": 5, "host": "WS-03", "rule": "Archive"},
    ],
}


def escalate(*pairs):
    return submit({"escalate": [{"alert_id": a, "event_id": e} for a, e in pairs]})


def own(folder, rows=ROWS, **key):
    write_tables(folder / "case.sqlite", rows)
    content = DOCUMENT | {"answer_key": DOCUMENT["answer_key"] | key}
    (folder / "case.json").write_text(json.dumps(content))
    env = make("siem/case", scenarios=folder)
    return env, env.reset()


@pytest.fixture(scope="module")
def guide():
    env = make(TASK)
    env.reset(seed=0)
    return env.run.episode.solution()


def test_the_opening_lists_the_queue_one_alert_a_line_and_gives_it_as_data(tmp_path):
    env, first = own(tmp_path)
    assert re.findall(r"^(\d+)\t", first.output, re.MULTILINE) == ["3", "4", "5"]
    assert "x" * 120 + "…" in first.output
    assert [(each["alert_id"], each["host"]) for each in first.queue][:1] == [(3, "WS-01")]
    assert first.queue[1]["detail"] == "x" * 300
    assert env.step(query("SELECT 1")).queue == []
    assert env.reset(view="text").queue == []


def test_the_first_entry_counts_and_ids_outside_the_queue_are_ignored(tmp_path):
    env, _ = own(tmp_path)
    last = env.step(escalate((3, 2), (3, 99), (10**30, 1)))
    assert (last.score, last.output.count("not in the queue: 1")) == (1, 1)
    env.reset()
    assert env.step(escalate((3, 99), (3, 2))).score == 0


@pytest.mark.parametrize(
    "report", [{"escalate": [{"alert_id": 3}]}, {"escalate": [3]}, {"findings": []}]
)
def test_a_malformed_report_costs_a_step_and_the_triage_goes_on(tmp_path, report):
    env, _ = own(tmp_path)
    assert "alert_id, event_id" in env.step(submit(report)).action_error
    assert env.step(escalate((3, 1))).score == 1


def test_the_review_gives_the_grounds_of_each_mistake():
    env = make(TASK)
    env.reset(seed=0)
    alerts = env.run.episode.scenario.key.alerts
    unproven, *left_out = (each for each in alerts if each.is_true)
    false = next(each for each in alerts if not each.is_true)
    review = env.step(escalate((unproven.alert_id, 1), (false.alert_id, 1))).review
    assert review.missed[0].startswith(
        f"Alert {unproven.alert_id} is true, but event 1 is no proof"
    )
    assert review.missed[0].endswith(f"Event {unproven.proofs[0]} proves it.")
    assert ["not escalated" in each for each in review.missed[1:]] == [True] * len(left_out)
    assert [each.splitlines()[-1].strip() for each in review.wrongly_accused] == [false.grounds[-1]]


def test_an_exported_triage_plays_as_the_generated_one(tmp_path, guide):
    command("export", TASK, "--seed", 0, "--out", tmp_path)
    generated, loaded = make(TASK), make("siem/triage_1_0", scenarios=tmp_path)
    firsts = generated.reset(seed=0), loaded.reset()
    assert len({(each.output, each.task_description, str(each.queue)) for each in firsts}) == 1
    assert [loaded.step(each) for each in guide][-1].score == 1
    saved = json.loads((tmp_path / "triage_1_0.json").read_text())
    assert saved["answer_key"]["report"] == guide[-1]["report"]


@pytest.mark.parametrize(
    ("alerts", "cause"),
    [
        ([{"alert_id": 9, "proofs": [1]}], "alert 9 is not in the table alerts"),
        ([{"alert_id": 3, "proofs": [1]}, {"alert_id": 3}], "alert 3 is in the key twice"),
        ([{"alert_id": 3, "proofs": [77]}], "the proof 77 is in no table"),
        ([{"alert_id": 3}], "needs an alert with proofs"),
        ([{"alert_id": each, "proofs": [1]} for each in (3, 4, 5)], "and one without"),
        ([{"alert_id": 3, "proof": [1]}], "proof"),
    ],
)
def test_a_key_that_cannot_be_graded_is_refused(tmp_path, alerts, cause):
    with pytest.raises(InputError, match=cause):
        own(tmp_path, alerts=alerts)


def test_a_queue_too_long_for_the_opening_is_refused(tmp_path):
    with pytest.raises(InputError, match="over 40 alerts"):
        own(tmp_path, ROWS | {"alerts": [{"event_id": each} for each in range(3, 44)]})


@pytest.mark.slow
def test_a_row_of_ones_own_sets_the_queue(tmp_path):
    folder = write_level(tmp_path, tier="triage@1", level={"alerts": 6, "max_steps": 30})
    first = make("siem/mine", scenarios=folder).reset(seed=0)
    assert (len(first.queue), first.steps_remaining) == (6, 30)


def test_the_page_lists_the_tasks_own_attributes():
    own_ones = Level.model_fields.keys() - Setting.model_fields.keys()
    assert [each for each in own_ones if f"| `{each}` |" not in PAGE] == []


def test_the_typed_client_plays_it(server, guide):
    with SiemEnv(server.url) as env:
        assert len(env.reset(TASK, seed=0).observation.queue) == 8
        assert [env.step(SiemAction(**each)) for each in guide][-1].reward == 1


@pytest.mark.slow
def test_mcp_offers_its_own_report(server, guide):
    async def play():
        async with MCPToolClient(base_url=server.url) as client:
            await client.reset(task_id=TASK, seed=0)
            tools = await client.list_tools(use_cache=False)
            arguments = {"report": guide[-1]["report"]}
            last = await client.step(CallToolAction(tool_name="submit_report", arguments=arguments))
            return json.dumps(tools[-1].input_schema), last.reward

    schema, reward = asyncio.run(play())
    assert ("escalate" in schema, "findings" in schema, reward) == (True, False, 1)


def test_a_text_policy_plays_it(guide):
    env = TextEnv(TASK)
    env.reset(seed=0)
    assert [env.step(json.dumps(each)) for each in guide][-1][1:3] == (1, True)


@pytest.mark.slow
@pytest.mark.parametrize("is_served", [False, True])
def test_the_trainers_tools_play_it(server, guide, is_served):
    (row,) = task_rows(TASK, 1)
    env = environment_factory(TASK, url=server.url if is_served else None)[row["environment"]]()
    env.reset(**row)
    for action in map(dict, guide):
        getattr(env, action.pop("action_type"))(**action)
    assert (row["environment"], env.get_reward()) == ("siem/triage", 1)
