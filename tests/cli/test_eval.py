"""eval, compare, replay and audit, from the command line."""

import json
import os
import subprocess
import sys
import time

import pytest
from scripted_model import SILENCE, calls, fails, scripted_model
from servers import ROOT, blueteam, free_port

from blueteam_env.cli.main import main
from blueteam_env.evaluation.records import read_episodes


def plugged_in(folder, reference):
    """The variables under which another distribution provides the environment `doors`."""
    installed = folder / "doors-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: doors\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(f"[blueteam_env.environments]\ndoors={reference}")
    return {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT / "tests" / "support")])}


@pytest.fixture
def command(monkeypatch, capsys):
    """Like `blueteam`, but in this process, where everything is imported already."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["blueteam", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capsys.readouterr())

    return run


def document(result, status=0):
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def test_two_runs_are_recorded_replayed_and_compared(command, tmp_path):
    env = plugged_in(tmp_path, "tiny_environment:ENVIRONMENT")
    common = ["eval", "--tasks", "forced", "-n", 4, "--repeats", 2, "--out"]
    a, b = tmp_path / "a", tmp_path / "b"
    table = blueteam(*common, a, "--agent", "submit_at_once", env=env).stdout
    assert "doors/forced 0.000 0.000 to 0.550 8 0 0% 1.0 0.0 -" in " ".join(table.split())
    own = blueteam(*common, b, "--agent", "tiny_environment:analyst", "--json", env=env)
    scores = document(own)["tasks"]["doors/forced"]
    assert (scores["mean"], scores["n"], scores["errors"], scores["ci95"][1]) == (1, 8, 0, 1)
    assert "doors/forced test 3 repeat 1" in (b / "report.html").read_text()

    gain = document(command("compare", a, b / "episodes.jsonl", "--json"))["overall"]
    assert (gain["difference"], gain["n"]) == (1, 4)
    assert blueteam("replay", b, env=env).stdout.startswith("8 of 8 episodes reproduced")
    salted = document(blueteam("replay", b, "--json", env=env | {"BLUETEAM_SALT": "s"}), status=1)
    assert salted["reproduced"] == 0
    assert "the salt differs" in salted["differences"][0]["reason"]


def test_a_killed_run_resumes_and_an_endpoints_failure_is_no_score(tmp_path):
    arguments = ["eval", "--agent", "llm", "--tasks", "gateway/easy", "-n", "5", "--json"]
    arguments += ["--concurrency", "1", "--temperature", "0.5", "--out", str(tmp_path)]
    submit, file = calls("submit_report"), tmp_path / "episodes.jsonl"
    with scripted_model(submit, fails(401), submit, SILENCE, fails(401), submit) as model:
        program = [sys.executable, "-m", "blueteam_env", *arguments]
        with subprocess.Popen(program, env=os.environ | model.variables()) as run:
            while run.poll() is None and (
                len(model.requests) < 4 or file.read_text().count("\n") < 3
            ):
                time.sleep(0.05)
            run.kill()
        resumed = blueteam(*arguments, env=model.variables())
    scores = document(resumed, status=1)["tasks"]["gateway/easy"]
    assert (scores["n"], scores["errors"], scores["tokens"]) == (4, 1, 107)
    assert "1 of 5 episodes failed: EndpointError" in resumed.stderr
    assert [request["temperature"] for request in model.requests] == [0.5] * 7
    records = read_episodes(file)
    assert sorted(each.index for each in records) == [0, 1, 2, 3, 4]
    assert [each["role"] for each in records[0].messages] == ["system", "user", "assistant"]
    assert "sk-secret" not in file.read_text()


def test_a_server_gives_the_same_episodes_as_this_process(command, server, tmp_path):
    arguments = ["eval", "--agent", "reference", "--tasks", "t1_login,gateway/easy", "-n", 2]
    here = document(command(*arguments, "--json"))
    there = document(command(*arguments, "--json", "--url", server.url, "--out", tmp_path))
    assert here == there
    assert [each["mean"] > 0.9 for each in there["tasks"].values()] == [True, True]
    assert document(command("replay", tmp_path, "--json"))["reproduced"] == 4


def test_a_users_own_scenario_is_played_once_and_audited_without_failing(command, tmp_path):
    command("export", "gateway/easy", "--out", tmp_path, "--name", "mine")
    own = ["--tasks", "gateway/mine", "--scenarios", tmp_path, "-n", 5, "--json"]
    assert (
        document(command("eval", "--agent", "reference", *own))["tasks"]["gateway/mine"]["n"] == 1
    )

    scenario = json.loads((tmp_path / "mine.json").read_text())
    for request in scenario["answer_key"]["hidden_requests"]:
        request["malicious"] = not request["malicious"]
    (tmp_path / "mine.json").write_text(json.dumps(scenario))
    result = document(command("audit", *own))
    audit = result["tasks"]["gateway/mine"]
    assert (result["passed"], audit["reference"]) == (True, 0)
    assert "bundled_answer" not in audit["blind"]
    assert any("reference averages 0.000" in note for note in audit["notes"])


def test_the_audit_of_a_leaky_plug_in_exits_1(tmp_path):
    env = plugged_in(tmp_path, "broken_environments:LEAKY")
    result = blueteam(
        "audit", "--tasks", "doors/plain", "-n", 3, "--jobs", 1, "--markdown", env=env
    )
    assert result.returncode == 1
    assert "| doors/plain | 10 | 1.000 |" in result.stdout
    assert "- FAIL doors/plain: no leak" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("eval --tasks gateway/easy --agent refrence", "one of llm, reference, submit_at_once"),
        ("eval --tasks gateway/easy --agent no_module:agent", "No module named 'no_module'"),
        ("eval --tasks gateway/esay --agent reference", "did you mean gateway/easy"),
        (f"eval --agent reference --url http://127.0.0.1:{free_port()}", "cannot reach"),
        ("eval --agent llm", "MODEL_NAME"),
    ],
    ids=["agent", "module", "task", "server", "model"],
)
def test_bad_input_is_one_message_and_leaves_nothing(
    arguments, cause, command, tmp_path, monkeypatch
):
    monkeypatch.delenv("MODEL_NAME", raising=False)
    result = command(*arguments.split(), "--out", tmp_path / "run")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert cause in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_second_run_into_a_folder_is_refused_while_the_first_lasts(command, tmp_path):
    arguments = ["eval", "--agent", "llm", "--tasks", "gateway/easy", "--out", str(tmp_path)]
    other = ["eval", "--agent", "reference", "--tasks", "gateway/easy", "--out", tmp_path]
    with scripted_model(SILENCE) as model:
        program = [sys.executable, "-m", "blueteam_env", *arguments]
        with subprocess.Popen(program, env=os.environ | model.variables()) as run:
            while run.poll() is None and not model.requests:
                time.sleep(0.05)
            second = blueteam(*other)
            run.kill()
    assert (second.returncode, (tmp_path / "episodes.jsonl").read_text()) == (2, "")
    assert "another run is writing to" in second.stderr
    assert document(command(*other, "--json"))["tasks"]["gateway/easy"]["n"] == 1


@pytest.mark.parametrize("ending", [b"", b"\r\n", b"\0\0\0"])
def test_a_torn_last_line_is_a_warning_and_the_rest_is_used(command, tmp_path, ending):
    command("eval", "--agent", "reference", "--tasks", "gateway/easy", "-n", 2, "--out", tmp_path)
    file = tmp_path / "episodes.jsonl"
    file.write_bytes(file.read_bytes()[:-50] + ending)
    results = [
        command("replay", file, "--json"),
        command("compare", file, tmp_path, "--json"),
        command("rules", file, "--format", "nginx"),
    ]
    assert document(results[0])["reproduced"] == document(results[1])["overall"]["n"] == 1
    assert "# r1: " in results[2].stdout
    assert all("line 2 is cut short" in each.stderr for each in results)
