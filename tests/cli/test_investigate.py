"""`blueteam investigate`, against a scripted model on loopback."""

import json
import sys

import pytest
from commands import command
from scripted_model import calls, fails, message, scripted_model

from blueteam_env import make
from blueteam_env.cli.main import app
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.evaluation.investigation import access

SCRIPT = "<script>alert(1)</script>"
AUTH_LOG = (
    "Mar  4 10:00:00 web1 sshd[7]: Accepted password for ana from 203.0.113.70 port 1 ssh2\n"
    "Mar  4 10:05:00 web1 sshd[8]: Accepted password for ana from 203.0.113.7 port 2 ssh2\n"
)


def request(second, client, target):
    time = f"04/Mar/2025:10:00:{second:02} +0000"
    return f'{client} - - [{time}] "GET {target} HTTP/1.1" 200 1 "-" "a"\n'


@pytest.fixture
def access_log(tmp_path):
    path = tmp_path / "access.log"
    lines = [request(second, "198.51.100.1", "/") for second in range(30, 0, -1)]
    path.write_text("".join(lines) + request(40, "203.0.113.7", f"/?q={SCRIPT}") + "torn\n")
    return path


@pytest.fixture
def investigate(tmp_path, monkeypatch):
    """Runs the command, and gives its JSON, its page and the model."""

    def run(arguments, *script, status=0):
        with scripted_model(*script) as model:
            for name, value in model.variables().items():
                monkeypatch.setenv(name, value)
            command("investigate", *arguments, "--out", tmp_path / "case", status=status)
        written = {path.suffix: path.read_text() for path in (tmp_path / "case").iterdir()}
        return json.loads(written.pop(".json", "null")), written.pop(".html", None), model

    return run


def tool_names(model):
    return {tool["function"]["name"] for tool in model.requests[0]["tools"]}


def test_a_rule_is_shown_with_the_requests_that_it_stops(investigate, access_log):
    found, page, model = investigate(
        ["access", access_log],
        calls("query_traffic"),
        calls("write_custom_middleware", regex_pattern="<script"),
        calls("block_user_agent", target_user_agent="nobody"),
        calls("submit_report", summary=f"One probe: {SCRIPT}"),
    )
    probe, idle = found["findings"]
    assert "stops 1 of 31 requests" in probe["claim"]
    assert probe["evidence"] == [
        f'req_0031 2025-03-04T10:00:40Z 203.0.113.7 200 GET "/?q={SCRIPT}" "a"'
    ]
    assert (probe["is_found"], idle["is_found"]) == (True, False)
    assert found["summary"] == f"One probe: {SCRIPT}"
    assert found["transcript"]["outputs"][0].startswith("31 requests match")
    assert "1 skipped" in found["warnings"][0]
    assert "score" not in found["transcript"]
    assert tool_names(model) == set(Registry().environment("gateway").verbs)
    assert "<script" not in page
    assert page.count("&lt;script&gt;alert(1)") >= 2
    assert "sk-secret" not in page + json.dumps(found)


def test_a_hosts_claims_are_checked_against_its_files(investigate, tmp_path):
    for path, text in {
        "var/log/auth.log": AUTH_LOG,
        "etc/cron.d/job": "* * * * * root x\n",
    }.items():
        (tmp_path / "web1" / path).parent.mkdir(parents=True)
        (tmp_path / "web1" / path).write_text(text)
    report = {
        "compromised_user": "ana",
        "initial_ip": "203.0.113.7",
        "modified_files": ["/etc/cron.d/job", "/etc/made-up"],
        "backdoor_sha256": "00",
        "timeline": [
            {"phase": "login", "timestamp": "about ten", "detail": "see /var/log/auth.log:2."},
            {"phase": "recon", "detail": "see /var/log/auth.log:3"},
        ],
    }
    found, page, _ = investigate(["host", tmp_path / "web1"], calls("submit_report", report=report))
    way_in, login, _, job, *_ = found["findings"]
    assert way_in["evidence"] == [f"/var/log/auth.log:2: {AUTH_LOG.splitlines()[1]}"]
    assert login["evidence"] == way_in["evidence"]
    assert job["evidence"][1] == "* * * * * root x\n"
    assert [each["is_found"] for each in found["findings"]] == [
        True,
        True,
        False,
        True,
        False,
        False,
    ]
    assert page.count("not in the evidence") == 3


