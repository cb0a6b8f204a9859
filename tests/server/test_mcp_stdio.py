"""`blueteam mcp`, through the official MCP client."""

import asyncio
import json
import os
import re
import subprocess
import sys

import pytest
from everything import each_environment
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from servers import blueteam

from blueteam_env import make


@pytest.fixture
def sit(tmp_path):
    """Run `talk(session)` against the command. Gives its result and the command's stderr."""

    def run(talk, *arguments):
        command = ["-m", "blueteam_env", "mcp", *map(str, arguments)]
        server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))

        async def connected(log):
            async with stdio_client(server, log) as streams, ClientSession(*streams) as session:
                await session.initialize()
                return await talk(session)

        with (tmp_path / "stderr").open("w") as log:
            result = asyncio.run(connected(log))
        return result, (tmp_path / "stderr").read_text()

    return run


def calls(*actions):
    async def talk(session):
        return [
            await session.call_tool(each.pop("action_type"), each) for each in map(dict, actions)
        ]

    return talk


def solved(task_id, seed):
    env = make(task_id)
    return env.reset(seed=seed), env.run.episode.solution()


BRIEF = {"action_type": "read_brief"}


@each_environment
def test_an_assistant_is_briefed_given_the_verbs_and_graded(sit, environment):
    task_id = f"{environment.name}/{environment.tasks[0].name}"
    first, solution = solved(task_id, 5)

    async def talk(session):
        tools = (await session.list_tools()).tools
        prompt = await session.get_prompt("investigate")
        return tools, prompt, await calls(BRIEF, *solution)(session)

    (tools, prompt, (brief, *results)), log = sit(talk, task_id, "--seed", 5)
    assert {tool.name: list(tool.inputSchema["properties"]) for tool in tools} == {
        "read_brief": [],
        **{name: [each.name for each in v.parameters] for name, v in environment.verbs.items()},
    }
    assert brief.content[0].text.endswith(f"{first.task_description}\n\n{first.output}")
    assert prompt.messages[0].content == brief.content[0]
    assert not any(result.isError for result in results)
    assert log == f"task={task_id} seed=5 steps={len(solution)} score=1.000\n"


def test_a_right_report_and_a_wrong_one_get_the_same_answer(sit):
    _, (right,) = solved("host/t1_login", 5)
    wrong = {"action_type": "submit_report", "report": {"compromised_user": "nobody"}}
    (on_right, right_log), (on_wrong, wrong_log) = (
        sit(calls(report, right), "t1_login", "--seed", 5) for report in (right, wrong)
    )
    assert on_right == on_wrong
    assert [result.isError for result in on_right] == [False, True]
    assert right_log.endswith("score=1.000\n") and wrong_log.endswith("score=0.000\n")


def test_mistakes_cost_steps_and_the_brief_does_not(sit):
    mistakes = [{"action_type": "list_dir", "path": 7}, {"action_type": "grader"}]
    (_, mistyped, unknown), _ = sit(calls(BRIEF, *mistakes), "t1_login", "--seed", 5)
    assert mistyped.isError and mistyped.content[0].text.endswith("[29 steps left]")
    assert unknown.isError and "use one of: list_dir" in unknown.content[0].text


def test_without_a_seed_each_sitting_is_new_and_its_seed_is_told_only_afterwards(sit):
    seeds = []
    for _ in range(2):
        results, log = sit(calls(BRIEF, {"action_type": "submit_report"}), "gateway/easy")
        seed = re.search(r"seed=(\d+)", log)[1]
        assert seed not in repr(results)
        assert results[0].content[0].text.endswith(solved("gateway/easy", int(seed))[0].output)
        seeds.append(int(seed))
    assert seeds[0] != seeds[1] and max(seeds) > 1 << 32


def test_an_assistant_that_leaves_is_graded_on_its_work_and_can_be_replayed(sit, tmp_path):
    out = tmp_path / "episodes.jsonl"
    _, (*rules, _submit) = solved("gateway/easy", 5)
    _, only_looked = sit(calls(BRIEF), "gateway/easy", "--out", out)
    sit(calls(*rules), "gateway/easy", "--seed", 5, "--out", out)
    record = json.loads(out.read_text())
    assert (only_looked, record["actions"], record["score"]) == ("", [*rules, None], 1.0)
    assert blueteam("replay", out).returncode == 0


def test_a_scenario_file_is_served_as_it_is(sit, tmp_path):
    blueteam("export", "t1_login", "--seed", 5, "--out", tmp_path / "own", "--name", "ours")
    _, log = sit(calls(*solved("t1_login", 5)[1]), "ours", "--scenarios", tmp_path / "own")
    assert log == "task=host/ours steps=1 score=1.000\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["t1_logon"], "did you mean host/t1_login"),
        (["t1_login", "--seed", -1], "seed"),
        (["t1_login", "--out", "."], "cannot write"),
    ],
)
def test_bad_input_stops_it_before_it_serves(arguments, cause):
    done = blueteam("mcp", *arguments, input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and "Traceback" not in done.stderr


def test_it_starts_without_importing_openenv():
    command = [sys.executable, "-X", "importtime", "-m", "blueteam_env", "mcp", "t1_login"]
    imports = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "mcp.server.stdio" in modules and "openenv" not in modules
