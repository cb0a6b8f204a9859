import bz2
import gzip
import json
import lzma
import zipfile
from pathlib import Path

import pytest
from commands import command
from xopen import xopen

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.scenarios.importers.access_lines import LineReader
from blueteam_env.scenarios.importers.access_log import Census, read_requests

CASES = Path(__file__).with_name("cases") / "access"
TEN = 1_740_996_000  # on 3 March 2025, UTC
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/128.0"
PROBE = Request("", TEN, "203.0.113.9", "GET", "/login", "user=admin", "probe/1.0 (x)", 401)
LOCAL, ISO = "03/Mar/2025:10:00:00 +0000", "2025-03-03T10:00:00Z"
GET = '"GET /login?user=admin HTTP/1.1"'
COMMON = f"203.0.113.9 - - [{LOCAL}] {GET} 401 5"
COMBINED = f'{COMMON} "-" "probe/1.0 (x)"'
URL = "https://shop.example:443/login?user=admin"


def read(path, **options):
    census, reader = Census(), LineReader(**options)
    requests = list(read_requests([path], census, reader=reader))
    assert not census.skipped
    return requests, " ".join(census.warnings() + reader.warnings())


@pytest.fixture
def read_text(tmp_path):
    def run(text, **options):
        (tmp_path / "log").write_text(text)
        return read(tmp_path / "log", **options)

    return run


@pytest.mark.parametrize("path", sorted(CASES.iterdir()), ids=lambda path: path.name)
def test_each_sample_has_ten_requests_from_seven_clients(path):
    requests, _ = read(path, proxies=["192.0.2.0/24"])
    probe, browser = ("", "") if path.name == "haproxy.log" else ("probe/1.0", FIREFOX)
    assert [(each.ip, each.method, each.target, each.user_agent) for each in requests] == [
        *((f"198.51.100.{10 + n}", "GET", f"/shop/list?page={n}", browser) for n in range(6)),
        *[("203.0.113.9", "GET", "/login?user=admin", probe)] * 4,
    ]
    assert [int(each.timestamp) - TEN for each in requests] == list(range(10))
    assert [each.status_code for each in requests] == [200] * 6 + [401] * 4


@pytest.mark.parametrize("name", ["xff_tail.log", "json_xff.log"])
def test_a_proxy_is_pointed_out_and_believed_only_when_asked(name):
    words = ("import", "access", CASES / name, "--dry-run", "--json")
    summary = json.loads(command(*words))
    assert summary["clients"] == 1
    assert "if 192.0.2.1 is your proxy" in summary["warnings"][0]
    summary = json.loads(command(*words, "--trust-proxy", "192.0.2.0/24"))
    assert (summary["clients"], summary["warnings"]) == (7, [])


@pytest.mark.parametrize(
    ("peer", "tail", "client"),
    [
        ("192.0.2.1", '"-" "a/1" "198.51.100.66, 203.0.113.9, 192.0.2.2"', "203.0.113.9"),
        ("192.0.2.1", '"-" "a/1" rt=0.1 xff="2001:db8::9"', "2001:db8::9"),
        ("192.0.2.1", '"-" "a/1" 203.0.113.9', "203.0.113.9"),
        ("192.0.2.1", '"203.0.113.9" "https://a.example/" "a/1"', "203.0.113.9"),
        ("192.0.2.1 (203.0.113.9)", '"-" "a/1"', "203.0.113.9"),
        ("198.51.100.66, 203.0.113.9, 192.0.2.1", '"-" "a/1"', "203.0.113.9"),
        ("203.0.113.9", '"-" "a/1" "198.51.100.66"', "203.0.113.9"),
        ("192.0.2.1", '"198.51.100.66" "198.51.100.66" "-"', "192.0.2.1"),
        ("192.0.2.1", '"-" "a/1" "10.0.0.5:8080"', "192.0.2.1"),
        ("unix:", '"-" "a/1"', "unix"),
    ],
)
def test_the_client_is_the_last_hop_that_is_no_proxy(read_text, peer, tail, client):
    line = f"{peer} - - [{LOCAL}] {GET} 401 5 {tail}"
    assert read_text(line, proxies=["192.0.2.0/24"])[0][0].ip == client


