"""The shipped nginx configuration, in front of two real servers."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import httpx
import pytest
from programs import program
from servers import ROOT, blueteam, free_port, running, serve
from sockets import raw_session


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The router and its replicas. Only the addresses and the scratch folder are not as shipped."""
    nginx = program("nginx")
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    with ExitStack() as stack:
        replicas = [stack.enter_context(serve()) for _ in range(2)]
        shipped = (ROOT / "deploy/nginx/nginx.conf").read_text()
        local = shipped.replace("/tmp/", f"{folder}/").replace("8080", f"127.0.0.1:{port}")
        (folder / "nginx.conf").write_text(local)
        (folder / "conf.d").mkdir()
        (folder / "conf.d/replicas.servers").write_text(
            "".join(f"server {x.url.removeprefix('http://')} max_fails=0;\n" for x in replicas)
        )
        command = [nginx, "-e", "stderr", "-c", folder / "nginx.conf", "-g", "daemon off;"]
        yield stack.enter_context(running(command, port)), replicas


def episodes_ended(replica):
    return replica.log.read_text().count('"event": "episode"')


def task_of(server, headers):
    return httpx.get(f"{server.url}/state", headers=headers).json()["task_id"]


def test_http_requests_stay_with_their_session_and_sessions_spread(cluster):
    router, replicas = cluster
    homes = set()
    for headers in [{}, *({"X-Session-Id": f"session-{number}"} for number in range(24))]:
        with httpx.Client(base_url=router.url, headers=headers) as http:
            http.post("/reset", json={"task_id": "host/t1_login"})
            for _ in range(4):
                http.post("/step", json={"action_type": "list_dir", "path": "/"})
            assert http.get("/state").json()["step_count"] == 4
        (home,) = [each.url for each in replicas if task_of(each, headers)]
        homes.add(home)
    assert len(homes) == 2


def test_sockets_spread_unless_they_name_a_session(cluster):
    router, replicas = cluster

    def replicas_used(**options):
        before = [episodes_ended(each) for each in replicas]
        for _ in range(24):
            with raw_session(router.ws_url, **options) as session:
                session.reset(task_id="host/t1_login")
                assert session.step("submit_report")["done"]
        return sum(episodes_ended(x) > count for x, count in zip(replicas, before, strict=True))

    assert replicas_used() == 2
    assert replicas_used(additional_headers={"X-Session-Id": "one group"}) == 1


def test_an_evaluation_outlives_a_killed_replica_with_the_same_scores(cluster, tmp_path):
    router, (doomed, survivor) = cluster
    options = [
        "eval",
        "--agent",
        "reference",
        "--tasks",
        "host/t3_timeline,gateway/easy",
        "-n",
        "16",
    ]
    calm = blueteam(*options, "--json", "--out", tmp_path / "calm")
    command = [sys.executable, "-m", "blueteam_env", *options, "--json", "--url", router.url]
    before = episodes_ended(doomed)
    with subprocess.Popen([*command, "--out", tmp_path / "hit"], stdout=subprocess.PIPE) as run:
        while run.poll() is None and episodes_ended(doomed) < before + 5:
            time.sleep(0.005)
        doomed.process.kill()
        at_the_kill = episodes_ended(survivor)
        report = json.loads(run.communicate(timeout=240)[0])

    assert episodes_ended(survivor) > at_the_kill, "the run was over before the kill"
    assert (run.returncode, report["tasks"]) == (0, json.loads(calm.stdout)["tasks"])
    assert played(tmp_path / "hit") == played(tmp_path / "calm")


def played(folder):
    records = map(json.loads, (folder / "episodes.jsonl").read_text().splitlines())
    return sorted((x["task_id"], x["index"], x["score"], x["outputs"]) for x in records)
