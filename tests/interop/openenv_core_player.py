"""Runs under openenv-core 0.3.0: plays the episodes on stdin, and prints how each went."""

import json
import sys
from importlib.metadata import version

from openenv.core import GenericEnvClient

assert version("openenv-core") == "0.3.0"
outcomes = []
with GenericEnvClient(base_url=sys.argv[1]).sync() as env:
    for episode in json.load(sys.stdin):
        env.reset(**episode["reset"])
        results = [env.step(action) for action in episode["actions"]]
        outcomes.append(
            {
                "rewards": [result.reward for result in results],
                "done": results[-1].done,
                "score": results[-1].observation["score"],
                "steps": env.state()["step_count"],
            }
        )
json.dump(outcomes, sys.stdout)
