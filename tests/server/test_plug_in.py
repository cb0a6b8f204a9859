"""Another distribution's environment, served by `uvicorn server.app:app` with no change."""

import os
import sys

import httpx
import tiny_environment
from servers import ROOT, free_port, running

from blueteam_env.baselines.agent import play
from blueteam_env.client import RemoteEnv


def test_an_entry_point_adds_an_environment(tmp_path):
    installed = tmp_path / "doors-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: doors\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(
        "[blueteam_env.environments]\ndoors = tiny_environment:ENVIRONMENT\n"
    )
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "server.app:app", "--port", str(port)]
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT / "tests" / "support")])}
    with running(command, port, env=env, cwd=ROOT) as server, RemoteEnv(server.url) as remote:
        steps = list(play(tiny_environment.analyst, remote, remote.reset("forced", seed=3)))
        tasks = httpx.get(f"{server.url}/tasks").json()
        schema = httpx.get(f"{server.url}/schema").json()
    last = steps[-1][1]
    assert (last.task_id, last.score, last.reward) == ("doors/forced", 1, 1)
    assert tasks[-1]["task_id"] == "doors/forced"
    assert schema["action"]["properties"]["door"]["description"] == "Its name."
