"""The workflows that users of the three single-purpose environments already have."""

import asyncio
import uuid

import httpx
import pytest
from openenv.core.env_server.types import Action, Observation

from forensic_shell import ForensicShellAction, ForensicShellEnv
from forensic_shell.models import ForensicReport, ForensicShellObservation, TimelineEvent
from network_forensics import (
    NetworkForensicsAction,
    NetworkForensicsEnv,
    NetworkForensicsObservation,
)


class AlreadyRunning:
    """A provider whose "container" is the test server."""

    def __init__(self, url):
        self.url, self.events = url, []

    def start_container(self, image):
        self.events.append(image)
        return self.url

    def wait_for_ready(self, url):
        assert httpx.get(f"{url}/health").is_success

    def stop_container(self):
        self.events.append("stopped")


def test_inspecting_a_packet_reveals_it(server):
    with NetworkForensicsEnv(base_url=server.url) as env:
        before = env.reset().observation
        action = NetworkForensicsAction(action_type="inspect_packet", packet_id="pkt_0008")
        after = env.step(action).observation
    assert isinstance(action, Action)
    assert isinstance(after, NetworkForensicsObservation)
    assert isinstance(after, Observation)
    assert (before.task_id, len(before.visible_packets)) == ("packet/easy", 100)
    assert (after.step_number, after.steps_remaining) == (1, 39)
    hidden, shown = before.visible_packets[7], after.visible_packets[7]
    assert (hidden.packet_id, hidden.is_revealed, hidden.full_payload) == ("pkt_0008", False, None)
    assert shown.is_revealed
    assert shown.full_payload is not None


def test_from_env_works_in_a_with_block(server):
    provider = AlreadyRunning(server.url)
    with NetworkForensicsEnv.from_env("someone/blueteam", provider=provider) as env:
        env.reset()
        action = NetworkForensicsAction(action_type="flag_as_suspicious", packet_id="pkt_0008")
        assert env.step(action).observation.flagged_packet_ids == ["pkt_0008"]
    assert provider.events == ["registry.hf.space/someone-blueteam:latest", "stopped"]


def test_from_env_can_be_awaited_or_entered_asynchronously(server):
    async def main():
        awaited = await ForensicShellEnv.from_env("a/b", provider=AlreadyRunning(server.url))
        first = await awaited.reset()
        await awaited.close()
        async with ForensicShellEnv.from_docker_image("i", AlreadyRunning(server.url)) as entered:
            return first, await entered.reset()

    assert {each.observation.task_id for each in asyncio.run(main())} == {"host/t1_login"}


def test_the_first_host_task_is_solved_by_naming_alice(server):
    async def main():
        async with ForensicShellEnv(base_url=server.url) as env:
            await env.reset(task_id="t1_login")
            listing = await env.step(ForensicShellAction(action_type="list_dir", path="/var/log"))
            log = await env.step(
                ForensicShellAction(action_type="read_file", path="/var/log/auth.log")
            )
            report = ForensicReport(compromised_user="alice", initial_ip="198.51.100.77")
            last = await env.step(ForensicShellAction(action_type="submit_report", report=report))
            return listing, log, last

    listing, log, last = asyncio.run(main())
    assert isinstance(log.observation, ForensicShellObservation)
    assert "auth.log" in listing.observation.output
    assert (log.reward, log.observation.action_error) == (0, None)
    assert f"{last.reward:.3f} {last.done}" == "1.000 True"


def test_reciting_the_phases_earns_their_weight_on_the_bundled_timeline(server):
    phases = ["login", "recon", "privesc", "persistence", "exfil"]
    report = ForensicReport(timeline=[TimelineEvent(phase=phase) for phase in phases])
    with ForensicShellEnv(base_url=server.url) as env:
        env.reset(task_id="t3_timeline")
        last = env.step(ForensicShellAction(action_type="submit_report", report=report))
    assert last.reward == pytest.approx(0.4)


def test_the_gateway_is_defended_over_plain_http(server):
    with httpx.Client(base_url=server.url, headers={"X-Session-Id": uuid.uuid4().hex}) as http:
        assert http.post("/reset", json={"task_id": "easy"}).is_success
        state = http.get("/state").json()
        logins = [each["ip"] for each in state["recent_requests"] if each["path"] == "/login"]
        loudest = max(set(logins), key=logins.count)
        assert http.get("/grader").json()["score"] == 0
        step = http.post("/step", json={"action_type": "add_rate_limit", "target_ip": loudest})
        grade = http.get("/grader").json()
    assert (state["task_id"], len(state["recent_requests"])) == ("gateway/easy", 100)
    fields = {"ip", "method", "path", "user_agent", "query_string", "status_code"}
    assert state["recent_requests"][0].keys() >= fields
    assert step.json()["reward"] == 1
    assert loudest in step.json()["observation"]["active_rules"][0]
    assert (grade["score"], grade["done"]) == (1, False)
    assert "techniques" not in grade["breakdown"]
