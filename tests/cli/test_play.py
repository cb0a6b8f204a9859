"""`blueteam play`, against real servers."""

import json
from functools import partial

import httpx
import pytest
import tiny_environment
from commands import command
from hunts import REPORT, query, submit, write_hunt
from servers import blueteam, hosted

from blueteam_env import Env, make
from blueteam_env.envs.prompts import opening_message, result_message
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.evaluation.shell_play import ShellEpisode


@pytest.fixture
def name(request):
    """Sessions are kept in the run's cache folder, so each test has a name of its own."""
    return "".join(each for each in request.node.name if each.isalnum())[-90:]


@pytest.fixture
def start(server, name):
    return partial(command, "play", "start", "--url", server.url, "--session", name)


@pytest.fixture
def step(name):
    def take(*actions, **options):
        texts = [each if isinstance(each, str) else json.dumps(each) for each in actions]
        return command("play", "step", *texts, "--session", name, **options)

    return take


@pytest.mark.parametrize(
    "task_id", ["packet/easy", "host/t1_login", "gateway/easy", "incident/breach", "siem/hunt@1"]
)
def test_it_prints_what_a_model_reads_and_the_episode_replays(start, step, tmp_path, task_id):
    env, out = make(task_id), tmp_path / "episodes.jsonl"
    first = env.reset(seed=0, view="text", reward_mode="terminal")
    actions = [{"action_type": "no_such_verb"}, *env.run.episode.solution()]
    expected = [result_message(env.step(each)) for each in actions]

    opening = start(task_id, "--index", 0, "--out", out)
    assert opening_message(first) in opening
    assert [verb for verb in env.run.episode.verbs if f"\n{verb}(" not in opening] == []
    printed = step(actions[0]) + step(*actions[1:])
    assert printed == "\n".join([*expected, f"score={env.state.score:.3f}", ""])
    assert env.state.score > 0.9
    assert "1 of 1 episodes reproduced" in command("replay", out)


def test_separate_processes_play_one_episode(server, tmp_path, name):
    options = ("--split", "test", "--url", server.url, "--out", "episodes.jsonl", "--agent", "me")
    blueteam("play", "start", "gateway/easy", *options, "--session", name, cwd=tmp_path)
    result = blueteam("play", "step", '{"action_type": "submit_report"}', "--session", name)
    record = json.loads((tmp_path / "episodes.jsonl").read_text())
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "score=0.000")
    assert (record["split"], record["index"], record["agent"]["name"]) == ("test", 0, "me")


def test_a_servers_own_file_and_plug_in_are_played(start, step, tmp_path):
    registry = Registry(write_hunt(tmp_path))
    registry.add(tiny_environment.ENVIRONMENT)
    doors, out = Env("doors/forced", registry), tmp_path / "episodes.jsonl"
    doors.reset()
    with hosted(registry) as url:
        assert "query(sql): " in start("siem/case", "--url", url, "--out", out)
        assert step(submit(REPORT)).endswith("score=1.000\n")
        assert "check(door)" in start("doors/forced", "--url", url, "--out", out)
        assert step(*doors.run.episode.solution()).endswith("score=1.000\n")
        assert "2 of 2 episodes reproduced" in command("replay", out, "--url", url)


def test_actions_come_from_stdin_too_and_stop_at_the_end(start, step):
    start("siem/hunt@1")
    stdin = '{"action_type": "query", "sql": "SELECT \'a\'\n AS x"}\n' + json.dumps(submit()) * 2
    printed = step("-", stdin=stdin)
    assert printed.startswith("x\na\n")
    assert printed.count("Report submitted") == 1
    with pytest.raises(InputError, match=r"over, with a score of 0\.000"):
        step(submit())


@pytest.mark.parametrize("text", ["{action_type: query}", "[1]", ""])
def test_text_that_is_no_action_costs_no_step(start, step, text):
    start("gateway/easy")
    with pytest.raises(InputError, match="JSON"):
        step({"action_type": "submit_report"}, text)
    assert step({}).endswith("[9 steps left]\n")


def test_an_episode_that_the_server_lost_is_caught_up(server, start, step, name):
    start("siem/hunt@1")
    step(query("SELECT 1"), query("SELECT nothing"))
    with ShellEpisode.resume(name) as episode:
        httpx.post(f"{server.url}/reset", headers={"X-Session-Id": episode.secret}, trust_env=False)
    left = Registry().find("siem/hunt@1").task.max_steps - 3
    assert step(query("SELECT 7 AS n")) == f"n\n7\n[{left} steps left]\n"


def test_a_server_with_another_salt_is_refused_every_time(start, step, name, configure):
    with hosted() as url:
        start("gateway/easy", "--index", 1, "--url", url)
        with ShellEpisode.resume(name) as episode:
            session = {"X-Session-Id": episode.secret}
        httpx.post(f"{url}/step", json={"action_type": "?"}, headers=session, trust_env=False)
        configure(salt="another")
        for _ in range(2):
            with pytest.raises(InputError, match="now gives another scenario"):
                step({})


def test_an_unfinished_episode_is_dropped_only_by_force(start, step):
    start("gateway/easy")
    step({})
    with pytest.raises(InputError, match="give --force"):
        start("gateway/easy")
    start("gateway/easy", "--force")
    assert step({}).endswith("[9 steps left]\n")


def test_a_bad_start_names_its_cause_and_begins_nothing(start, step, tmp_path):
    (tmp_path / "file").touch()
    for arguments, cause in [
        (["siem/hunt@11"], "its levels are @1 to @10"),
        (["gateway/easy", "--session", "../elsewhere"], "cannot name a session"),
        (["gateway/easy", "--out", tmp_path / "file" / "episodes.jsonl"], "cannot write"),
    ]:
        with pytest.raises(InputError, match=cause):
            start(*arguments)
    with pytest.raises(InputError, match="there is no session"):
        step({})
