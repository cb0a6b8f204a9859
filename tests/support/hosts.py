"""Hosts for tests: a small one written by hand, and generated ones."""

from functools import cache
from pathlib import Path

from blueteam_env.baselines.agent import play
from blueteam_env.envs.env import make
from blueteam_env.scenarios.draws import draw
from blueteam_env.scenarios.files import dump_document
from blueteam_env.scenarios.host.generate import generate

TIERS = ("t1_login", "t2_modified", "t3_timeline", "expert")
NOON = "2025-03-03T12:00:00+01:00"


@cache
def generated(tier, index):
    return generate(tier, draw(f"host/{tier}", 1, "test", index))


def document(files, report=None, **fields):
    """A scenario file's contents. A file is given as its text, or as its whole entry."""
    entries = {
        path: {"mtime": NOON} | ({"lines": file.split("\n")} if isinstance(file, str) else file)
        for path, file in files.items()
    }
    return {
        "hostname": "web1",
        "collected_at": "2025-03-04T09:00:00+01:00",
        "files": entries,
        "answer_key": {"report": report or {"compromised_user": "ada", "initial_ip": "192.0.2.7"}},
        **fields,
    }


def env_of(folder: Path, files, report=None, **fields):
    """An environment whose task is a hand-written host."""
    (folder / "own.json").write_bytes(dump_document("host", document(files, report, **fields)))
    return make("host/own", scenarios=folder)


def episode(agent, env, **reset):
    """The observations that follow each of an agent's actions."""
    return [seen for _, seen in play(agent, env, env.reset(view="text", **reset))]
