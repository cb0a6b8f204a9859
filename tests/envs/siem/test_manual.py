"""The pages on levels and SQL say what the code does."""

import json
import re

import pytest
from hunts import submit, write_hunt, write_level
from servers import ROOT

from blueteam_env import make
from blueteam_env.envs.registry import Registry
from blueteam_env.evidence.siem.functions import ALLOWED

LEVELS, SQL = ((ROOT / "docs" / name).read_text("utf-8") for name in ("levels.md", "sql.md"))


def example(page):
    return json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])


def table(page, header):
    """The cells of each row."""
    lines = page.partition(f"\n| {header} |")[2].partition("\n\n")[0].splitlines()[2:]
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines]


def test_every_function_is_listed():
    assert {name for _, names in table(SQL, "kind") for name in names.split()} == ALLOWED


def test_the_example_level_loads(tmp_path):
    assert Registry(write_level(tmp_path, **example(LEVELS))).find("mine").task.max_steps == 60


def test_the_example_hunt_is_graded(tmp_path):
    content = example(SQL)
    env = make("siem/case", scenarios=write_hunt(tmp_path, content=content))
    env.reset()
    findings = [{"event_id": each} for each in (1, 3, 4)]
    seen = env.step(submit(content["answer_key"]["report"] | {"findings": findings}))
    assert seen.score == pytest.approx(0.85)
