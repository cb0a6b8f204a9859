"""Other people's clients, each from a virtual environment of its own, against our server."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import pytest
from everything import REGISTRY
from other_python import installed
from same_episodes import streams
from scripted_model import scripted_model

from blueteam_env import make

pytestmark = pytest.mark.slow


def episodes():
    """For each environment and reward mode: the key's actions, after a mistake. And one failure."""
    for environment in REGISTRY.environments():
        task_id = f"{environment.name}/{environment.tasks[0].name}"
        env = make(task_id)
        env.reset(seed=3)
        actions = [{"action_type": "guess"}, *env.run.episode.solution()]
        for mode in ("shaped", "terminal"):
            reset = {"task_id": task_id, "seed": 3, "view": "text", "reward_mode": mode}
            yield {"reset": reset, "actions": actions}
    yield {"reset": reset, "actions": [{"action_type": "submit_report"}]}


def in_process(episode):
    env = make()
    env.reset(**episode["reset"])
    rewards = [env.step(action).reward for action in episode["actions"]]
    return {"rewards": rewards, "done": True, "score": env.state.score, "steps": len(rewards)}


def test_an_openenv_core_client_gets_every_reward(server):
    python = installed("openenv-core", "openenv-core==0.3.0") / "python"
    command = [python, Path(__file__).with_name("openenv_core_player.py"), server.url]
    played = list(episodes())
    outcomes = json.loads(subprocess.check_output(command, input=json.dumps(played), text=True))
    assert outcomes == [in_process(episode) for episode in played]
    assert [round(sum(each["rewards"]), 1) for each in outcomes] == [1] * (len(played) - 1) + [0]


def as_tool_call(action):
    """The form that verifiers shows a model, once it has found the MCP tools."""
    arguments = dict(action)
    return {"type": "call_tool", "tool_name": arguments.pop("action_type"), "arguments": arguments}


def test_verifiers_gets_the_score_as_the_return(server, tmp_path):
    # With uv at hand, verifiers does not fetch an installer for it.
    tools = installed("verifiers", "verifiers[openenv]==0.4.0", "uv")
    played = list(episodes())
    forms = itertools.cycle([as_tool_call, as_tool_call, dict])  # plain actions work too
    replies = [
        streams(json.dumps(form(action)))
        for episode, form in zip(played, forms, strict=False)
        for action in episode["actions"]
    ]
    with scripted_model(*replies) as model:
        # By default it would rent a hosted sandbox, ask a hosted model and upload the run.
        config = {
            "env": {
                "taskset": {
                    "id": "openenv",
                    "base_url": server.url,
                    "resets": [each["reset"] for each in played],
                },
                "player": {"harness": {"id": "null"}, "runtime": {"type": "subprocess"}},
            },
            "model": "scripted",
            "client": {"type": "eval", "base_url": model.url, "api_key_var": "API_KEY"},
            "push": False,
            "rich": None,
            "max_concurrent": 1,
            "output_dir": str(tmp_path),
        }
        (tmp_path / "eval.json").write_text(json.dumps(config))
        path = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
        command = [tools / "vf-eval", "@", tmp_path / "eval.json"]
        subprocess.run(command, env=os.environ | path, cwd=tmp_path, check=True, timeout=600)

    (traces,) = tmp_path.glob("*/traces.jsonl")
    runs = [json.loads(line)["traces"][0] for line in traces.read_text().splitlines()]
    returns = [run["rewards"]["openenv_reward"]["score"] for run in runs]
    assert returns == pytest.approx([in_process(each)["score"] for each in played])
    assert "submit_report" in json.dumps(model.requests[0]["messages"])
