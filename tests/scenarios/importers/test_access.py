import gzip
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import blueteam

from blueteam_env import make
from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.rules import AddressBlock, AgentBlock, parse_network
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.importers import access_log
from blueteam_env.scenarios.importers.access_injection import injected
from blueteam_env.scenarios.importers.access_labels import labelled
from blueteam_env.scenarios.importers.access_lines import UnreadableError, parse_line
from blueteam_env.scenarios.importers.access_log import Census, read_requests

NOON = 1_735_732_800  # on 1 January 2025, UTC
TAIL = r'[01/Jan/2025:13:00:00 +0100] "GET /a?q=%27 HTTP/1.1" 404 9 "-" "Bot \"caf\xc3\xa9\""'
AGENT = 'Bot "café"'
NGINX = {"remote_addr": "192.0.2.7", "status": 404.0, "http_user_agent": f" {AGENT} "}
CADDY = {
    "ts": NOON + 0.0001,
    "status": 404,
    "request": {
        "remote_ip": "10.0.0.1",
        "client_ip": "192.0.2.7",
        "method": "GET",
        "uri": "/a?q=%27",
        "headers": {"User-Agent": [AGENT], "Client_ip": ["192.0.2.99"]},
    },
}
LINES = [
    f"192.0.2.7 - - {TAIL}",
    f'192.0.2.7 - "" {TAIL} "198.51.100.1" rt=0.004',
    f"192.0.2.7 - Ada Lovelace {TAIL}",
    f"shop.example:443 192.0.2.7 - ada {TAIL}",
    f"192.0.2.7, 10.0.0.1 - - {TAIL}",
    f"Jan  1 12:00:00 web nginx[7]: [::ffff:192.0.2.7]:5512 - - {TAIL}",
    f"192.0.2.7\t-\t-\t{TAIL}".replace(r"\"", r"\x22").replace("Jan", "JAN"),
    f"192.0.2.7 - - {TAIL}".replace("01/Jan/2025:13:00:00 +0100", "2025-01-01T12:00:00Z"),
    f"192.0.2.7 - - {TAIL}".replace("404 9", "404 9 0.004"),
    f"192.0.2.7 shop.example - {TAIL}",
    f"192.0.2.7 (198.51.100.1, 10.0.0.1) - - {TAIL}",
    rf"192.0.2.7 - admin\"-- {TAIL}",
    f'192.0.2.7 - - {TAIL}rt=0.004 upstream="-"',
    f"192.0.2.7 - - {TAIL}".replace("] ", "] TLSv1.3 ").replace("404", '"404"'),
    r'{"time": "2025-01-01T12:00:00Z", "client_ip": "-", "remoteAddr": "192.0.2.7", "status": 404,'
    r' "request": "GET /a?q=%27", "httpUserAgent": "Bot \x22caf\xC3\xA9\x22", "to": "\\x41"}',
    json.dumps(CADDY | {"ts": "2025/01/01 12:00:00.000"}),
    json.dumps(NGINX | {"time_local": "01/Jan/2025:12:00:00 +0000", "request": "GET /a?q=%27"}),
    json.dumps(NGINX | {"MSEC": f"{NOON}.000", "Method": "GET", "URI": "/a", "args": "q=%27"}),
    json.dumps(CADDY),
]


def log_line(number, ip=None):
    ip = ip or f"198.51.100.{number % 200}"
    time = f"01/Jan/2025:{number // 3600:02}:{number // 60 % 60:02}:{number % 60:02} +0000"
    return (
        f'{ip} - - [{time}] "GET /shop?item={number} HTTP/1.1" 200 5 "-" "Mozilla/4.{number % 9}"\n'
    )


def read(path):
    census = Census()
    return list(read_requests([path], census)), census


def assert_disjoint(scenario):
    shown = {each[1:] for each in scenario.traffic.requests}
    assert not shown & {each[1:] for each in scenario.key.hidden_requests}


@pytest.mark.parametrize("line", LINES)
def test_every_format_gives_the_same_request(line):
    assert parse_line(line) == Request("", NOON, "192.0.2.7", "GET", "/a", "q=%27", AGENT, 404)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (LINES[0][:-5], "cut short"),
        (LINES[-1][:-5], "cut short"),
        (LINES[0].replace("01/Jan/2025", "01/02/2025"), "the time"),
        (LINES[0].replace("192.0.2.7", "192.0.2.777"), "the client"),
        ('{"level": "info", "msg": "started"}', "no request"),
        (json.dumps(CADDY | {"logger": "http.log.error.log0"}), "error log"),
        (json.dumps(NGINX | {"uri": "/"}), "no ts or time_iso8601"),
    ],
)
def test_a_doubtful_line_is_not_guessed_at(line, reason):
    with pytest.raises(UnreadableError, match=reason):
        parse_line(line)


def test_a_json_line_for_what_was_no_request_counts_with_no_path():
    line = json.dumps(NGINX | {"msec": NOON, "request_method": "", "request_uri": ""})
    assert parse_line(line) == Request("", NOON, "192.0.2.7", "-", "", "", AGENT, 404)