def test_a_captures_sessions_are_shown_with_their_conversations(investigate, tmp_path):
    command("export", "packet/easy", "--out", tmp_path)
    env = make("packet/easy")
    env.reset()
    script = [calls(each.pop("action_type"), **each) for each in env.run.episode.solution()]
    found, _, _ = investigate(["capture", next(tmp_path.glob("*.pcap"))], *script)
    key = env.run.episode.scenario.key
    entry, session = found["findings"]
    assert f"pkt_{key.entry_point:04}" in entry["evidence"][0]
    assert f"{len(key.malicious):,} packets" in session["claim"]
    assert session["evidence"][0].startswith(f"pkt_{key.entry_point:04}")


def test_an_event_is_shown_whole(investigate, tmp_path):
    line = "cmd.exe /c " + "x" * 17_000 + " end"
    event = {
        "Channel": "Microsoft-Windows-Sysmon/Operational",
        "EventID": 1,
        "Hostname": "ws1",
        "@timestamp": "2025-03-04T10:00:00Z",
        "CommandLine": line,
    }
    (tmp_path / "events.jsonl").write_text(json.dumps(event))
    findings = [{"event_id": each, "technique": "T1059"} for each in (1, 2, 1 << 70)]
    found, _, _ = investigate(
        ["logs", tmp_path / "events.jsonl"],
        calls("query", sql="SELECT event_id FROM sysmon_process"),
        calls("submit_report", report={"findings": findings, "hosts": ["ws1"]}),
    )
    assert found["transcript"]["outputs"][0] == "event_id\n1"
    assert line in found["findings"][0]["evidence"][0]
    assert [each["is_found"] for each in found["findings"]] == [True, False, False, True]


@pytest.mark.parametrize(
    ("ending", "why"),
    [
        (calls("query_traffic"), "steps ran out"),
        (fails(500), "endpoint failed"),
        (fails(401), "endpoint failed"),
        (message(refusal="No."), "declined"),
    ],
)
def test_the_work_so_far_is_kept(investigate, access_log, ending, why):
    block = calls("add_rate_limit", target_ip="198.51.100.1")
    found, page, _ = investigate(["access", access_log, "--max-steps", 3], block, ending, status=1)
    assert why in found["unfinished"]
    assert found["findings"][0]["evidence"][-1] == "[and 10 more]"
    assert "No report was handed in" in page


def test_the_endpoint_is_named_before_anything_is_sent(access_log, tmp_path, monkeypatch, capsys):
    said = []

    def answer(_):
        said.append(sys.stderr.getvalue())
        return calls("submit_report")

    with scripted_model(answer) as model:
        for name, value in model.variables().items():
            monkeypatch.setenv(name, value)
        arguments = ["investigate", "access", str(access_log), "--out", str(tmp_path)]
        app([*arguments, "--dry-run"], standalone_mode=False)
        assert model.url in capsys.readouterr().err
        assert model.requests == []
        app(arguments, standalone_mode=False)
    assert model.url in said[0]


def test_what_would_go_wrong_is_refused_before_anything_is_sent(
    investigate, access_log, monkeypatch
):
    def never(_):
        pytest.fail("the model was asked")

    with pytest.raises(InputError, match="--frames is for `investigate capture`"):
        investigate(["access", access_log, "--frames", "1-2"], never)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="limit is 5 requests"):
        patch.setattr(access, "MAX_REQUESTS", 5)
        investigate(["access", access_log], never)
    investigate(["access", access_log], calls("submit_report"))
    with pytest.raises(InputError, match="--force"):
        investigate(["access", access_log], never)
