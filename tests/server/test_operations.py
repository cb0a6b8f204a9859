"""Capacity, idle time, the token, metrics, logs, workers and shutdown, on servers of their own."""

import json
from contextlib import ExitStack

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from servers import eventually, serve
from sockets import raw_session
from websockets.exceptions import ConnectionClosed, InvalidStatus

from blueteam_env.client import BlueteamEnv, RemoteEnv
from blueteam_env.errors import InputError

TOKEN = "open sesame/1"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
SUBMIT = {"action_type": "submit_report"}
CREATE = {"jsonrpc": "2.0", "id": 1, "method": "openenv/session/create"}


def metric(url, name, **labels):
    text = httpx.get(f"{url}/metrics", headers=BEARER).text
    return sum(
        sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == name and sample.labels.items() >= labels.items()
    )


@pytest.fixture(scope="module")
def small_server():
    limits = {"BLUETEAM_MAX_SESSIONS": "3", "BLUETEAM_IDLE_SECONDS": "4", "BLUETEAM_TOKEN": TOKEN}
    with serve(env=limits) as server:
        yield server


@pytest.fixture
def small(small_server):
    eventually(lambda: metric(small_server.url, "blueteam_sessions") == 0)
    return small_server


def test_everything_but_health_needs_the_token(small):
    assert httpx.get(f"{small.url}/health").status_code == 200
    paths = httpx.get(f"{small.url}/openapi.json", headers=BEARER).json()["paths"]
    guarded = {*paths, "/docs", "/openapi.json", "/web/../tasks"} - {"/health"}
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}):
        with httpx.Client(base_url=small.url, headers=headers) as http:
            statuses = {
                http.request(verb, p).status_code for p in guarded for verb in ("GET", "POST")
            }
        assert statuses == {401}
    with pytest.raises(InvalidStatus, match="401"), raw_session(small.ws_url):
        pass
    with RemoteEnv(small.url) as env, pytest.raises(InputError, match="BLUETEAM_TOKEN"):
        env.reset()


def test_clients_and_browsers_can_send_the_token(small, configure):
    with RemoteEnv(small.url, token=TOKEN) as env:
        assert env.reset().task_id == "packet/easy"
    configure(token=TOKEN)
    with BlueteamEnv(small.url) as client:
        assert client.reset().observation.task_id == "packet/easy"
    offers = ["blueteam", f"bearer.{TOKEN.encode().hex()}"]
    with raw_session(small.ws_url, subprotocols=offers) as session:
        assert (session.socket.subprotocol, session.state()["step_count"]) == ("blueteam", 0)


def test_episodes_are_counted_and_logged_once_each(small):
    labels = {"task": "gateway/medium"}
    with RemoteEnv(small.url, token=TOKEN) as env:
        env.reset("gateway/medium", seed=8, episode_id="left\nbehind")
        env.reset("gateway/medium", seed=9, episode_id="finished")
        env.step({"action_type": "dance"})
        env.step(SUBMIT)
    assert metric(small.url, "blueteam_step_seconds_count", **labels) == 2
    assert metric(small.url, "blueteam_episodes_total", outcome="abandoned", **labels) == 1
    assert metric(small.url, "blueteam_score_bucket", le="0.0", **labels) == 1
    lines = [json.loads(x) for x in small.log.read_text().splitlines() if "gateway/medium" in x]
    fields = ("episode_id", "index", "outcome", "steps", "mistakes", "score")
    assert [tuple(line[name] for name in fields) for line in lines] == [
        ("left\nbehind", 8, "abandoned", 0, 0, None),
        ("finished", 9, "submitted", 2, 1, 0),
    ]


def test_a_full_server_refuses_then_frees_idle_sessions_of_every_kind(small):
    with ExitStack() as stack:
        http = stack.enter_context(httpx.Client(base_url=small.url, headers=BEARER))
        refused = stack.enter_context(RemoteEnv(small.url, token=TOKEN))
        http.post("/reset", headers={"X-Session-Id": "finished"})
        http.post("/step", json=SUBMIT, headers={"X-Session-Id": "finished"})
        idle = stack.enter_context(raw_session(small.ws_url, additional_headers=BEARER))
        idle.state()
        assert "session_id" in http.post("/mcp", json=CREATE).json()["result"]
        assert http.post("/reset").is_success  # in the place of the finished one

        full = http.post("/reset", headers={"X-Session-Id": "one too many"})
        assert (full.status_code, "capacity" in full.json()["detail"]) == (503, True)
        with pytest.raises(ConnectionError, match="capacity"):
            refused.reset()

        with pytest.raises(ConnectionClosed, match="idle for more than 4 seconds"):
            idle.next_frame()
        eventually(lambda: metric(small.url, "blueteam_sessions") == 0)
        assert "expired" in http.post("/step", json=SUBMIT).json()["detail"]
        assert refused.reset().task_id == "packet/easy"
    assert "Traceback" not in small.log.read_text()


def test_a_client_that_sends_and_never_reads_is_freed(small):
    with raw_session(small.ws_url, additional_headers=BEARER, max_queue=1, close_timeout=0) as deaf:
        for _ in range(2000):
            deaf.socket.send('{"type": "reset"}')
        eventually(lambda: metric(small.url, "blueteam_sessions") == 1)
        eventually(lambda: metric(small.url, "blueteam_sessions") == 0)
        assert metric(small.url, "blueteam_reset_seconds_count", task="packet/easy") < 2000


def test_sigterm_lets_running_episodes_finish_and_refuses_new_ones():
    with serve(env={"BLUETEAM_GRACE_SECONDS": "120"}) as server, RemoteEnv(server.url) as env:
        env.reset("t1_login")
        with raw_session(server.ws_url) as waiting:
            server.process.terminate()
            eventually(lambda: httpx.get(f"{server.url}/health").status_code == 503)
            assert waiting.reset()["code"] == "CAPACITY_REACHED"
        assert httpx.post(f"{server.url}/reset").status_code == 503
        with RemoteEnv(server.url) as late, pytest.raises(ConnectionError, match="503"):
            late.reset()
        assert env.step({"action_type": "list_dir", "path": "/"}).action_error is None
        assert env.step(SUBMIT).done
        server.process.wait(60)
        with pytest.raises(ConnectionError):
            env.step(SUBMIT)


def test_several_workers_play_over_ws_refuse_stateful_http_and_sum_the_metrics_of_the_living():
    with serve("--workers", 2) as server:
        supervisor = psutil.Process(server.process.pid)
        for _ in range(6):
            with RemoteEnv(server.url) as env:
                env.reset("gateway/easy")
                env.step(SUBMIT)
        assert metric(server.url, "blueteam_episodes_total") == 6
        for refusal in (
            httpx.post(f"{server.url}/reset"),
            httpx.get(f"{server.url}/state"),
            httpx.post(f"{server.url}/mcp", json=CREATE),
        ):
            assert (refusal.status_code, "worker" in refusal.json()["detail"]) == (409, True)

        eventually(lambda: metric(server.url, "blueteam_sessions") == 0)
        with raw_session(server.ws_url) as session:
            session.state()
            assert metric(server.url, "blueteam_sessions") == 1
            (worker,) = (
                child
                for child in supervisor.children()
                if session.socket.local_address in [each.raddr for each in child.net_connections()]
            )
            supervisor.suspend()  # as when it waits for a health check, and buries nobody
            worker.kill()
            eventually(lambda: worker.status() == psutil.STATUS_ZOMBIE)
        try:
            assert metric(server.url, "blueteam_sessions") == 0
            assert metric(server.url, "blueteam_episodes_total") == 6
        finally:
            supervisor.resume()
