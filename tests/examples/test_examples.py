"""The scripts in examples/, run as a user runs them. Those that train are in test_trl.py."""

import json
import re
import shutil
import subprocess
import sys
import textwrap

import pytest
from servers import ROOT, blueteam
from tiny_model import run_example

from blueteam_env import make


def test_the_client_loop_stops_the_flood(server):
    env = make("gateway/easy")
    env.reset()
    flooder = env.run.episode.solution()[0]["target_ip"]
    assert run_example("client_loop.py", server.url) == f"blocked {flooder}, score 1.000\n"


def test_many_sessions_are_each_solved(server):
    count, mean = re.findall(r"[\d.]+", run_example("many_sessions.py", server.url))
    assert count == "32" and float(mean) >= 0.95


def test_the_plug_in_installs_and_every_command_takes_it(tmp_path):
    source = shutil.copytree(ROOT / "examples" / "plugin", tmp_path / "source")
    install = ["pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site", source]
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)

    def run(*arguments):
        done = blueteam(*arguments, "--json", env={"PYTHONPATH": str(tmp_path / "site")})
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    few = ["--tasks", "phishing/inbox", "-n", 20]
    assert run("tasks")[-1]["task_id"] == "phishing/inbox"
    assert run("eval", "--agent", "reference", *few)["tasks"]["phishing/inbox"]["mean"] == 1
    assert run("audit", *few)["passed"]
    demonstrated = run("dataset", *few, "--out", tmp_path / "demos.jsonl")
    assert demonstrated["tasks"]["phishing/inbox"] == {"n": 20, "left_out": 0, "mean": 1}


@pytest.mark.parametrize("page", ["training.md", "plugins.md"])
def test_the_docs_quote_the_examples_truly(page):
    text = (ROOT / "docs" / page).read_text()
    quotes = re.findall(r"<!-- from (\S+) -->\n```\w+\n(.*?)```", text, re.DOTALL)
    assert quotes
    for path, quote in quotes:
        source = (ROOT / path).read_text()
        assert quote in source or textwrap.indent(quote, "    ") in source, path
