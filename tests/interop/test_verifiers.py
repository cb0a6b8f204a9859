"""Our task set under `vf-eval`, from a virtual environment of its own."""

import json
import os
import subprocess

import pytest
from other_python import installed, ours
from same_episodes import HUNT, RELEASED, as_text, cut_short, evaluated, flawed_actions, streams
from scripted_model import fails, scripted_model

pytestmark = pytest.mark.slow


def tools():
    # With uv at hand, verifiers does not fetch an installer for it.
    return installed("verifiers-native", *ours(), then=["verifiers==0.4.0", "uv"])


@pytest.fixture(scope="module", autouse=True)
def stays_on_this_machine(tmp_path_factory):
    """No test plays unless the task set's defaults replace verifiers' hosted sandbox."""
    folder = tmp_path_factory.mktemp("dry")
    options = ["--dry-run", "--no-push", "--env.agent.max-turns", "2", "--output-dir", folder]
    subprocess.run([tools() / "vf-eval", "blueteam-verifiers", *options], check=True)
    (config,) = folder.glob("*/configs/resolved/eval.json")
    agent = json.loads(config.read_text())["env"]["agent"]
    assert (agent["runtime"]["type"], agent["harness"]["id"]) == ("subprocess", "null")


def played(folder, task_id, replies, *options):
    """The one trace, and what the model was asked."""
    taskset = {"tasks": task_id, "n": "1", "split": "test"}
    with scripted_model(*replies) as model:
        command = [
            *(tools() / "vf-eval", "blueteam-verifiers", "--model", "scripted", "--no-push"),
            *(part for name, value in taskset.items() for part in (f"--env.taskset.{name}", value)),
            *("--client.base-url", model.url, "--client.api-key-var", "API_KEY"),
            *("--no-rich", "--output-dir", folder, *options),
        ]
        path = {"PATH": f"{tools()}{os.pathsep}{os.environ['PATH']}"}
        subprocess.run(command, env=os.environ | path, cwd=folder, timeout=600)
    (traces,) = folder.glob("*/traces.jsonl")
    (trace,) = json.loads(traces.read_text())["traces"]
    return trace, model.requests


@pytest.mark.parametrize("task_id", [RELEASED, HUNT])
def test_the_reward_and_the_steps_are_those_of_blueteam_eval(task_id, tmp_path):
    replies = map(streams, ["Hmm.", *map(as_text, flawed_actions(task_id))])
    (trace, requests), record = played(tmp_path, task_id, replies), evaluated(task_id)
    assert trace["rewards"] == {"score": {"score": record.score, "weight": 1}}
    assert trace["metrics"] == {"steps": record.steps, "invalid_actions": 3, "submitted": 1}
    system, opening, *turns = requests[-1]["messages"]
    assert system == record.messages[0] and not requests[-1].get("tools")
    assert opening["content"].endswith(record.messages[1]["content"])
    # A turn adds its result and nothing more: the tools are described once.
    results = [each["content"] for each in record.messages if each["role"] == "tool"]
    assert [each["content"] for each in turns[3::2]] == results[: record.steps - 2]


def test_an_episode_that_is_cut_off_is_graded_as_when_the_steps_run_out(tmp_path):
    actions = flawed_actions(RELEASED)[2:]
    too_long = streams(json.dumps({"action_type": "submit_report"}), "length")
    replies = [too_long, *map(streams, map(as_text, actions))]
    trace, _ = played(tmp_path, RELEASED, replies, "--env.agent.max-turns", "2")
    assert trace["rewards"]["score"]["score"] == cut_short(RELEASED, [{}, actions[0]]) > 0
    assert trace["metrics"] == {"steps": 2, "invalid_actions": 1, "submitted": 0}


def test_an_endpoint_that_fails_gives_no_reward_rather_than_zero(tmp_path):
    trace, _ = played(tmp_path, RELEASED, [streams("Hmm."), fails(401)])
    assert (trace["ok"], trace["rewards"]) == (False, {})
