"""Generated hunts are kept on disk. Most tests put a small stand-in for the generator."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hunts import query, write_tables
from servers import blueteam

from blueteam_env import make
from blueteam_env.envs.registry import RegisteredTask, Registry
from blueteam_env.errors import InputError
from blueteam_env.graders.siem import HuntKey
from blueteam_env.scenarios.siem import generator
from blueteam_env.scenarios.siem.scenario import Case

TASK = Registry().find("siem/hunt@1")


@pytest.fixture
def folder(tmp_path, configure):
    configure(cache_dir=tmp_path)
    return tmp_path / "scenarios"


@pytest.fixture
def builds(folder, monkeypatch):
    """The name of each scenario that was built. Three of them fit in a megabyte, and not four."""
    names = []

    def build(level, draw, database):
        names.append(name := draw.dice.fork("name").noise(8).hex())
        write_tables(database, {"tickets": [{"ticket": name, "summary": "x" * 170_000}]})
        assert 1 << 18 < database.stat().st_size < (1 << 20) // 3 - 1000
        return Case(about=name, rows={}), HuntKey(steps=())

    monkeypatch.setattr(generator, "build", build)
    return names


def scenario(index=0, task=TASK, split="train"):
    return task.scenario((split, index))


def changed(**parts):
    return RegisteredTask(TASK.environment, replace(TASK.task, **parts))


def test_rollouts_that_start_together_build_once(builds):
    with ThreadPoolExecutor(6) as pool:
        names = list(pool.map(lambda _: scenario().case.about, range(6)))
    assert names == builds * 6


def test_another_process_uses_the_entry(builds, tmp_path):
    database = scenario(3).database
    result = blueteam("export", TASK.id, "--seed", 3, "--name", "x", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert builds[0] in (tmp_path / "x.json").read_text()  # which the real generator cannot give
    assert (tmp_path / "x.sqlite").read_bytes() == database.read_bytes()


def test_an_entry_is_keyed_by_all_that_makes_a_scenario(builds, configure):
    found = [
        scenario(),
        scenario(1),
        scenario(split="test"),
        scenario(task=changed(version=TASK.task.version + 1)),
        scenario(task=changed(attributes={**TASK.task.attributes, "twins": 9})),
    ]
    configure(salt="a secret salt")
    found.append(scenario())
    assert len({each.database for each in found}) == len(builds) == 6


def test_the_folder_is_private_and_does_not_hold_the_salt(builds, folder, configure):
    configure(salt="a secret salt")
    scenario()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert [each for each in folder.iterdir() if b"a secret salt" in each.read_bytes()] == []


def test_the_entry_used_longest_ago_makes_room(builds, folder, configure):
    configure(max_cache_mb=1)
    kept = [scenario(index).database for index in range(3)]
    for age, database in enumerate(kept):
        os.utime(database, (age, age))
    scenario(0)
    scenario(3)
    assert [each.exists() for each in kept] == [True, False, True]
    for index in range(4, 9):
        scenario(index)
        assert sum(each.stat().st_size for each in folder.iterdir()) <= 1 << 20


def test_an_episode_outlives_its_entry(builds, folder):
    env = make(TASK.id)
    env.reset(seed=0)
    for file in folder.iterdir():
        file.unlink()
    assert env.step(query("SELECT ticket FROM tickets")).rows == [[builds[0]]]


@pytest.mark.parametrize("suffix", [".json", ".sqlite"])
@pytest.mark.parametrize("left", [None, 0, 40], ids=["deleted", "emptied", "cut short"])
def test_a_damaged_entry_is_made_again(builds, suffix, left):
    file = scenario().database.with_suffix(suffix)
    whole = file.read_bytes()
    file.unlink()
    if left is not None:
        file.write_bytes(whole[:left])
    scenario()
    assert (file.read_bytes(), len(builds)) == (whole, 2)


def test_what_a_killed_build_left_is_cleared(builds, folder):
    folder.mkdir()
    for number in range(256):
        (folder / f"draft-{number:02x}.sqlite").write_bytes(b"half a database")
    scenario()
    assert list(folder.glob("draft-*")) == []


def test_a_folder_that_cannot_be_made_names_the_setting(tmp_path, configure):
    (tmp_path / "file").touch()
    configure(cache_dir=tmp_path / "file")
    with pytest.raises(InputError, match="set BLUETEAM_CACHE_DIR"):
        scenario()
