import json
import subprocess
import sys
import weakref

import pytest
import tiny_environment
from everything import REGISTRY, each_task

from blueteam_env import Env, make
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError, ProtocolError
from blueteam_env.scenarios.files import write_files


def test_step_budgets():
    budgets = {task.id: task.task.max_steps for task in REGISTRY.tasks()}
    assert budgets.items() >= {
        "packet/easy": 40, "packet/medium": 70, "packet/hard": 100, "packet/expert": 100,
        "host/t1_login": 30, "host/t2_modified": 30, "host/t3_timeline": 30, "host/expert": 50,
        "gateway/easy": 10, "gateway/medium": 10, "gateway/hard": 10, "gateway/expert": 30,
        "incident/breach": 100,
    }.items()  # fmt: skip


@pytest.mark.parametrize(
    ("asked", "default", "found"),
    [
        ("t1_login", "gateway", "host/t1_login"),
        ("easy", "packet", "packet/easy"),
        ("easy", "gateway", "gateway/easy"),
        ("expert", "host", "host/expert"),
        ("gateway/hard", "packet", "gateway/hard"),
        (None, "host", "host/t1_login"),
    ],
)
def test_ids_resolve(asked, default, found):
    assert REGISTRY.find(asked, default).id == found


@pytest.mark.parametrize(
    ("asked", "default", "advice"),
    [
        ("t1_logn", "packet", "did you mean host/t1_login?"),
        ("packet/eazy", "packet", "did you mean packet/easy?"),
        ("easy", "host", "did you mean packet/easy or gateway/easy?"),
        ("../../etc/passwd", "packet", "the tasks are packet/easy, packet/medium"),
    ],
)
def test_an_unknown_id_lists_near_matches(asked, default, advice):
    with pytest.raises(ProtocolError) as error:
        REGISTRY.find(asked, default)
    assert advice in str(error.value)


def test_a_made_environment_is_the_default_for_later_resets():
    env = make("gateway/hard")
    assert env.reset().task_id == "gateway/hard"
    assert env.reset("easy").task_id == "gateway/easy"
    assert make().reset().task_id == "packet/easy"


def test_a_seed_is_an_index_of_the_train_split_and_no_file_means_seed_zero():
    env = make("host/expert")
    assert env.reset(seed=4) == env.reset(split="train", index=4) == env.reset(index=4)
    assert env.reset(split="test", index=4).output != env.reset(seed=4).output
    assert env.reset() == env.reset(seed=0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seed": 1, "index": 1}, "not both"),
        ({"seed": 1, "split": "test"}, "give index"),
        ({"split": "test"}, "needs an index"),
        ({"seed": True}, "seed"),
        ({"seed": 1.5}, "seed"),
        ({"seed": 2**64}, "seed"),
        ({"taskid": "easy"}, "taskid"),
        ({"reward_mode": "dense"}, "'shaped' or 'terminal'"),
    ],
)
def test_a_bad_reset_names_its_cause(arguments, cause):
    with pytest.raises(ProtocolError, match=cause):
        make().reset(**arguments)


@each_task
def test_an_exported_scenario_plays_as_the_generated_one(task, tmp_path):
    generated = make(task.id)
    first = generated.reset(seed=3)
    files = task.environment.files_of(generated.run.episode.scenario)
    write_files(tmp_path, "mine", files)
    loaded = make(f"{task.environment.name}/mine", scenarios=tmp_path)
    again = loaded.reset()
    assert (again.task_description, again.output) == (first.task_description, first.output)
    assert task.environment.files_of(loaded.run.episode.scenario) == files
    last = [loaded.step(action) for action in generated.run.episode.solution()][-1]
    assert (last.score, last.review) == (pytest.approx(1), None)
    with pytest.raises(ProtocolError, match="no seed"):
        loaded.reset(seed=1)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("easy", {}, "gateway/easy exists"),
        ("mine", {"format_version": 2}, "format_version 2"),
        ("mine", {"environment": "cloud"}, "environment must be one of"),
        ("mine", {"environment": ["host"]}, "environment must be one of"),
        ("mine", {"tier": "brutal"}, "tier"),
        ("mine", {"answer_key": None}, "answer_key"),
    ],
)
def test_a_bad_scenario_file_is_named(tmp_path, name, change, cause):
    document = json.loads(REGISTRY.find("gateway/easy").task.file.read_bytes())
    (tmp_path / f"{name}.json").write_text(json.dumps(document | change))
    with pytest.raises(InputError, match=f"{name}.json.*{cause}"):
        make(f"gateway/{name}", scenarios=tmp_path)


def test_a_file_is_loaded_when_it_is_played_and_not_kept_by_the_registry(tmp_path, configure):
    configure(cached_scenarios=1)
    task = REGISTRY.find("packet/easy")
    files = task.environment.files_of(task.scenario())
    write_files(tmp_path, "mine", files | {".pcap": b"still being copied"})
    env = Env(registry=Registry(tmp_path))
    assert env.registry.find("mine").summary()["max_steps"] == 40
    for load in (env.registry.check_files, lambda: env.reset("mine")):
        with pytest.raises(InputError, match=r"mine\.pcap"):
            load()
    write_files(tmp_path, "mine", files, force=True)
    env.reset("mine")
    scenario = weakref.ref(env.run.episode.scenario)
    env.reset("packet/easy")
    assert scenario() is None


def test_a_file_without_a_header_says_how_it_was_read(tmp_path):
    (tmp_path / "mine.json").write_text('{"hostname": "web1"}')
    with pytest.raises(InputError, match="read as packet: the file names no environment"):
        Registry(tmp_path)


@pytest.mark.parametrize("task_id", ["packet/easy", "host/t1_login", "gateway/easy", "breach"])
def test_a_null_in_a_scenario_file_is_not_given(tmp_path, task_id):
    task = REGISTRY.find(task_id)
    files = task.environment.files_of(task.scenario())
    nulled = json.loads(
        files[".json"],
        object_hook=lambda part: {
            name: None if value in ("", []) else value for name, value in part.items()
        },
    )
    write_files(tmp_path, "mine", files | {".json": json.dumps(nulled | {"tier": None}).encode()})
    env = make("mine", scenarios=tmp_path)
    env.reset()
    assert [env.step(each) for each in env.run.episode.solution()][-1].score == pytest.approx(1)


def test_an_environment_added_to_one_registry_is_in_no_other():
    registry = Registry()
    registry.add(tiny_environment.ENVIRONMENT)
    assert Env("forced", registry).reset().task_id == "doors/forced"
    assert "doors" not in Registry().names
    with pytest.raises(InputError, match="taken"):
        registry.add(tiny_environment.ENVIRONMENT)


def test_playing_in_process_imports_neither_openenv_nor_scapy():
    program = """if True:
        import sys
        from blueteam_env import make
        env = make()
        for task in env.registry.tasks():
            env.reset(task.id, seed=1)
        print(*sorted({"openenv", "scapy", "fastapi", "openai"} & set(sys.modules)))
    """
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.returncode, result.stdout.strip()) == (0, "")
