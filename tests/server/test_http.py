import json
import uuid

import httpx
import pytest
from openenv.cli._validation import validate_running_environment

SUBMIT = {"action_type": "submit_report"}


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server.url, headers={"X-Session-Id": uuid.uuid4().hex}) as client:
        yield client


def test_openenv_validates_the_live_server(server):
    report = validate_running_environment(server.url, timeout_s=60)
    assert (report["summary"]["failed_criteria"], report["mode"]) == ([], "simulation")


def test_plain_curl_needs_no_header_or_content_type(server):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    httpx.post(f"{server.url}/reset", content='{"task_id": "medium"}', headers=form)
    assert httpx.get(f"{server.url}/state").json()["task_id"] == "gateway/medium"
    assert httpx.post(f"{server.url}/reset").json()["observation"]["task_id"] == "gateway/easy"


def test_two_sessions_never_see_each_other(http):
    other = {"X-Session-Id": uuid.uuid4().hex}
    http.post("/reset", json={"task_id": "easy"})
    http.post("/reset", json={"task_id": "easy"}, headers=other)
    http.post("/step", json={"action_type": "block_ip", "target_ip": "192.0.2.1"})
    mine, theirs = http.get("/state").json(), http.get("/state", headers=other).json()
    assert (mine["step_count"], len(mine["active_rules"])) == (1, 1)
    assert (theirs["step_count"], theirs["active_rules"]) == (0, [])
    assert mine["episode_id"] != theirs["episode_id"]


def test_an_action_is_flat_or_wrapped(http):
    http.post("/reset", json={"task_id": "t1_login"})
    action = {"action_type": "list_dir", "path": "/etc"}
    flat, wrapped = (
        http.post("/step", json=body).json()
        for body in (action, {"action": action | {"metadata": {"a": 1}}, "timeout_s": 3})
    )
    assert flat.keys() == {"observation", "reward", "done"}
    assert "passwd" in flat["observation"]["output"]
    assert flat["observation"]["output"] == wrapped["observation"]["output"]


@pytest.mark.parametrize(
    "arguments", [{"task_id": "packet/easy"}, {"task_id": "easy", "reward_mode": "terminal"}]
)
def test_the_grader_waits_for_the_end(http, arguments):
    assert http.get("/grader").status_code == 409
    http.post("/reset", json=arguments)
    assert http.get("/grader").status_code == 409
    http.post("/step", json=SUBMIT)
    grade = http.get("/grader").json()
    assert (grade["score"], grade["done"]) == (0, True)
    assert grade.keys() == {"task_id", "score", "breakdown", "done"}


def test_a_step_out_of_turn_is_a_conflict(http):
    assert http.post("/step", json=SUBMIT).status_code == 409
    assert http.get("/state").json()["task_id"] is None
    http.post("/reset")
    assert http.post("/step", json=SUBMIT).json()["done"]
    late = http.post("/step", json=SUBMIT)
    assert (late.status_code, "over" in late.json()["detail"]) == (409, True)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/reset", '{"task_id": "eazy"}', 422, "did you mean"),
        ("/reset", '{"taskid": "hard"}', 422, "taskid"),
        ("/reset?task_id=hard", "", 422, "JSON body"),
        ("/reset", '{"seed": NaN}', 400, "invalid JSON"),
        ("/reset", '{"seed": 1e999}', 422, "seed"),
        ("/reset", '{"task_id": "\\ud800"}', 400, "invalid JSON"),
        ("/reset", "[]", 422, "object"),
        ("/step", "", 422, "object"),
        ("/step", '{"action": 3}', 422, "object"),
        ("/step", b"\xff\xfe", 400, "invalid JSON"),
        ("/step", "[" * 17 + "]" * 17, 422, "nested"),
        pytest.param("/step", json.dumps({"a": "x" * (1 << 20)}), 413, "limit", id="huge"),
        ("/blueteam_env/task", '{"split": 3}', 422, "split"),
        ("/mcp", '{"method": "tools/list", "params": {"session_id": [1]}}', 422, "session_id"),
    ],
)
def test_a_bad_request_names_its_cause_and_the_episode_goes_on(http, path, body, status, cause):
    http.post("/reset", json={"episode_id": "mine"})
    response = http.post(path, content=body)
    assert response.status_code == status
    assert cause in response.json()["detail"]
    state = http.get("/state").json()
    assert (state["episode_id"], state["step_count"]) == ("mine", 0)


def test_the_schema_publishes_every_verb_with_one_required_field(http):
    schema = http.get("/schema").json()
    action = schema["action"]
    assert action["required"] == ["action_type"]
    assert {"grep", "tag_pattern", "remove_rule"} <= set(
        action["properties"]["action_type"]["enum"]
    )
    assert {"path", "packet_ids", "regex_pattern", "report"} <= action["properties"].keys()
    fields = {"output", "visible_packets", "recent_requests"}
    assert fields <= schema["observation"]["properties"].keys()
    assert schema["state"]["properties"].keys() == {
        "episode_id", "step_count", "task_id", "done", "score",
    }  # fmt: skip


def test_a_row_of_the_task_routes_is_the_arguments_of_a_reset(http):
    (name,) = http.get("/list_environments").json()
    splits = [each["name"] for each in http.get(f"/{name}/splits").json()]
    assert splits == ["train", "validation", "test"]
    ids = [each["task_id"] for each in http.get("/tasks").json() if not each["levels"]]
    for split in splits:
        rows = http.post(f"/{name}/tasks", json={"split": split}).json()["tasks"]
        count = http.post(f"/{name}/num_tasks", json={"split": split}).json()["num_tasks"]
        row = http.post(f"/{name}/task", json={"split": split, "index": len(ids) + 4}).json()[
            "task"
        ]
        some = http.post(f"/{name}/task_range", json={"split": split, "start": 2, "stop": 5}).json()
        assert (len(rows), some["tasks"]) == (count, rows[2:5])
        assert row == {"task_id": ids[4], "split": split, "index": 1}
        metadata = http.post("/reset", json=row).json()["observation"]["metadata"]
        assert (metadata["split"], metadata["index"]) == (split, 1)
        assert metadata["generator_version"] >= 1
    assert http.post(f"/{name}/tasks", json={"split": "dev"}).status_code == 422
    assert http.post(f"/{name}/task", json={"split": "test", "index": -1}).status_code == 400
