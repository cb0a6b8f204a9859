"""The frontier model's episodes replay, and add up to the figures in the manual."""

import json
import re

import pytest
from commands import command
from servers import ROOT

FOLDER = ROOT / "docs" / "calibration"


@pytest.fixture
def salted(configure):
    configure(salt=(FOLDER / "salt").read_text().strip())


def replays(file):
    found = json.loads(command("replay", file, "--scenarios", FOLDER / "levels", "--json"))
    return found["reproduced"] == len(file.read_bytes().splitlines())


def test_an_episode_of_each_first_level_replays(salted, tmp_path):
    lines = (FOLDER / "episodes.jsonl").read_text().splitlines(keepends=True)
    firsts = {task: each for each in lines if (task := json.loads(each)["task_id"]).endswith("@1")}
    (file := tmp_path / "episodes.jsonl").write_text("".join(firsts.values()))
    assert replays(file)


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.jsonl")), ids=lambda file: file.name)
def test_every_episode_replays(salted, file):
    assert replays(file)


def test_the_manual_has_their_figures():
    (run,) = json.loads(command("report", FOLDER, "--json"))["runs"]
    page = (ROOT / "docs" / "calibration.md").read_text()
    stated = re.findall(r"^\| `(\S+)` \| (\d+) \| \**([\d.]+)\** \| (\S+) to (\S+) \|", page, re.M)
    assert sorted(stated) == sorted(
        (task_id, str(each["n"]), *(f"{value:.2f}" for value in (each["mean"], *each["ci95"])))
        for task_id, each in run["tasks"].items()
    )
