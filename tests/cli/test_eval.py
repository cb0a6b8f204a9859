"""eval, compare, replay and audit, from the command line."""

import json
import os
import subprocess
import sys
import time

import pytest
from model_services import function_call, response
from scripted_model import SILENCE, calls, fails, message, scripted_model, tool_call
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
    with scripted_model(submit, fails(400), submit, SILENCE, submit, fails(400), submit) as model:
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
    assert "1 of 5 episodes failed: BadRequestError" in resumed.stderr
    assert [request["temperature"] for request in model.requests] == [0.5] * 7
    records = read_episodes(file)
    assert sorted(each.index for each in records) == [0, 1, 2, 3, 4]
    assert [each["role"] for each in records[0].messages] == ["system", "user", "assistant"]
    assert "sk-secret" not in file.read_text()


@pytest.fixture
def llm(command, monkeypatch, tmp_path):
    """Evaluates a scripted model into one folder."""

    def run(model, *arguments):
        for name, value in model.variables().items():
            monkeypatch.setenv(name, value)
        common = ["eval", "--agent", "llm", "--tasks", "gateway/easy", "--concurrency", 1]
        return command(*common, "--out", tmp_path, *arguments)

    return run


def test_the_summary_tells_what_a_score_does_not(llm, command, tmp_path):
    usage = {"prompt_tokens": 90, "completion_tokens": 30, "cost": 0.125}
    usage["completion_tokens_details"] = {"reasoning_tokens": 20}
    usage["prompt_tokens_details"] = {"cached_tokens": 40}
    limit = tool_call("add_rate_limit", {"target_ip": "141.134.81.52"})
    script = [
        message("length", usage, content="So " * 2000),
        fails(413),
        message("tool_calls", usage, tool_calls=[limit, tool_call("submit_report", {}, "2")]),
        fails(400, "tools are not supported"),
        message("content_filter", usage),
    ]
    with scripted_model(*script) as model:
        text = " ".join(llm(model, "--repeats", 2).stdout.split())
        figures = document(llm(model, "--repeats", 2, "--json"))["tasks"]["gateway/easy"]
    expected = {"mean": 0.5, "n": 2, "errors": 0, "refused": 1, "mean_unrefused": 1, "cut_off": 1}
    expected |= {"tokens": 180, "reasoning_tokens": 30, "cached_tokens": 60, "cost": 0.1875}
    expected |= {"tools_as_text": 1, "history_dropped": 1, "reasoning_withheld": 0}
    assert {name: figures[name] for name in expected} == expected
    assert "errors refused success steps invalid tokens reasoning cost $" in text
    assert (
        "1 of 2 refused and scored 0 (the rest: 1.000); 1 of 2 with tools as text; "
        "1 of 2 with history dropped; replies cut off: 1; "
    ) in text
    assert figures["finish_reasons"] == {"content_filter": 1, "length": 1, "tool_calls": 1}
    assert document(command("replay", tmp_path, "--json"))["reproduced"] == 2


def test_a_refused_setting_is_one_message_and_the_folder_takes_a_better_one(llm):
    def picky(request):
        if request["reasoning"] != {"effort": "low", "summary": "auto"}:
            return fails(400, "Unsupported value: 'reasoning.effort'")
        return response(function_call("submit_report", "{}"))(request)

    flags = ["--api", "responses", "--extra-body", '{"reasoning": {"summary": "auto"}}', "--json"]
    with scripted_model(picky) as model:
        stopped = llm(model, *flags, "-n", 30, "--reasoning-effort", "lwo")
        assert (stopped.returncode, stopped.stdout, len(model.requests)) == (2, "", 2)
        assert ["reasoning.effort" in line for line in stopped.stderr.splitlines()] == [True]
        agent = document(llm(model, *flags, "--reasoning-effort", "low"))["agent"]
    assert (agent["api"], agent["reasoning_effort"]) == ("responses", "low")


def test_a_run_goes_on_at_another_endpoint_only_when_told_to(llm, tmp_path):
    submit = calls("submit_report")
    with scripted_model(submit) as first, scripted_model(submit) as second:
        llm(first, "-n", 1)
        before = (tmp_path / "episodes.jsonl").read_bytes()
        refused = llm(second, "-n", 2)
        assert (refused.returncode, second.requests) == (2, [])
        assert f"against {first.url}, not {second.url}" in refused.stderr
        assert (tmp_path / "episodes.jsonl").read_bytes() == before
        llm(second, "-n", 2, "--allow-other-endpoint")
    assert [each.agent.endpoint for each in read_episodes(tmp_path)] == [first.url, second.url]


def test_a_models_run_from_the_first_release_resumes_as_it_began(llm, tmp_path):
    with scripted_model(calls("submit_report")) as model:
        llm(model, "-n", 1)
        file = tmp_path / "episodes.jsonl"
        then = {"name": "llm", "model": "scripted", "context_tokens": 24_000}
        file.write_text(json.dumps(json.loads(file.read_text()) | {"agent": then}) + "\n")
        assert llm(model, "-n", 2).returncode == 0
    assert [each.agent.context_tokens for each in read_episodes(file)] == [24_000] * 2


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
