"""A background's file is a task with seeds, splits and the salt, in any environment."""

import json
import sys
from dataclasses import replace
from types import ModuleType

import pytest
import tiny_environment
from pydantic import BaseModel

from blueteam_env.baselines.agent import act
from blueteam_env.envs.env import Env
from blueteam_env.envs.environment import Backgrounds
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.evaluation.audit.auditor import audit_task


class Office(BaseModel, extra="forbid"):
    adds_a_door: bool = False


def own_doors(background):
    return background.beside(".txt").read_text().split()


def generate(tier, draw, background):
    doors = draw.dice.sample(own_doors(background), 10)
    if background.settings(Office).adds_a_door:
        doors[0] = f"new-{draw.dice.integer(0, 999)}"
    log = {door: "forced" if door == doors[0] else "badge" for door in draw.dice.shuffled(doors)}
    return tiny_environment.Building(tier=tier, key=doors[0], log=log)


def unseen_form(scenario, background):
    new = scenario.log.keys() - own_doors(background)
    return [act("submit_report", door=min(new, default=None))]


@pytest.fixture
def office(tmp_path, monkeypatch):
    """Makes a registry with the task doors/office."""
    module = ModuleType("offices")
    module.generate, module.unseen_form = generate, unseen_form
    monkeypatch.setitem(sys.modules, "offices", module)
    (tmp_path / "office.txt").write_text(" ".join(f"room-{n}" for n in range(500)))

    def registry(background, tier="forced"):
        document = {"environment": "doors", "tier": tier, "background": background}
        (tmp_path / "office.json").write_text(json.dumps(document))
        made = Registry()
        backgrounds = Backgrounds(("forced",), "offices:generate", "offices:unseen_form")
        made.add(replace(tiny_environment.ENVIRONMENT, backgrounds=backgrounds))
        made._add_folder(tmp_path)
        return made

    return registry


def test_seeds_splits_and_the_salt_each_give_other_scenarios(office, configure):
    env = Env("doors/office", office({}))
    openings = [env.reset(seed=seed).output for seed in (0, 1, 0)]
    assert openings[0] == openings[2] != openings[1]
    assert env.reset(split="test", index=0).output not in openings
    configure(salt="pepper")
    first = env.reset(seed=0)
    assert first.output not in openings
    assert first.output.startswith("room-")
    assert first.metadata["source"] == "generated"


@pytest.mark.parametrize(("adds_a_door", "score"), [(False, 0), (True, 1)])
def test_the_audit_fails_an_attack_that_stands_out_by_its_form(office, adds_a_door, score):
    audit = audit_task(office({"adds_a_door": adds_a_door}).find("doors/office"), 10)
    assert (audit.guided, audit.shortcuts["unseen_form"]) == (1, score)
    assert any("unseen_form" in each for each in audit.failures) == adds_a_door


@pytest.mark.parametrize(
    ("background", "tier", "message"),
    [
        ({}, "other", "tier must be one of forced"),
        ([], "forced", "background must be an object"),
        ({"doors": 3}, "forced", "background: doors"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(office, background, tier, message):
    with pytest.raises(InputError, match=message):
        office(background, tier).check_files()


def test_missing_evidence_is_named(office, tmp_path):
    (tmp_path / "office.txt").unlink()
    with pytest.raises(InputError, match=r"office\.txt, is not beside it"):
        office({}).check_files()
