"""Short hashes of all that a seed stands for."""

import hashlib
import json

from blueteam_env import make


def fingerprint(task_id, split, index):
    """Of the evidence and the key, the brief, and the scores of the right and an empty answer."""
    env = make(task_id)
    first = env.reset(split=split, index=index, view="text")
    episode = env.run.episode
    files = env.run.task.environment.files_of(episode.scenario)
    solved = [env.step(action).reward for action in episode.solution()]
    env.reset(split=split, index=index, view="text")
    rewards = [round(each, 9) + 0.0 for each in (*solved, env.truncate().score)]
    text = json.dumps([first.task_description, first.output, rewards]).encode()
    return hashlib.sha256(text + b"".join(files[each] for each in sorted(files))).hexdigest()[:12]
