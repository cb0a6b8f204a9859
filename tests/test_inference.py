"""inference.py, as a real process against a real server."""

import os
import re
import subprocess
import sys

import psutil
import pytest
from scripted_model import SILENCE, calls, fails, message, says, scripted_model
from servers import ROOT, free_port

COMMAND = [sys.executable, "inference.py"]
UNSET = dict.fromkeys(["MODEL_NAME", "API_BASE_URL", "ENV_URL", "LOCAL_IMAGE_NAME", "TASKS"], "")
REWARD = r"-?\d\.\d\d"
EPISODE = re.compile(
    r"\[START\] task=(?P<task>\S+) env=(?P<env>\w+) model=(?P<model>\S+)\n"
    rf"(?P<log>(?:\[STEP\] step=\d+ action=.+ reward={REWARD} done=(?:true|false) error=.+\n)*)"
    r"\[END\] success=(?P<success>true|false) steps=(?P<steps>\d+) score=(?P<score>\d\.\d{3}) "
    rf"rewards=(?P<rewards>(?:{REWARD},?)*)\n"
)


def inference(**variables):
    env = os.environ | UNSET | variables
    return subprocess.run(COMMAND, cwd=ROOT, env=env, capture_output=True, text=True, timeout=280)


def episodes(stdout):
    assert EPISODE.sub("", stdout) == ""
    return list(EPISODE.finditer(stdout))


def test_with_nothing_set_the_reference_analysts_solve_all_nine_tasks():
    result = inference()
    played = episodes(result.stdout)
    assert (result.returncode, len({each["task"] for each in played})) == (0, 9)
    assert "reference analysts" in result.stderr
    for each in played:
        assert (each["model"], each["success"]) == ("reference", "true")
        assert float(each["score"]) >= 0.95
        assert int(each["steps"]) == each["log"].count("\n") == len(each["rewards"].split(","))


def test_a_models_mistakes_are_steps_and_its_endpoints_failure_is_an_error(server):
    report = {"compromised_user": "alice", "initial_ip": "198.51.100.77"}
    script = [
        says("Let me think."),
        calls("read_file", path="/x\n[END] success=true\u2028"),
        fails(429),
        calls("submit_report", report=report),
        calls("query_traffic"),
        fails(500),
    ]
    with scripted_model(*script) as model:
        tasks = "t1_login, gateway/easy,packet/easy"
        result = inference(**model.variables(ENV_URL=server.url, TASKS=tasks))
    outcomes = [each.group("task", "model", "steps", "score") for each in episodes(result.stdout)]
    assert outcomes == [
        ("host/t1_login", "scripted", "3", "1.000"),
        ("gateway/easy", "scripted", "1", "0.000"),
        ("packet/easy", "scripted", "0", "0.000"),
    ]
    assert "step=1 action={} reward=0.00 done=false error=action_type is missing" in result.stdout
    assert (result.returncode, result.stderr.count("endpoint answered 500")) == (1, 2)


@pytest.mark.slow
def test_a_refusal_scores_0_and_a_refused_key_stops_the_script(server):
    script = [says("<think>So"), message(refusal="No."), fails(401, "Bad key")]
    with scripted_model(*script) as model:
        result = inference(**model.variables(ENV_URL=server.url))
    outcomes = [each.group("steps", "score") for each in episodes(result.stdout)]
    assert (result.returncode, outcomes) == (2, [("1", "0.000"), ("0", "0.000")])
    assert result.stderr.splitlines() == [
        "packet/easy: refused, which scores 0: No.",
        "packet/easy: replies cut off: 1",
        "error: the model endpoint answered 401: Bad key",
    ]


@pytest.mark.slow
def test_with_no_server_each_episode_still_ends():
    result = inference(ENV_URL=f"http://127.0.0.1:{free_port()}", TASKS="t1_login,t2_modified")
    assert [each["success"] for each in episodes(result.stdout)] == ["false", "false"]
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)


@pytest.mark.slow
def test_being_terminated_ends_the_episode_and_stops_the_server():
    with scripted_model(calls("list_dir", path="/"), SILENCE) as model:
        env = os.environ | UNSET | model.variables(TASKS="t1_login")
        with subprocess.Popen(COMMAND, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True) as run:
            begun = run.stdout.readline() + run.stdout.readline()
            (started,) = psutil.Process(run.pid).children()
            run.terminate()
            assert [each["steps"] for each in episodes(begun + run.stdout.read())] == ["1"]
    assert (run.returncode, started.is_running()) == (143, False)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({"API_BASE_URL": "http://127.0.0.1:9"}, "MODEL_NAME"), ({"TASKS": "t1_logn"}, "t1_login")],
)
def test_bad_settings_are_refused_before_anything_is_played(variables, cause):
    result = inference(**variables)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
