"""The verbs as MCP tools on the server: through OpenEnv's client, over `/ws`, and on `/mcp`."""

import asyncio
import json

import httpx
import pytest
from everything import REGISTRY, each_environment
from openenv.core.mcp_client import MCPToolClient
from sockets import raw_session

from blueteam_env import make

ALL_VERBS = {name for environment in REGISTRY.variants() for name in environment.verbs}


def solution(task_id, seed):
    """The key's actions, as (tool, arguments)."""
    env = make(task_id)
    env.reset(seed=seed)
    return [(each.pop("action_type"), each) for each in map(dict, env.run.episode.solution())]


def request(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def tool_step(session, name, arguments):
    return session.send("step", {"type": "call_tool", "tool_name": name, "arguments": arguments})


@each_environment
def test_openenvs_client_lists_the_tools_and_solves_a_task(server, environment):
    task_id = f"{environment.name}/{environment.tasks[0].name}"

    async def play():
        async with MCPToolClient(base_url=server.url) as client:
            before = await client.list_tools()
            await client.reset(task_id=task_id, seed=3)
            after = await client.list_tools(use_cache=False)
            texts = [
                await client.call_tool(name, **fields) for name, fields in solution(task_id, 3)
            ]
            return before, after, texts, await client.state()

    before, after, texts, state = asyncio.run(play())
    assert {tool.name for tool in before} == ALL_VERBS
    assert {tool.name: list(tool.input_schema["properties"]) for tool in after} == {
        name: [each.name for each in verb.parameters] for name, verb in environment.verbs.items()
    }
    env = make(task_id)
    env.reset(seed=3)
    outputs = [env.step({"action_type": n, **f}).output for n, f in solution(task_id, 3)]
    assert [text[: len(output)] for text, output in zip(texts, outputs, strict=True)] == outputs
    assert state.step_count == len(outputs)


def test_listing_tools_is_free_and_needs_no_reset(server):
    with raw_session(server.ws_url) as session:
        tools = session.send("step", {"type": "list_tools"})["observation"]["tools"]
        session.reset(task_id="t1_login")
        session.send("step", {"type": "list_tools"})
        assert session.state()["step_count"] == 0
    grep = next(tool for tool in tools if tool["name"] == "grep")
    assert grep["input_schema"]["required"] == ["pattern", "path"]


@pytest.mark.parametrize("mode", ["shaped", "terminal"])
def test_rewards_ride_beside_the_results_and_sum_to_the_score(server, mode):
    with raw_session(server.ws_url) as session:
        session.reset(task_id="gateway/easy", seed=3, reward_mode=mode)
        replies = [tool_step(session, *call) for call in solution("gateway/easy", 3)]
    assert sum(reply["reward"] for reply in replies) == 1.0 and replies[-1]["done"]
    assert not any(word in repr(r["observation"]) for r in replies for word in ("reward", "score"))


def test_a_right_report_and_a_wrong_one_get_the_same_result(server):
    ((name, right),) = solution("host/t1_login", 3)
    results, scores = [], []
    with raw_session(server.ws_url) as session:
        for arguments in (right, {}):
            session.reset(task_id="t1_login", seed=3)
            call = request("tools/call", name=name, arguments=arguments)
            results.append(session.send("mcp", call)["result"])
            scores.append(session.state()["score"])
    assert results[0] == results[1] and scores == [1.0, 0.0]


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [("grader", {}, "use one of"), ("stat", {"path": 7}, "path"), ("stat", None, "path")],
)
def test_a_mistaken_call_costs_a_step(server, name, arguments, cause):
    with raw_session(server.ws_url) as session:
        session.reset(task_id="t1_login")
        result = tool_step(session, name, arguments)["observation"]["result"]
        assert result["isError"] and cause in result["content"][0]["text"]
        assert session.state()["step_count"] == 1


def test_a_call_out_of_turn_is_an_error_that_the_session_survives(server):
    with raw_session(server.ws_url) as session:
        assert "reset first" in tool_step(session, "stat", {"path": "/"})["message"]
        session.reset(task_id="t1_login")
        assert "must be an object" in tool_step(session, "stat", ["/"])["message"]
        assert tool_step(session, "submit_report", {})["done"]
        assert "is over" in tool_step(session, "submit_report", {})["message"]


def test_http_lists_the_tools_with_no_session_and_explains_a_call_without_one(server):
    with httpx.Client(base_url=server.url, trust_env=False) as http:
        tools = http.post("/mcp", json=request("tools/list")).json()["result"]["tools"]
        refusal = http.post("/mcp", json=request("tools/call", name="stat", arguments={})).json()
    assert {tool["name"] for tool in tools} == ALL_VERBS
    assert all(tool["description"] and tool["inputSchema"]["type"] == "object" for tool in tools)
    assert "reset first" in json.dumps(refusal["error"])
