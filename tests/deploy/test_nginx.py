"""The shipped nginx configuration, in front of two real servers."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import httpx
import pytest
from programs import program
from servers import ROOT, blueteam, eventually, free_port, running, serve
from sockets import raw_session


def router_for(replicas, folder):
    """Only the addresses and the scratch folder are not as shipped."""
    port = free_port()
    shipped = (ROOT / "deploy/nginx/nginx.conf").read_text()
    local = shipped.replace("/tmp/", f"{folder}/").replace("8080", f"127.0.0.1:{port}")
    (folder / "nginx.conf").write_text(local)
    (folder / "conf.d").mkdir()
    (folder / "conf.d/replicas.servers").write_text(
        "".join(f"server {x.url.removeprefix('http://')} max_fails=0;\n" for x in replicas)
    )
    options = ["-e", "stderr", "-c", folder / "nginx.conf", "-g", "daemon off;"]
    return running([program("nginx"), *options], port)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The router and its replicas."""
    program("nginx")
    with ExitStack() as stack:
        replicas = [stack.enter_context(serve()) for _ in range(2)]
        yield stack.enter_context(router_for(replicas, tmp_path_factory.mktemp("nginx"))), replicas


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


def test_new_episodes_go_past_a_draining_replica_while_its_own_finish(cluster, tmp_path):
    look = {"action_type": "list_dir", "path": "/"}
    variables = {"BLUETEAM_GRACE_SECONDS": "120", "BLUETEAM_MAX_SESSIONS": "3"}
    with (
        serve(env=variables) as leaving,
        router_for([leaving, cluster[1][1]], tmp_path) as router,
        httpx.Client(base_url=router.url, verify=False) as http,
    ):

        def post(route, name, **body):
            return http.post(route, json=body, headers={"X-Session-Id": f"drain-{name}"})

        def holds(name):
            state = http.get(f"{leaving.url}/state", headers={"X-Session-Id": f"drain-{name}"})
            return state.json()["task_id"] is not None

        # A replica that is only full is not passed over, since the steps would still come to it.
        statuses = {
            name: post("/reset", name, task_id="t1_login").status_code for name in range(40)
        }
        finishing, restarting, _ = filter(holds, statuses)
        newcomers = [name for name, status in statuses.items() if status == 503]
        assert newcomers

        leaving.process.terminate()
        eventually(lambda: http.get(f"{leaving.url}/health").status_code == 503)
        for name in (restarting, *newcomers):
            assert post("/reset", name, task_id="t2_modified").status_code == 200
            seen = post("/step", name, **look).json()["observation"]
            assert (seen["task_id"], seen["steps_remaining"]) == ("host/t2_modified", 29)
        rpc = {"jsonrpc": "2.0", "id": 1}
        created = post("/mcp", finishing, **rpc, method="openenv/session/create").json()["result"]
        assert (
            "result" in post("/mcp", finishing, **rpc, method="tools/list", params=created).json()
        )
        assert post("/step", finishing, action_type="submit_report").json()["done"]
        leaving.process.kill()
        seen = post("/step", restarting, **look).json()["observation"]
        assert seen["steps_remaining"] == 28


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
