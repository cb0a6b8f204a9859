"""A level is part of a task's id, so everything takes it; and nothing plays one unasked."""

import asyncio
import json
import os
import subprocess
import sys

import httpx
import pytest
from commands import command
from hunts import query, submit, write_hunt, write_level
from openenv.core.env_server.mcp_types import CallToolAction
from openenv.core.mcp_client import MCPToolClient
from scripted_model import calls, scripted_model
from servers import ROOT, hosted

from blueteam_env import make
from blueteam_env.client import SiemAction, SiemEnv
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError, ProtocolError
from blueteam_env.evaluation.venue import Venue
from blueteam_env.training import Curriculum, environment_factory, task_rows

RELEASED = [
    *(f"packet/{each}" for each in ("easy", "medium", "hard", "expert")),
    *(f"host/{each}" for each in ("t1_login", "t2_modified", "t3_timeline", "expert")),
    *(f"gateway/{each}" for each in ("easy", "medium", "hard", "expert")),
    "incident/breach",
]
VERBS = ["query", "describe", "submit_report"]
SIEM = ["siem/hunt", "siem/triage", "siem/contain", "siem/detect"]


def levels(*numbers):
    return [f"siem/hunt@{each}" for each in numbers]


def right_report(task_id, scenarios=None):
    env = make(task_id, scenarios=scenarios)
    env.reset(seed=0)
    return env.run.episode.solution()[-1]["report"]


def evaluated(*arguments):
    tasks = json.loads(command("eval", *arguments, "--json"))["tasks"]
    return {task_id: each["mean"] for task_id, each in tasks.items()}


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("siem/hunt", [5]),
        ("hunt", [5]),
        ("hunt@10", [10]),
        ("siem/hunt@3..5", [3, 4, 5]),
        ("hunt@9..@10", [9, 10]),
        ("siem/hunt@[12]", [1, 2]),
        ("siem/h*", range(1, 11)),
    ],
)
def test_levels_are_asked_for_by_id_range_or_glob(name, found):
    assert [each.id for each in Registry().select([name])] == levels(*found)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("siem/hunt@11", "its levels are @1 to @10"),
        ("siem/hunt@0..2", "its levels are @1 to @10"),
        ("siem/hunt@3..1", "no task matches"),
        ("siem/hnut", "did you mean siem/hunt"),
        ("host/expert@1", "did you mean host/expert"),
    ],
)
def test_a_level_that_does_not_exist_is_explained(name, advice):
    with pytest.raises(ProtocolError, match=advice):
        Registry().select([name])


@pytest.mark.parametrize("name", ["siem", "siem/*"])
def test_siem_means_every_level_of_its_tasks(name):
    expected = [f"{task}@{level}" for task in SIEM for level in range(1, 11)]
    assert Registry().expand([name]) == expected


def test_a_task_with_levels_is_listed_once(server):
    rows = json.loads(command("tasks", "--json"))
    ladders = ["packet/enterprise", "host/enterprise", "gateway/enterprise", *SIEM]
    assert [row["task_id"] for row in rows if row["levels"] is None] == RELEASED
    assert [row["task_id"] for row in rows if row["levels"] == [1, 10]] == ladders
    assert rows[-1]["version"] == Registry().find(SIEM[-1]).task.version
    assert httpx.get(f"{server.url}/tasks", trust_env=False).json() == rows


def test_an_omitted_list_means_the_released_tasks(server, tmp_path):
    assert [each.id for each in Registry().tasks()] == RELEASED
    assert Venue(Registry()).task_ids() == Venue(Registry(), server.url).task_ids() == RELEASED
    assert [row["task"] for row in task_rows(n=1)] == RELEASED
    assert list(environment_factory()) == ["packet", "host", "gateway", "incident"]
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        (name,) = client.get("/list_environments").json()
        rows = client.post(f"/{name}/task_range", json={"split": "test", "stop": 26}).json()
    assert [row["task_id"] for row in rows["tasks"]] == RELEASED * 2


def test_the_typed_client_plays_a_level(server):
    with SiemEnv(server.url) as env:
        first = env.reset("hunt@1", seed=0).observation
        seen = env.step(SiemAction(**query("SELECT count(*) AS n FROM alerts"))).observation
        last = env.step(SiemAction(**submit(right_report("siem/hunt@1"))))
    assert first.task_id == "siem/hunt@1"
    assert (seen.columns, seen.rows) == (["n"], [[first.tables["alerts"]]])
    assert (last.done, last.reward) == (True, 1)


def test_mcp_offers_a_levels_own_verbs(server):
    async def play():
        async with MCPToolClient(base_url=server.url) as client:
            await client.reset(task_id="siem/hunt@2", seed=0)
            names = [tool.name for tool in await client.list_tools(use_cache=False)]
            arguments = {"report": right_report("siem/hunt@2")}
            last = await client.step(CallToolAction(tool_name="submit_report", arguments=arguments))
            return names, last.reward

    assert asyncio.run(play()) == (VERBS, 1)


