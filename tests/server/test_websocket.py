import json

import httpx
import pytest
from everything import each_task_and_first_levels, reference_play
from servers import ROOT
from sockets import raw_session

from blueteam_env.client import BlueteamAction, BlueteamEnv, GatewayEnv, PacketEnv, RemoteEnv
from blueteam_env.errors import ProtocolError


def step_frame(value):
    return f'{{"type": "step", "data": {{"action_type": "stat", "path": {value}}}}}'


HOSTILE_FRAMES = {
    "array": ("[1, 2]", "JSON object"),
    "null": ("null", "JSON object"),
    "prose": ("hello", "invalid JSON"),
    "binary": (b'{"type": "state"}', "text frames"),
    "lone surrogate": ('{"type": "reset", "data": {"task_id": "\\ud800"}}', "invalid JSON"),
    "5000 levels": (step_frame("[" * 5000 + "]" * 5000), "recursion limit"),
    "20 levels": ('{"type": "reset", "data": {"seed": ' + "[" * 20 + "]" * 20 + "}}", "nested"),
    "5000 digits": (step_frame("9" * 5000), "out of range"),
    "NaN beside the action": ('{"type": "step", "data": {"path": 1}, "x": NaN}', "invalid JSON"),
    "20 MB": (step_frame(json.dumps("x" * 20_000_000)), "limit of 1048576 bytes"),
    "100,000 lists": (step_frame("[" + "[]," * 100_000 + "0]"), "60000 JSON values"),
    "type is a list": ('{"type": []}', "type must be one of"),
    "a step's type is a list": ('{"type": "step", "data": {"type": []}}', "must be a string"),
    "no data": ('{"type": "step"}', "JSON object"),
    "stray field": ('{"type": "reset", "task_id": "hard"}', "only data and type"),
    "misspelt argument": ('{"type": "reset", "data": {"taskid": "hard"}}', "taskid"),
    "argument named self": ('{"type": "reset", "data": {"self": 1}}', "self"),
    "validator raises": ('{"type": "reset", "data": {"seed": 1, "index": 1}}', "not both"),
}


@pytest.mark.parametrize("name", HOSTILE_FRAMES)
def test_a_hostile_frame_gets_a_short_error_and_the_episode_goes_on(server, name):
    frame, cause = HOSTILE_FRAMES[name]
    with raw_session(server.ws_url) as session:
        session.reset(task_id="t1_login")
        reply = session.exchange(frame)
        assert reply["type"] == "error"
        assert cause in reply["data"]["message"]
        assert len(json.dumps(reply)) < 500
        after = session.step("list_dir", path="/")["observation"]
        assert (after["action_error"], after["steps_remaining"]) == (None, 29)


def test_brackets_and_commas_inside_a_string_are_not_values(server):
    with raw_session(server.ws_url) as session:
        session.reset(task_id="t1_login")
        observation = session.step("stat", path='\\"[,' * 40_000)["observation"]
    assert "no such file" in observation["action_error"]


def test_a_step_is_framed_as_openenvs_own_handler_frames_it(server):
    create = {"jsonrpc": "2.0", "id": 1, "method": "openenv/session/create"}
    session_id = httpx.post(f"{server.url}/mcp", json=create).json()["result"]["session_id"]
    frames = [
        step_frame('"/etc"'),
        '{"type": "reset", "data": {"task_id": "t1_login"}}',
        step_frame('"/etc"'),
        step_frame("7"),
        '{"type": "step", "data": {"action_type": "submit_report"}}',
    ]
    # A socket that attaches to a session is left to the handler.
    with (
        raw_session(server.ws_url) as own,
        raw_session(f"{server.ws_url}?session_id={session_id}") as attached,
    ):
        assert list(map(own.exchange, frames)) == list(map(attached.exchange, frames))


def test_a_bad_action_is_an_observation_and_is_not_echoed(server):
    with raw_session(server.ws_url) as session:
        session.reset(task_id="t1_login")
        observation = session.step("x" * 100_000, metadata=None)["observation"]
    assert observation["steps_remaining"] == 29
    assert len(observation["action_error"]) < 300


def test_nothing_resets_by_itself_and_the_state_holds_no_key(server):
    with raw_session(server.ws_url) as session:
        assert "reset first" in session.step("submit_report")["message"]
        session.reset(task_id="gateway/easy", episode_id="e1")
        assert session.step("submit_report")["done"]
        assert "over" in session.step("submit_report")["message"]
        assert session.state() == {
            "episode_id": "e1",
            "step_count": 1,
            "task_id": "gateway/easy",
            "done": True,
            "score": 0,
        }


def test_two_sessions_on_one_scenario_never_see_each_other(server):
    with PacketEnv(server.url) as one, PacketEnv(server.url) as two:
        one.reset(seed=5)
        untouched = two.reset(seed=5).observation
        one.step({"action_type": "inspect_packet", "packet_id": "pkt_0001"})
        one.step({"action_type": "flag_as_suspicious", "packet_id": "pkt_0001"})
        seen = two.step(BlueteamAction(action_type="list_packets")).observation
        assert (seen.flagged_packet_ids, seen.visible_packets) == ([], untouched.visible_packets)
        assert (one.state().step_count, two.state().step_count) == (2, 1)


@each_task_and_first_levels
def test_an_episode_over_the_wire_is_the_one_in_process(server, task):
    with RemoteEnv(server.url) as env:
        remote = reference_play(task, env, seed=1)[1]
    local = reference_play(task, seed=1)[1]
    assert [each.model_dump() for _, each in remote] == [
        each.model_dump(mode="json") for _, each in local
    ]


@pytest.mark.parametrize(
    ("client", "asked", "found"),
    [
        (BlueteamEnv, "hard", "packet/hard"),
        (GatewayEnv, "hard", "gateway/hard"),
        (GatewayEnv, None, "gateway/easy"),
        (GatewayEnv, "t2_modified", "host/t2_modified"),
    ],
)
def test_a_bare_id_resolves_in_the_clients_own_environment(server, client, asked, found):
    with client(base_url=server.url) as env:
        assert env.reset(task_id=asked).observation.task_id == found


def test_truncating_grades_the_work_so_far(server):
    malicious = json.loads((ROOT / "pcaps" / "easy_task.json").read_bytes())["malicious_packets"]
    with RemoteEnv(server.url) as env:
        with pytest.raises(ProtocolError, match="reset first"):
            env.truncate()
        env.reset("packet/easy", reward_mode="terminal")
        env.step({"action_type": "flag_as_suspicious", "packet_ids": malicious})
        last = env.truncate()
    assert last.done
    assert last.reward == last.score == 0.45  # all of detection, and nothing else
