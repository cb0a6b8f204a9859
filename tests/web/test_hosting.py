"""The page behind nginx, https, a prefix and a token, with a plug-in and hostile evidence."""

import base64
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import httpx
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hunts import ROWS, write_hunt, write_tables
from playwright.sync_api import expect
from programs import program
from servers import ROOT, free_port, serve
from tiny_environment import ENVIRONMENT
from visitors import solution
from websockets.sync.client import connect

from blueteam_env.envs.registry import Registry
from blueteam_env.server import web

TOKEN = "open sesame/+="
SEATS = 3
PAYLOAD = "<img src=x onerror=alert(1)>"
SQL_PAYLOAD = f"{PAYLOAD}' OR 1 --\n' OR 1 --"
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location /lab/blue/ {{
            proxy_pass {upstream}/;
            proxy_http_version 1.1;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection $http_connection;
        }}
    }}
}}
"""


def write_hostile_scenarios(folder):
    def bundled(task):
        return json.loads(Registry().find(task).task.file.read_text())

    host = bundled("host/t1_login")
    times = dict.fromkeys(("mtime", "ctime"), host["collected_at"])
    host["files"][f"/{PAYLOAD}"] = times | {"base64": base64.b64encode(PAYLOAD.encode()).decode()}
    gateway = bundled("gateway/easy") | {"alert": PAYLOAD}
    for request in gateway["backlog"][-50:]:
        request.update(path=f"/{PAYLOAD}", user_agent=PAYLOAD)
    (folder / "files.json").write_text(json.dumps(host))
    (folder / "requests.json").write_text(json.dumps(gateway))
    tables = write_hunt(folder, "logs") / "logs.sqlite"
    tables.unlink()
    hostile = {"event_id": 9, "host": PAYLOAD, "CommandLine": SQL_PAYLOAD, "Image": "x" * 8000}
    write_tables(tables, ROWS | {"sysmon_process": [*ROWS["sysmon_process"], hostile]})
    capture = (ROOT / "pcaps/medium_task.pcap").read_bytes()
    as_long = b"Mozilla/5.0 (Windows NT 10.0"
    (folder / "capture.pcap").write_bytes(capture.replace(as_long, PAYLOAD.encode()))
    shutil.copy(ROOT / "pcaps/medium_task.json", folder / "capture.json")


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    scenarios, site = tmp_path_factory.mktemp("scenarios"), tmp_path_factory.mktemp("site")
    write_hostile_scenarios(scenarios)
    (plug_in := site / "doors-1.dist-info").mkdir()
    (plug_in / "METADATA").write_text("Name: doors\nVersion: 1\n")
    (plug_in / "entry_points.txt").write_text(
        "[blueteam_env.environments]\ndoors = tiny_environment:ENVIRONMENT\n"
    )
    inherited = filter(None, [os.environ.get("PYTHONPATH")])
    env = {
        "PYTHONPATH": os.pathsep.join(map(str, [site, ROOT / "tests/support", *inherited])),
        "BLUETEAM_TOKEN": TOKEN,
        "BLUETEAM_MAX_SESSIONS": str(SEATS),
    }
    with serve("--scenarios", scenarios, env=env) as server:
        yield server


@pytest.fixture(scope="module")
def proxied(private, tmp_path_factory):
    nginx = program("nginx")
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    subprocess.run(
        [program("openssl"), *request.split()], cwd=folder, check=True, capture_output=True
    )
    (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=private.url))
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        while process.poll() is None and not is_listening(port):
            time.sleep(0.05)
        yield f"https://127.0.0.1:{port}/lab/blue"
        process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def enter(visit, private):
    def with_token(query, base=private.url, tokens=(TOKEN,)):
        visitor = visit(f"{base}/?{query}", expected_error="401")
        for token in tokens:
            visitor.page.get_by_label("Token", exact=True).fill(token)
            visitor.click("Connect")
        return visitor

    return with_token


def test_it_works_over_https_behind_a_prefix_and_a_token(enter, proxied):
    visitor = enter("task=host/t1_login&seed=1", proxied, tokens=("wrong", TOKEN))
    report = solution("host/t1_login", 1)[0]["report"]
    visitor.type("Initial address", report["initial_ip"])
    visitor.page.reload()
    visitor.page.get_by_label("Token", exact=True).fill(TOKEN)
    visitor.click("Connect")
    visitor.click("Submit report")
    visitor.scores(0.5)
    expect(visitor.named("list", "Missed")).to_have_text(f"user {report['compromised_user']}")
    assert visitor.page.url == f"{proxied}/web?task=host/t1_login&seed=1"


def test_a_plugged_in_environment_gets_a_form_from_its_verbs(enter):
    registry = Registry()
    registry.add(ENVIRONMENT)
    door = registry.find("doors/forced").scenario(("train", 4)).key
    visitor = enter("task=doors/forced&seed=4")
    visitor.named("form", "Action").get_by_role("textbox", name="Door").fill(door)
    visitor.click("Run")
    expect(visitor.named("region", "Output").locator("pre").last).to_have_text("forced")
    visitor.page.locator("aside").get_by_role("textbox", name="Door").fill(door)
    visitor.click("Submit report")
    visitor.scores(1)


def assert_shown_as_text(visitor, *places):
    for place in places:
        expect(visitor.page.locator(place).filter(has_text=PAYLOAD).first).to_be_attached()
    expect(visitor.page.locator("img:not(h1 img)")).to_have_count(0)


def test_payloads_in_requests_are_text(enter):
    visitor = enter("task=gateway/requests")
    visitor.rows("Requests").first.click()
    visitor.click("Draft a rule for this user agent")
    visitor.click("Add rule")
    assert_shown_as_text(visitor, "#brief", ".bars", "td", ".request", ".items", "#last-step")
    visitor.click("Draft a rule for this user agent")
    visitor.click("What would it match?")
    assert_shown_as_text(visitor, "[aria-label=Groups]", ".transcript")


def test_payloads_in_files_are_text(enter):
    visitor = enter("task=host/files")
    visitor.click(PAYLOAD, "treeitem")
    assert_shown_as_text(visitor, ".tree", ".file-header", "[aria-label=Lines]", "td.wide")
    visitor.type("Pattern", "onerror")
    visitor.click("Search")
    assert_shown_as_text(visitor, "[aria-label='Matching lines']")
    visitor.type("Under", f"/etc/{PAYLOAD}")
    visitor.click("Search")
    assert_shown_as_text(visitor, "#last-error")


def test_payloads_in_tables_are_text_in_the_page_and_literals_in_its_queries(enter):
    visitor = enter("task=siem/logs")
    visitor.type("SQL", "SELECT event_id, time, host, CommandLine FROM sysmon_process")
    visitor.spend("Run")
    for pivot in "Only this", "Find everywhere":
        visitor.rows("Results").last.locator("td").last.click()
        visitor.spend(pivot)
        expect(visitor.rows("Results").locator("td:first-child")).to_have_text(["9"])
    visitor.rows("Results").dblclick()
    visitor.page.locator("dialog").get_by_role("button", name=PAYLOAD, exact=True).click()
    visitor.click("Cite event")
    visitor.click("Add machine")
    assert_shown_as_text(
        visitor, "td", ".pivots", ".history", ".code-editor pre", ".items", ".tokens"
    )
    expect(visitor.named("button", "Watch the guide")).to_have_count(0)


def test_payloads_in_packets_are_text(enter):
    visitor = enter("task=packet/capture")
    visitor.type("Display filter", f'frame contains "{PAYLOAD}"')
    visitor.click("Apply")
    visitor.sees("#last-step", "list_packets")
    visitor.rows("Packets").first.click()
    visitor.type("Session name", PAYLOAD)
    visitor.click("Group as a session")
    visitor.click("Inspect payload")
    assert_shown_as_text(visitor, "[aria-label=Payload]", ".items")
    visitor.click("Follow stream")
    assert_shown_as_text(visitor, ".stream")
    visitor.click("Conversations", "tab")
    visitor.choose("Group by", "user_agent")
    visitor.click("List conversations")
    assert_shown_as_text(visitor, "[aria-label='Groups of conversations']")


def test_the_browser_refuses_inline_script_and_markup(visit, server):
    page = visit(f"{server.url}/web", expected_error="Trusted").page
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("(markup) => document.body.innerHTML = markup", PAYLOAD)
    policy = httpx.get(f"{server.url}/web", trust_env=False).headers["content-security-policy"]
    assert "script-src 'self';" in policy


def test_a_full_server_says_so_and_is_tried_again(enter, private):
    with ExitStack() as seats:
        for _ in range(SEATS):
            headers = {"Authorization": f"Bearer {TOKEN}"}
            seats.enter_context(connect(private.ws_url, additional_headers=headers, proxy=None))
        visitor = enter("task=host/t1_login")
        visitor.sees("#notice", "The server is full")
    visitor.click("Start again")
    visitor.has_steps(30)


def test_the_analyst_needs_the_token_and_keeps_off_a_users_own_scenario(private):
    url = f"{private.url}/workbench/analyst?task_id=host/files"
    assert httpx.get(url, trust_env=False).status_code == 401
    refusal = httpx.get(url, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False)
    assert refusal.json() == {"detail": "no reference analyst may be watched on host/files"}
    url = f"{private.url}/workbench/guide?task_id=siem/logs"
    assert httpx.get(url, trust_env=False).status_code == 401
    refusal = httpx.get(url, headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False)
    assert refusal.json() == {"detail": "no guide may be watched on siem/logs"}


@pytest.mark.parametrize(("setting", "status"), [("", 200), ("true", 200), ("False", 404)])
@pytest.mark.parametrize("root_path", ["", "/lab"])
def test_the_page_is_on_unless_turned_off(monkeypatch, setting, status, root_path):
    monkeypatch.setenv("ENABLE_WEB_INTERFACE", setting)
    web.install(app := FastAPI(), Registry())
    client = TestClient(app, root_path=root_path)
    for path in "/", "/web", "/web/", "/web/main.js", "/workbench/catalogue":
        assert client.get(root_path + path).status_code == status