def test_eval_compare_and_replay_keep_levels_apart(server, tmp_path):
    options = ("--tasks", "siem/hunt@1..2", "--url", server.url, "--out")
    for agent, mean in (("submit_at_once", 0), ("guide", 1)):
        found = evaluated("--agent", agent, *options, tmp_path / agent)
        assert found == dict.fromkeys(levels(1, 2), mean)
    compared = command("compare", tmp_path / "submit_at_once", tmp_path / "guide")
    assert [each in compared for each in levels(1, 2)] == [True, True]
    assert "2 of 2 episodes reproduced" in command("replay", tmp_path / "guide")


@pytest.mark.slow
def test_inference_gives_a_model_the_levels_tools(server):
    with scripted_model(calls("submit_report", report=right_report("siem/hunt@1"))) as model:
        variables = os.environ | model.variables(ENV_URL=server.url, TASKS="hunt@1")
        printed = subprocess.check_output(
            [sys.executable, "inference.py"], cwd=ROOT, env=variables, text=True
        )
    assert "[START] task=siem/hunt@1 env=siem" in printed
    assert "[END] success=true steps=1 score=1.000" in printed
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == VERBS


@pytest.mark.parametrize("is_served", [False, True])
def test_all_levels_share_one_trainer_factory(server, is_served):
    factories = environment_factory("siem/hunt@1..2,host", url=server.url if is_served else None)
    assert list(factories) == ["siem/hunt", "host"]
    rows = task_rows("siem/hunt@1..2", n=1)
    assert [row["task"] for row in rows] == levels(1, 2)
    for row in rows:
        rollout = factories[row["environment"]]()
        rollout.reset(**row)
        assert rollout.query(sql="SELECT 6 * 7 AS n").startswith("n\n42\n")
        rollout.submit_report(report=right_report(row["task"]))
        assert rollout.get_reward() == 1


def test_a_curriculum_climbs_the_levels_in_order():
    curriculum, reached = Curriculum("siem/hunt@*", window=1, review=0), []
    for seed in range(11):
        reached.append(task := curriculum.sample(seed)["task"])
        curriculum.record(task, 1)
    assert reached == levels(*range(1, 11), 10)


def test_a_levels_demonstrations_are_the_guides_with_its_reasons(tmp_path):
    command("dataset", "--tasks", "siem/hunt@1", "-n", 1, "--out", tmp_path / "demos.jsonl")
    row = json.loads((tmp_path / "demos.jsonl").read_text())
    *queries, report = (each for each in row["messages"] if each.get("tool_calls"))
    assert (row["environment"], row["task"], row["score"]) == ("siem/hunt", "siem/hunt@1", 1)
    assert {bool(each["content"]) for each in queries} == {True}
    assert report["tool_calls"][0]["function"]["name"] == "submit_report"


@pytest.mark.parametrize("name", ["hunt", "hunt@2"])
def test_a_users_file_hides_a_level_of_its_name_with_a_warning(tmp_path, caplog, name):
    registry = Registry(write_hunt(tmp_path, name))
    assert registry.find(f"siem/{name}").is_own
    assert not registry.find("siem/hunt@1").is_own
    assert [f"hides the built-in task siem/{name}" in each for each in caplog.messages] == [True]


def test_a_bare_name_still_means_the_users_file_of_a_released_environment(tmp_path):
    command("export", "gateway/easy", "--name", "hunt", "--out", tmp_path)
    assert Registry(tmp_path).find("hunt").id == "gateway/hunt"


def test_a_row_of_ones_own_is_a_task_like_any_other(tmp_path):
    write_level(tmp_path, tier="hunt@1", level={"max_steps": 40, "machines": 13, "twins": None})
    registry = Registry(tmp_path)
    built_in = registry.find("siem/hunt@1").task.attributes
    assert registry.find("mine").task.attributes == {**built_in, "max_steps": 40, "machines": 13}
    assert task_rows("siem/mine", 1, scenarios=tmp_path)[0]["environment"] == "siem/hunt"
    with hosted(registry) as url, SiemEnv(url) as env:
        first = env.reset("mine", seed=0).observation
        assert (first.steps_remaining, first.tables["assets"]) == (40, 13)
        assert env.step(submit(right_report("siem/mine", tmp_path))).reward == 1
    command("export", "siem/mine", "--seed", 0, "--scenarios", tmp_path, "--out", tmp_path / "out")
    assert make("siem/mine_0", scenarios=tmp_path / "out").reset().steps_remaining == 40


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"level": {"machine": 20}}, "machine: Extra .* the attributes are lead, "),
        ({"level": {"stealth": 2}}, "stealth: Input should be less than or equal to 1"),
        ({"level": 3}, "level must be an object"),
        ({"level": {}, "tier": "hunt@11"}, "tier must be one of hunt@1, "),
        ({"level": {}, "max_steps": 9}, "not 'max_steps'"),
    ],
)
def test_a_bad_row_is_named_with_its_fault(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"mine\.json: .*{cause}"):
        Registry(write_level(tmp_path, **content))