@pytest.mark.parametrize(
    "text",
    [
        f'<134>1 {ISO} web1 nginx 7 - [meta a="\\]"][b c="d"] {COMBINED}',
        f"<190>Mar  3 10:00:00 web1 nginx: {COMBINED}",
        f"{ISO} stdout F {COMBINED}",
        f"web-1  | {ISO} {COMBINED}",
        json.dumps({"MESSAGE": COMBINED, "_PID": "7"}),
        json.dumps({"path": "/var/log/a", "message": json.dumps({"log": COMBINED + "\n"})}),
        f'{COMMON} "-" "-" "probe/1.0 (x)"',
        f'{COMMON} "probe/1.0 (x)" "https://a.example/"',
        f'{COMMON} "probe/1.0 (x)"',
        f'{COMBINED} 1 "shop@docker" "http://10.0.0.5:80" 4ms',
        f'{ISO} lb 203.0.113.9:5 10.0.0.5:80 0 0 0 401 401 0 5 "GET {URL} HTTP/1.1" '
        '"probe/1.0 (x)" - -',
        f'[{ISO}] {GET} 401 - 0 5 4 3 "203.0.113.9" "probe/1.0 (x)" "id" "shop" "10.0.0.5:80"',
        f'[{ISO}] {GET} 401 - via_upstream - "-" 0 5 4 3 "-" "probe/1.0 (x)" "id" "shop" '
        '"10.0.0.5:80" inbound|80|| 10.0.0.6:1 10.0.0.5:80 203.0.113.9:5 - default',
        f'ab12 shop [{LOCAL}] 203.0.113.9 - 3E REST.GET.OBJECT login {GET} 401 - 5 - 7 - "-" '
        '"probe/1.0 (x)" -',
        "#Version: 1.0\n#Fields: date time c-ip cs-method cs-uri-stem sc-status cs(User-Agent) "
        "cs-uri-query\n2025-03-03\t10:00:00\t203.0.113.9\tGET\t/login\t401\tprobe/1.0%20(x)\t"
        "user=admin",
        json.dumps({"timestamp": ISO, "httpRequest": {
            "requestMethod": "GET", "requestUrl": URL, "status": 401, "remoteIp": "203.0.113.9",
            "userAgent": "probe/1.0 (x)",
        }}),
        json.dumps({
            "ClientIP": "203.0.113.9", "ClientRequestMethod": "GET", "EdgeResponseStatus": 401,
            "ClientRequestURI": "/login?user=admin", "EdgeStartTimestamp": TEN * 10**9,
            "ClientRequestUserAgent": "probe/1.0 (x)",
        }),
    ],
)  # fmt: skip
def test_wrappers_and_default_formats_need_no_flag(read_text, text):
    assert read_text(text)[0] == [PROBE]


@pytest.mark.parametrize(
    "text",
    [
        f"{TEN}.000     12 203.0.113.9 TCP_MISS/401 5 GET {URL} - HIER_DIRECT/10.0.0.5 text/html",
        "203.0.113.9:50123 [03/Mar/2025:10:00:00.000] www~ shop/s1 0/0/1/3/4 401 5 - - ---- "
        f'1/1/0/0/0 0/0 {{a b|c}} {{d}} "GET {URL} HTTP/2.0"',
    ],
)
def test_a_format_with_no_user_agent_says_so(read_text, text):
    requests, warnings = read_text(text)
    assert requests == [PROBE._replace(user_agent="")]
    assert "no request has a user agent" in warnings


