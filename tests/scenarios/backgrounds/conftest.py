import json

import pytest
from commands import command

from blueteam_env.envs.registry import Registry
from blueteam_env.evaluation.audit.rules import Stage


class Imported:
    """A background, and its scenarios, each of which is made once."""

    def __init__(self, folder, kind, source, tier, *options):
        arguments = "--inject", tier, "--background", "--name", "own", "--out", folder, "--json"
        self.folder = folder
        self.summary = json.loads(command("import", kind, source, *arguments, *options))
        self.task = Registry(folder).find(self.summary["task_id"])
        self._made = {}

    def __getitem__(self, seed):
        if seed not in self._made:
            self._made[seed] = self.task.scenario(("train", seed))
        return self._made[seed]

    def score(self, scenario, actions):
        seen = Stage(self.task, ("train", 0), scenario).replay(actions, "terminal")
        assert seen[-1].done
        return seen[-1].score

    def solution(self, scenario):
        return self.task.environment.episode(scenario).solution()

    def brief(self, scenario):
        return self.task.environment.episode(scenario).brief()


@pytest.fixture(scope="session")
def imported(tmp_path_factory):
    """`imported("host", source, "t1_login", *options)`"""
    return lambda *arguments: Imported(tmp_path_factory.mktemp("background"), *arguments)