@settings(max_examples=300)
@given(st.sampled_from(LINES), st.integers(0, 200), st.integers(0, 20), st.text(max_size=6))
def test_a_damaged_line_is_read_or_skipped_and_never_crashes(line, start, length, junk):
    with suppress(UnreadableError):
        request = parse_line(line[:start] + junk + line[start + length :])
        assert "?" not in request.path
        assert " " not in request.ip + request.method


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b" \n\n").rstrip(),
        lambda data: bytes(900) + data,
        lambda data: data.decode().encode("utf-16"),
        gzip.compress,
    ],
)
def test_a_resaved_log_reads_the_same(tmp_path, resave):
    data = "\n".join(LINES).encode()
    (tmp_path / "log").write_bytes(resave(data))
    requests, census = read(tmp_path / "log")
    assert (requests, census.summary()["skipped"]) == ([parse_line(each) for each in LINES], 0)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"Src IP,Label\n192.0.2.1,BENIGN\n", "no known format.*line 1, 'Src IP.*--log-format"),
        (gzip.compress(LINES[0].encode())[:-9], "cut short or damaged"),
        (b"x" * 200_000, "longer than 65,536"),
        (LINES[0].encode() + b"\n" * 50, "the limit is 20 lines"),
    ],
    ids=range(6),
)
def test_what_is_no_log_gets_a_clear_message(tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(access_log, "MAX_LINES", 20)
    (tmp_path / "log").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "log")


def test_real_logs_give_the_counts_of_independent_tools(real_data):
    for name, expected in json.loads((real_data / "access" / "expected.json").read_text()).items():
        summary = read(real_data / "access" / name)[1].summary()
        assert (summary["requests"], summary["skipped"]) == (expected["requests"], 0)
        assert summary["clients"] == expected["distinct_client_ips"]
        assert summary["client_host_names"] == expected.get("distinct_client_hostnames", 0)
        assert summary["statuses"] == expected["statuses"]


@pytest.mark.parametrize("tier", ["easy", "medium", "hard", "expert"])
def test_every_real_log_takes_every_attack(real_data, tier):
    for path in sorted((real_data / "access").glob("*.log")):
        requests = read(path)[0]
        scenario, _ = injected(requests, tier, Dice(path.name.encode()))
        key = scenario.key
        assert key.blocked_by(key.rules) == key.malicious
        honest = {each[1:] for n, each in enumerate(key.hidden_requests) if n not in key.malicious}
        assert honest <= {each[1:] for each in requests}
        assert not any(each.timestamp % 1 for each in key.hidden_requests)
        assert not honest & {each[1:] for each in scenario.traffic.requests}


def test_a_short_late_attack_in_a_long_log_is_both_on_show_and_hidden():
    lines = [
        *map(log_line, range(5000)),
        *(log_line(5000 + n // 2, "192.0.2.7") for n in range(40)),
    ]
    labels = {"a": AddressBlock(parse_network("192.0.2.7")), "b": AgentBlock("nobody")}
    scenario, malicious, warnings = labelled((parse_line(each.strip()) for each in lines), labels)
    key = scenario.key
    assert (malicious, warnings) == (40, ["b selects no request"])
    assert [each.ip for each in key.hidden_requests].count("192.0.2.7") == len(key.malicious) == 20
    assert [each.ip for each in scenario.traffic.backlog].count("192.0.2.7") >= 10
    assert len(key.hidden_requests) == 820
    assert_disjoint(scenario)


@pytest.mark.parametrize(
    "options", [("--attack-ip", "198.51.100.0/28"), ("--inject", "gateway/hard", "--seed", 3)]
)
def test_an_imported_log_is_played_and_its_key_scores_one(tmp_path, options):
    log = tmp_path / "my shop.log"
    log.write_text("".join(map(log_line, range(600))) + log_line(600)[:-9])
    command = ("import", "access", log, *options, "--out", tmp_path / "out", "--json")
    result = blueteam(*command)
    summary = json.loads(result.stdout)
    assert (summary["requests"], summary["clients"], summary["skipped"]) == (600, 200, 1)
    assert "line 601" in result.stderr
    assert "real data" in result.stderr

    env = make("gateway/my_shop", scenarios=tmp_path / "out")
    env.reset()
    assert_disjoint(env.run.episode.scenario)
    assert [env.step(action).score for action in env.run.episode.solution()] == [None, 1]
    assert "--force" in blueteam(*command).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "label the attack"),
        (("--attack-regex", "("), "--attack-regex: bad regex"),
        (("--attack-agent", "Mozilla"), "selects none"),
        (("--attack-ip", "0.0.0.0/0"), "selects all"),
        (("--attack-regex", "item=7$"), "two different malicious requests"),
        (("--inject", "host/t1_login"), "takes a gateway task"),
    ],
)
def test_a_useless_key_is_refused_and_nothing_is_written(tmp_path, options, message):
    (tmp_path / "log").write_text("".join(map(log_line, range(30))))
    result = blueteam("import", "access", tmp_path / "log", *options, "--out", tmp_path / "out")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert not (tmp_path / "out").exists()
