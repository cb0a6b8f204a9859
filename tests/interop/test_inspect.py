"""`inspect eval`, from a virtual environment of its own, with a scripted model on loopback."""

import json
import os
import subprocess

import pytest
from other_python import installed, ours
from same_episodes import HUNT, RELEASED, as_call, cut_short, evaluated, flawed_actions
from scripted_model import Answer, calls, message, says, scripted_model, tool_call
from servers import blueteam

from blueteam_env.training import TextEnv

pytestmark = pytest.mark.slow


def whole(answer, finish_reason="stop"):
    """An answer with the fields that inspect_ai insists on."""
    (choice,) = answer.body["choices"]
    header = {"id": "1", "object": "chat.completion", "created": 0, "model": "scripted"}
    usage = answer.body["usage"] | {"total_tokens": 107}
    return Answer(header | {"usage": usage, "choices": [choice | {"finish_reason": finish_reason}]})


def inspect_eval(folder, replies, *options):
    """The finished command, its log if it wrote one, and what the model was asked."""
    command = [installed("inspect", *ours("inspect")) / "inspect", "eval", "blueteam_env/blueteam"]
    logging = ["--log-dir", folder / "logs", "--log-format", "json", "--display", "plain"]
    with scripted_model(*replies) as model:
        done = subprocess.run(
            [*command, "--model", "openai-api/local/scripted", *logging, *map(str, options)],
            env=os.environ | {"LOCAL_BASE_URL": model.url, "LOCAL_API_KEY": "none"},
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=280,
        )
    logs = [json.loads(path.read_text()) for path in folder.glob("logs/*_blueteam_*.json")]
    return done, logs[0] if logs else None, model.requests


def outcome(folder, task_id, replies, *options):
    done, log, requests = inspect_eval(folder, replies, f"-Ttasks={task_id}", "-Tn=1", *options)
    assert log and log["status"] == "success", done.stdout + done.stderr
    (sample,) = log["samples"]
    return sample["scores"]["score"], requests


@pytest.mark.parametrize("task_id", [RELEASED, HUNT])
def test_the_score_and_the_steps_are_those_of_blueteam_eval(task_id, tmp_path):
    replies = [says("Hmm."), *map(as_call, flawed_actions(task_id))]
    score, requests = outcome(tmp_path, task_id, map(whole, replies))
    record = evaluated(task_id)
    assert score["value"] == record.score
    assert (score["metadata"]["steps"], score["metadata"]["invalid_actions"]) == (record.steps, 3)
    # After the reply with no action, whose wording is each harness's own, all results agree.
    sent, recorded = (
        [each["content"] for each in messages if each["role"] == "tool"]
        for messages in (requests[-1]["messages"], record.messages)
    )
    assert sent == recorded[: len(sent)] and len(sent) == record.steps - 2
    assert requests[0]["messages"] == record.messages[:2]
    shown, declared = (
        {each["function"]["name"]: list(each["function"]["parameters"]["properties"]) for each in t}
        for t in (requests[0]["tools"], TextEnv(task_id).tools())
    )
    assert shown == declared


@pytest.mark.parametrize("limit", [("--message-limit", 8), ("--token-limit", 350)], ids=str)
def test_an_episode_that_a_limit_cuts_off_is_graded_as_when_the_steps_run_out(limit, tmp_path):
    actions = flawed_actions(RELEASED)[:3]
    replies = [*map(as_call, actions), calls("list_flows")]
    score, _ = outcome(tmp_path, RELEASED, map(whole, replies), *limit)
    assert score["value"] == cut_short(RELEASED, actions) > 0
    assert (score["metadata"]["steps"], score["metadata"]["submitted"]) == (3, False)


def test_a_reply_that_is_cut_off_or_unparsable_costs_a_step_and_a_refusal_scores_0(tmp_path):
    replies = [
        whole(calls("submit_report"), "length"),
        whole(message(content=None, tool_calls=[tool_call("submit_report", '{"a": ')])),
        *(whole(as_call(action)) for action in flawed_actions(RELEASED)[2:-1]),
        whole(says("I will not."), "content_filter"),
    ]
    score, _ = outcome(tmp_path, RELEASED, replies)
    assert (score["value"], score["metadata"]["refused"]) == (0, True)
    assert (score["metadata"]["steps"], score["metadata"]["invalid_actions"]) == (
        len(replies) - 1,
        2,
    )


def test_it_takes_lists_ranges_and_files_and_reports_each_task(tmp_path):
    blueteam("export", "gateway/easy", "--seed", 4, "--out", tmp_path / "own", "--name", "ours")
    options = ["-Ttasks=ours,siem/hunt@1..2", "-Tn=2", "-Tsplit=validation", "-Tscenarios=own"]
    _, log, _ = inspect_eval(tmp_path, [whole(calls("submit_report"))], *options)
    hunts = [f"siem/hunt@{level} validation {index}" for level in (1, 2) for index in (0, 1)]
    assert [each["id"] for each in log["samples"]] == ["gateway/ours", *hunts]
    metrics = log["results"]["scores"][0]["metrics"]
    assert {"mean", "stderr", "gateway/ours", "siem/hunt@2", "siem/hunt@2 stderr"} <= set(metrics)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("tasks=gateway/eazy", "did you mean gateway/easy"),
        ("n=0", "n must be"),
        ("split=dev", "train, validation, test"),
    ],
)
def test_a_bad_argument_is_explained_before_the_model_is_asked(option, cause, tmp_path):
    done, log, requests = inspect_eval(tmp_path, [], "-T", option)
    assert (done.returncode, log, requests) == (1, None, [])
    assert cause in done.stdout + done.stderr
