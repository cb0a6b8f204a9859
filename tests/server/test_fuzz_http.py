"""Schemathesis, on every operation in the server's own OpenAPI document."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest

SESSION = "schemathesis"


@pytest.mark.parametrize(
    ("examples", "phases"),
    [(5, "fuzzing"), pytest.param(400, "coverage,fuzzing", marks=pytest.mark.slow)],
)
def test_no_request_gets_a_500_or_spoils_another_session(server, tmp_path, examples, phases):
    # Left to itself it would never guess a session or the environment's name.
    settings = f"""
        headers = {{ X-Session-Id = "{SESSION}" }}
        parameters = {{ env_name = "blueteam_env" }}
    """
    (tmp_path / "schemathesis.toml").write_text(settings)
    with httpx.Client(base_url=server.url, headers={"X-Session-Id": "bystander"}) as http:
        http.post("/reset", json={"task_id": "packet/easy"}, headers={"X-Session-Id": SESSION})
        before = http.post("/reset").json()["observation"]
        run = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json",
                "--checks=not_a_server_error", "--mode=all", f"--phases={phases}", "--seed=1",
                f"--max-examples={examples}", "--request-timeout=60", "--max-redirects=1",
                "--suppress-health-check=all", "--generation-database=none", "--no-color",
            ],
            cwd=tmp_path, capture_output=True, text=True, timeout=1800,
        )  # fmt: skip
        assert run.returncode == 0, run.stdout + run.stderr
        operations = sum(map(len, http.get("/openapi.json").json()["paths"].values()))
        assert f"Tested: {operations}" in run.stdout
        assert http.get("/state").json().items() >= before.items()
    assert "Traceback" not in server.log.read_text()
    print(run.stdout)
