import json

import jsonschema
import pytest
import tiny_environment
from everything import FIRST_LEVELS, each_task
from servers import blueteam

from blueteam_env import make
from blueteam_env.envs.registry import Registry
from blueteam_env.envs.tools import tools
from blueteam_env.training import demonstration, environment_factory


@each_task
def test_a_demonstration_is_what_a_rollout_would_see_and_earns_its_score(task):
    row = json.loads(json.dumps(demonstration(task.id, 2)))
    _system, opening, *turns, last = row["messages"]
    schemas = {tool.name: tool.parameters for tool in tools(task.environment)}
    assert [tool["function"]["name"] for tool in row["tools"]] == sorted(schemas)
    rollout = environment_factory(task.id)[row["environment"]]()
    assert opening == {"role": "user", "content": rollout.reset(task.id, 2, "train")}
    for asked, answered in zip(turns[::2], turns[1::2], strict=True):
        name, arguments = asked["tool_calls"][0]["function"].values()
        jsonschema.validate(arguments, schemas[name])
        result = getattr(rollout, name)(**arguments)
        assert answered == {"role": "tool", "name": name, "content": result}
    assert name == "submit_report"
    assert last["role"] == "assistant" and "tool_calls" not in last
    assert rollout.get_reward() == row["score"]


@pytest.mark.parametrize("task_id", FIRST_LEVELS)
def test_on_a_level_every_call_follows_the_guides_reason(task_id):
    env = make(task_id)
    env.reset(seed=0)
    reasons = env.run.episode.reasons()
    said = [
        each["content"] for each in demonstration(task_id, 0)["messages"] if "tool_calls" in each
    ]
    assert reasons and said[: len(reasons)] == reasons
    assert all(said) and len(said) == len(env.run.episode.solution())


def test_an_environment_of_ones_own_is_demonstrated_too():
    registry = Registry()
    registry.add(tiny_environment.ENVIRONMENT)
    row = demonstration("doors/forced", 1, registry)
    forced = registry.find("doors/forced").scenario(("train", 1)).key
    report = row["messages"][-3]["tool_calls"][0]["function"]
    assert (report, row["score"]) == ({"name": "submit_report", "arguments": {"door": forced}}, 1)


def test_the_command_writes_train_episodes_with_the_tasks_in_turn(tmp_path):
    out = tmp_path / "new folder" / "demos.jsonl"
    tasks = "gateway/easy,t1_login"
    done = blueteam("dataset", "--tasks", tasks, "-n", 2, "--start", 7, "--out", out, "--json")
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert [(row["task"], row["seed"]) for row in rows] == [
        (task, seed) for seed in (7, 8) for task in ("gateway/easy", "host/t1_login")
    ]
    for row in rows:
        opening = make(row["task"]).reset(split="train", index=row["seed"]).output
        assert row["messages"][1]["content"].endswith(opening)
    summary = json.loads(done.stdout)["tasks"]["gateway/easy"]
    assert summary == {"n": 2, "left_out": 0, "mean": (rows[0]["score"] + rows[2]["score"]) / 2}


def test_a_file_is_replaced_only_by_force(tmp_path):
    out = tmp_path / "demos.jsonl"
    out.write_text("mine")
    command = ["dataset", "--tasks", "gateway/easy", "-n", 1, "--out", out]
    refused = blueteam(*command)
    assert (refused.returncode, out.read_text()) == (2, "mine")
    assert "--force" in refused.stderr
    assert blueteam(*command, "--force").returncode == 0
    assert json.loads(out.read_text())["seed"] == 0


@pytest.mark.parametrize(
    ("tasks", "out", "cause"),
    [
        ("gateway/eazy", "demos.jsonl", "did you mean gateway/easy"),
        ("gateway/easy", "own", "not a regular file"),
        ("gateway/easy,ours", "demos.jsonl", "gateway/ours is one fixed scenario"),
    ],
)
def test_bad_input_leaves_nothing_behind(tmp_path, tasks, out, cause):
    own = tmp_path / "own"
    task = Registry().find("gateway/easy")
    task.environment.save(task.scenario(), own, "ours", force=False)
    done = blueteam(
        "dataset", "--tasks", tasks, "--out", tmp_path / out, env={"BLUETEAM_SCENARIOS": str(own)}
    )
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [own])
    assert cause in done.stderr and "Traceback" not in done.stderr