def test_one_odd_request_does_not_move_the_user_agent(read_text):
    requests, warnings = read_text(
        f'{COMBINED}\n{COMMON} "a/1" "http://b/"\n' + f"{COMBINED}\n" * 3
    )
    assert (requests[1].user_agent, warnings) == ("http://b/", "")


@pytest.mark.parametrize(
    ("log_format", "line"),
    [
        (
            "log_format main '$remote_addr - $remote_user [$time_local] \"$request\" '\n"
            "  '$status $upstream_addr \"$http_user_agent\"';",
            f'203.0.113.9 - Ada L [{LOCAL}] {GET} 401 10.0.0.5:80, 10.0.0.6:80 "probe/1.0 (x)"',
        ),
        (
            "$time_iso8601|$status|$request_method|$host$uri$is_args$args|${http_user_agent}|"
            "$remote_addr",
            f"{ISO}|401|GET|shop.example/login?user=admin|probe/1.0 (x)|203.0.113.9",
        ),
        (
            'log_format j escape=json \'{"a":"$remote_addr","b":$msec,"c":"$request",\''
            ' \'"d":$status,"e":"$http_user_agent"}\';',
            f'{{"a":"203.0.113.9","b":{TEN}.000,"c":{GET},"d":401,"e":"probe/1.0 (x)"}}',
        ),
        (
            r'LogFormat "%v:%p %h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\"" vhost',
            json.dumps({"log": f"shop:443 {COMBINED}"}),
        ),
        (
            r"%{%d.%m.%Y %T}t.%{msec_frac}t %{%z}t\t%a %m %U%q %>s %{User-agent}i %D",
            "03.03.2025 11:00:00.000 +0100\t203.0.113.9 GET /login?user=admin 401 probe/1.0 (x) 9",
        ),
    ],
)
def test_a_servers_own_format_is_followed(read_text, log_format, line):
    assert read_text(line, log_format=log_format)[0] == [PROBE]


def test_keys_of_json_can_be_named(tmp_path, read_text):
    record = {"who": {"v4": "203.0.113.9"}, "ip": "10.0.0.5", "at": ISO, "status": 401}
    line = json.dumps(record | {"request": GET.strip('"'), "browser": "probe/1.0 (x)"})
    fields = ["client=who.v4", "time=at", "agent=browser", "query=absent"]
    assert read_text(line, fields=fields) == (
        [PROBE],
        "--field 'query=absent': no line has that key",
    )
    with pytest.raises(InputError, match=r"line 1, '\{\"who.*--field PART=KEY"):
        read_text(line)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--log-format", " - [] "), "no client or time or request or status.*single quotes"),
        (("--log-format", "'$status"), "no closing quotation"),
        (("--log-format", "%h %t %r %s"), "not in the format of --log-format"),
        (("--field", "colour=red"), "PART is client, forwarded"),
        (("--trust-proxy", "proxy"), "--trust-proxy: 'proxy'"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        command("import", "access", CASES / "xff_tail.log", "--dry-run", *options)


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
def test_compression_is_known_by_contents_and_a_cut_is_refused(tmp_path, kind):
    path = tmp_path / "misnamed.gz"
    with xopen(path, "wb", format=kind, threads=0) as file:
        file.write(COMBINED.encode())
    assert read(path)[0] == [PROBE]
    path.write_bytes(path.read_bytes()[:-7])
    with pytest.raises(InputError, match="cut short or damaged"):
        read(path)


def test_every_log_in_a_zip_archive_is_read(tmp_path):
    path = tmp_path / "logs.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, pack in {
            10: gzip.compress,
            9: bz2.compress,
            2: lzma.compress,
            1: bytes,
        }.items():
            archive.writestr(f"a/log.{number}", pack(f"{COMMON[:-5]}{400 + number} 5".encode()))
        archive.writestr("__MACOSX/a/._log.1", b"\0\5\26\7")
    assert [each.status_code for each in read(path)[0]] == [401, 402, 409, 410]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="cut short or damaged"):
        read(path)
