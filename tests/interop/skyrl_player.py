"""Runs beside skyrl-gym: plays the episodes on stdin with the calls that SkyRL's generator makes.

An episode whose replies run out is dropped as the generator drops one that grows too long.
"""

import json
import sys

import skyrl_gym
from skyrl_gym.metrics import aggregate_for_environment

from blueteam_env.training.skyrl import register, skyrl_rows

register(pay_at_end="--pay-at-end" in sys.argv)
outcomes = []
for episode in json.load(sys.stdin):
    (row,) = json.loads(json.dumps(skyrl_rows(episode["task"], 1, split="test")))
    prompt, name = row.pop("prompt"), row.pop("env_class")
    env = skyrl_gym.make(name, env_config={}, extras=row | {"max_turns": episode["max_turns"]})
    messages, _ = env.init(prompt)
    rewards = []
    for reply in episode["replies"]:
        step = env.step(reply)
        messages += step["observations"]
        rewards.append(step["reward"])
        if step["done"]:
            break
    metrics = aggregate_for_environment(name, [env.get_metrics()])
    env.close()
    outcomes.append({"rewards": rewards, "done": step["done"], "messages": messages} | metrics)
assert "ray" not in sys.modules
json.dump(outcomes, sys.stdout)
