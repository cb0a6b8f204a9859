"""What release 0.1.0 offered still works, and what it wrote still opens. See docs/promises.md."""

import json
import shutil
import tarfile
from pathlib import Path

import httpx
import offers
import pytest
from fingerprints import fingerprint
from typer.testing import CliRunner

from blueteam_env import Env, inference
from blueteam_env.cli.main import app
from blueteam_env.envs.registry import Registry
from blueteam_env.evaluation.audit import auditor
from blueteam_env.evaluation.records import read_episodes
from blueteam_env.evaluation.replay import replay
from blueteam_env.evaluation.venue import Venue
from blueteam_env.training import demonstrations, environment_factory, task_rows

RELEASE = Path(__file__).with_name("0.1.0")
THEN = json.loads((RELEASE / "offered.json").read_bytes())
TASKS = list(THEN["tasks"])


def printed(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def trimmed(now, then):
    """`now` without the fields that were added after `then` was written."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: trimmed(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(trimmed, now, then))
    return then if isinstance(then, float) and now == pytest.approx(then, abs=1e-9) else now


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(RELEASE / "stored.tar.xz") as archive:
        for member in archive:
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


@pytest.fixture(scope="module")
def registry(stored):
    return Registry(stored / "scenarios")


def test_python_names_keep_their_arguments():
    assert offers.breaks(THEN["python"], offers.python(THEN["python"])) == []


@pytest.mark.parametrize("kind", ["commands", "routes", "verbs", "variables"])
def test_these_are_still_offered(kind):
    assert offers.breaks(THEN[kind], getattr(offers, kind)()) == []


@pytest.mark.parametrize(
    ("later", "is_break"),
    [
        (lambda a, b=1, d=0, *, c=2, e=0, **others: 0, False),
        (lambda a=0, b=1, c=2: 0, False),
        (lambda a, b=1: 0, True),
        (lambda a, b=2, *, c=2: 0, True),
        (lambda a, b, *, c=2: 0, True),
        (lambda a, d=0, b=1, *, c=2: 0, True),
        (lambda a, *, b=1, c=2: 0, True),
        (lambda a, b=1, *, c=2, d: 0, True),
    ],
)
def test_only_additions_pass_for_compatible(later, is_break):
    later.__module__ = "blueteam_env"
    found = offers.breaks({"f": ["a", "b=1", ".c=2"]}, {"f": offers.parameters(later)})
    assert bool(found) == is_break


def test_the_tasks_are_still_listed_and_their_bare_names_mean_the_same():
    assert (
        trimmed({row["task_id"]: row for row in printed("tasks")}, THEN["tasks"]) == THEN["tasks"]
    )
    for name in ("packet/easy", "packet/expert", "host/t1_login", "incident/breach"):
        assert Registry().find(name.partition("/")[2]).id == name


def test_an_omitted_task_list_means_the_same_tasks_to_a_trainer():
    assert [row["task"] for row in task_rows(n=1)] == TASKS
    assert list(environment_factory()) == ["packet", "host", "gateway", "incident"]
    assert [each for each in TASKS[:-1] if not each.endswith("expert")] == inference.TASKS


def test_an_omitted_task_list_means_the_same_tasks_to_the_commands(monkeypatch, tmp_path):
    assert list(printed("eval", "--agent", "submit_at_once", "-n", 1)["tasks"]) == TASKS

    # Which tasks are chosen is in question, not the seconds of work on each.
    monkeypatch.setattr(demonstrations, "demonstration", lambda *_: {"score": 1.0})
    assert list(printed("dataset", "-n", 1, "--out", tmp_path / "rows")["tasks"]) == TASKS
    audited = []
    monkeypatch.setattr(auditor, "audit_task", lambda task, *_: audited.append(task.id))
    CliRunner().invoke(app, ["audit", "--jobs", "1"])
    assert audited == TASKS


def test_a_servers_task_routes_and_default_tasks_are_the_same(server):
    with httpx.Client(base_url=f"{server.url}/blueteam_env", trust_env=False) as client:
        count = client.post("/num_tasks", json={"split": "test"}).json()["num_tasks"]
        rows = client.post("/task_range", json={"split": "test", "stop": 14}).json()["tasks"]
    assert count == 200 * len(TASKS)
    assert [row["task_id"] for row in rows] == [*TASKS, TASKS[0]]
    assert [each.id for each in Venue(Registry(), server.url).targets()] == TASKS


@pytest.mark.parametrize("task_id", TASKS)
@pytest.mark.parametrize(
    "places",
    [
        pytest.param([["test", 0]], id="one"),
        pytest.param(THEN["places"]["all"], id="thirty", marks=pytest.mark.slow),
    ],
)
def test_a_seed_keeps_its_evidence_brief_and_scores(task_id, places):
    then = [THEN["seeds"][task_id][THEN["places"]["all"].index(place)] for place in places]
    assert [fingerprint(task_id, *place) for place in places] == then


def test_scenario_files_open_whole(stored, registry):
    tasks = [task for task in registry.tasks() if task.task.file and not task.task.generator]
    assert len(tasks) == 8
    for task in tasks:
        files, path = task.environment.files_of(task.scenario()), task.task.file
        then = json.loads(path.read_bytes())
        assert trimmed(json.loads(files.pop(".json")), then) == then, task.id
        assert files == {
            each.suffix: each.read_bytes() for each in path.parent.glob(f"{path.stem}.pcap")
        }


@pytest.mark.parametrize("run", ["generated", "shaped", "files"])
def test_episode_files_open_whole_and_replay_step_for_step(stored, registry, run):
    path, env = stored / "runs" / run / "episodes.jsonl", Env(registry=registry)
    records, lines = read_episodes(path), list(map(json.loads, path.read_bytes().splitlines()))
    assert trimmed([record.model_dump() for record in records], lines) == lines
    assert run == "files" or sorted(each.task_id for each in records) == sorted(TASKS)
    for record in records:
        assert replay(record, env, salted=False) is None, record.slot
        breakdown = json.loads(json.dumps(env.run.observation.score_breakdown))
        assert trimmed(breakdown, record.score_breakdown) == record.score_breakdown, record.slot
        env.reset(**record.slot.scenario, view="text")
        steps = zip(record.actions, record.outputs, record.action_errors, strict=True)
        for action, output, error in steps:
            seen = env.truncate() if action is None else env.step(action)
            assert seen.action_error if error else seen.output == output, (record.slot, action)


def test_a_stored_run_resumes(stored, tmp_path):
    out = shutil.copytree(stored / "runs" / "generated", tmp_path / "run")
    then = read_episodes(out)
    printed("eval", "--agent", "reference", "-n", 1, "--out", out)
    assert read_episodes(out) == then
