"""The memory limit, on a plug-in that knows nothing of it."""

import asyncio
import gc
import json
import socket
import threading
import tracemalloc
import weakref
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import httpx
import pytest
import tiny_environment
from everything import REGISTRY
from servers import eventually, hosted
from sockets import raw_session

from blueteam_env.client import RemoteEnv
from blueteam_env.envs.environment import Task
from blueteam_env.envs.registry import Registry
from blueteam_env.envs.verbs import verb
from blueteam_env.errors import BlueteamError
from blueteam_env.scenarios.files import write_files
from blueteam_env.server.session_table import SessionTable

MB = 1_000_000
SUBMIT = {"action_type": "submit_report"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Warehouse(tiny_environment.Building):
    footage: list = field(default_factory=lambda: [bytes(MB)])


class Mapped(Warehouse):
    def memory_bytes(self):
        return 5 * MB


class Watching(tiny_environment.DoorEpisode):
    @verb()
    def index_footage(self) -> str:
        """Build an index that the scenario keeps."""
        self.scenario.footage.append(bytes(6 * MB))
        return "Indexed."

    @verb()
    def take_notes(self) -> str:
        """Write something that the episode keeps."""
        self.notes = bytes(6 * MB)
        return "Noted."


class Site:
    """Counts the scenarios that are made, and knows which of them are still in memory."""

    def __init__(self):
        self.made, self.alive, self.open = 0, weakref.WeakSet(), threading.Event()
        self.open.set()
        tasks = [Task(name, "", 12, "tiny_environment:generate") for name in ("forced", "mapped")]
        self.registry = Registry()
        self.registry.add(replace(tiny_environment.ENVIRONMENT, episode=Watching, tasks=tasks))

    def generate(self, tier, draw):
        self.made += 1
        self.open.wait(60)
        scenario = (Mapped if tier == "mapped" else Warehouse)(tier=tier, key="a", log={"a": "b"})
        self.alive.add(scenario)
        return scenario


@pytest.fixture
def site(monkeypatch, configure):
    """A limit of 11 MB. With room for growth, a scenario of 1 MB counts for 3."""
    configure(max_memory_mb=11)
    monkeypatch.setattr(tiny_environment, "generate", (site := Site()).generate)
    return site


@pytest.fixture
def url(site):
    with hosted(site.registry) as url:
        yield url


@pytest.fixture
def post(url):
    with httpx.Client(base_url=url, trust_env=False, verify=False) as http:

        def send(path, name, **body):
            method = "POST" if body else "GET"
            return http.request(method, path, json=body, headers={"X-Session-Id": str(name)})

        yield send


def resets(post, seeds, task="forced"):
    return [post("/reset", seed, task_id=task, seed=seed).status_code for seed in seeds]


def sessions(post):
    (line,) = (x for x in post("/metrics", "").text.splitlines() if x.startswith("blueteam_sess"))
    return float(line.split()[1])


def test_a_full_server_refuses_clearly_and_serves_again_once_an_episode_ends(site, url, post):
    assert resets(post, range(6)) == [200] * 3 + [503] * 3
    refusal = post("/reset", "late", task_id="forced", seed=9)
    assert "BLUETEAM_MAX_MEMORY_MB is 11" in refusal.json()["detail"]
    assert refusal.headers["Retry-After"]
    assert (site.made, sessions(post)) == (3, 3)
    with RemoteEnv(url) as env:
        with pytest.raises(ConnectionError, match="memory"):
            env.reset("forced", seed=9)
        assert not env.reset("forced", seed=2).done  # it shares a scenario that is held
        assert post("/step", 0, **SUBMIT).json()["done"]
        assert not env.reset("forced", seed=9).done
    assert post("/grader", 0).json()["done"]


def test_a_reset_may_take_the_room_of_its_last_episode_which_survives_a_refusal(post):
    resets(post, range(3))
    assert post("/reset", 0, task_id="forced", seed=7, episode_id="kept").status_code == 200
    assert post("/reset", 0, task_id="mapped", seed=8).status_code == 503
    assert post("/state", 0).json()["episode_id"] == "kept"
    assert resets(post, [9]) == [503]


def test_finished_sessions_keep_their_grades_and_not_their_scenarios(site, post):
    for seed in range(12):
        assert resets(post, [seed]) == [200]
        post("/step", seed, door="a", **SUBMIT)
    assert len(site.alive) == 3
    assert [post("/grader", seed).json()["score"] for seed in range(12)] == [1] * 12
    assert "over" in post("/step", 0, **SUBMIT).json()["detail"]
    assert (resets(post, [11]), site.made) == ([200], 12)  # the latest are still cached


def test_a_socket_that_closes_gives_its_room_back(url, post):
    with RemoteEnv(url) as env:
        env.reset("forced", seed=9)
        assert resets(post, range(3)) == [200, 200, 503]
    eventually(lambda: resets(post, [2]) == [200])


def test_a_scenario_may_state_its_weight(post):
    assert resets(post, range(3), "mapped") == [200, 200, 503]


def test_a_scenario_over_the_limit_can_be_played_by_a_group_and_beside_no_other(site, configure):
    configure(max_memory_mb=2)
    with hosted(site.registry) as url, ExitStack() as stack:
        one, two, three = (stack.enter_context(RemoteEnv(url)) for _ in range(3))
        assert one.reset("mapped", seed=1) == two.reset("mapped", seed=1)
        with pytest.raises(ConnectionError, match="memory"):
            three.reset("mapped", seed=2)


@pytest.mark.parametrize("growing", ["index_footage", "take_notes"])
def test_what_play_adds_is_counted_and_expected_of_the_next(site, growing):
    async def play():
        table = SessionTable(site.registry)
        first, second = [await table.open_named(name) for name in "ab"]
        await first.start({"task_id": "forced", "seed": 1})
        await table.memory.weigh_again()
        await first.act({"action_type": growing})
        await table.memory.weigh_again()
        with pytest.raises(BlueteamError, match="memory"):
            await second.start({"task_id": "forced", "seed": 2})

    asyncio.run(play())


def test_finished_sessions_give_way_once_they_hold_a_tenth_of_the_limit(site):
    async def play():
        table = SessionTable(site.registry)
        heavy = await table.open_named("heavy")
        await heavy.start({"task_id": "forced"})
        await heavy.act({"action_type": "take_notes"})
        await table.memory.weigh_again()
        await heavy.act(SUBMIT)
        await table.open_named("new")
        return table.named("heavy")

    assert asyncio.run(play()) is None


@pytest.mark.parametrize("task_id", ["packet/easy", "host/t1_login", "gateway/easy"])
def test_a_weight_is_near_what_the_allocator_says(task_id):
    from blueteam_env.server.weighing import Scales

    task = REGISTRY.find(task_id)
    task.scenario(("train", 1))  # loads the generator's own data
    tracemalloc.start()
    try:
        scenario = task.scenario(("train", 1))
        gc.collect(1)
        allocated, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 0.7 < Scales().weigh(scenario) / allocated < 1.4


def test_no_scenario_is_built_for_a_client_that_has_left(site, url, post):
    site.open.clear()
    port, ws_url = int(url.rpartition(":")[2]), url.replace("http", "ws") + "/ws"

    def reset(seed):
        return {"type": "reset", "data": {"task_id": "forced", "seed": seed}}

    with raw_session(ws_url) as patient:
        patient.socket.send(json.dumps(reset(0)))
        eventually(lambda: site.made == 1)
        for seed, last_words in enumerate([[], ['{"type": "close"}']], start=1):
            with raw_session(ws_url, close_timeout=0.1) as hasty:
                hasty.state()
                for frame in (json.dumps(reset(seed)), *last_words):
                    hasty.socket.send(frame)
        with socket.create_connection(("127.0.0.1", port)) as hasty:
            body = json.dumps(reset(3)["data"])
            head = f"POST /reset HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
            hasty.sendall((head + body).encode())
            eventually(lambda: sessions(post) == 4)
            hasty.shutdown(socket.SHUT_WR)
            assert hasty.recv(1) == b""
        with raw_session(ws_url) as eager:  # it has not left, but has sent frames ahead
            for frame in (reset(4), {"type": "step", "data": SUBMIT}, {"type": "close"}):
                eager.socket.send(json.dumps(frame))
            eventually(lambda: sessions(post) == 5)
            site.open.set()
            assert [eager.next_frame()["data"]["done"] for _ in range(2)] == [False, True]
        assert patient.next_frame()["type"] == "observation"
    assert site.made == 2


def test_a_bad_file_is_the_logs_business_and_spoils_no_other_task(tmp_path, caplog):
    task = REGISTRY.find("packet/easy")
    write_files(tmp_path, "mine", task.environment.files_of(task.scenario()) | {".pcap": b"?"})
    with hosted(Registry(tmp_path)) as url, RemoteEnv(url) as env:
        with pytest.raises(BlueteamError, match=r"^packet/mine cannot be loaded; see the server's"):
            env.reset("mine")
        assert env.reset("packet/easy").steps_remaining == 40
    assert "mine.pcap" in caplog.text
