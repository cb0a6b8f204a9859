"""A server's grep beside GNU grep: `python -m blueteam_env.benchmarks.host_enterprise [LEVEL]`."""

import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from blueteam_env.envs.env import make
from blueteam_env.evaluation.tables import Table

_SEEDS = range(1, 4)
_REPEATS = 3
# Each is counted, so that neither side can stop at a page of hits.
_SEARCHES = (
    ("no such text", "/"),
    ("authorized_keys2", "/"),
    (r"Accepted (publickey|password) for [a-z.]+ from 10\.", "/"),
    (r"session opened for user root.* by [a-z]", "/var/log"),
)


def _seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def measure(task: str, seed: int) -> list[tuple[float, float]]:
    """For each search, our time and GNU grep's, once both have read the files before."""
    env = make(task)
    env.reset(seed=seed, view="text")
    assert env.run
    episode = env.run.episode
    archive = env.run.task.environment.files_of(episode.scenario)[".tar.gz"]
    grep, times = partial(episode.verbs["grep"].call, episode), []
    with tempfile.TemporaryDirectory() as root:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tree:
            tree.extractall(root, [each for each in tree if each.isfile()], filter="data")
        grep({"pattern": "a first search", "path": "/"})
        for pattern, path in _SEARCHES:
            command = ["grep", "-rEc", pattern, str(Path(root, path[1:]))]
            theirs = partial(subprocess.run, command, capture_output=True, env={"LC_ALL": "C"})
            theirs()
            ours = _seconds(partial(grep, {"pattern": pattern, "path": path, "count": True}))
            times.append((ours, statistics.median(_seconds(theirs) for _ in range(_REPEATS))))
    return times


def main() -> None:
    task = f"host/enterprise@{sys.argv[1] if sys.argv[1:] else 10}"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BLUETEAM_CACHE_DIR"] = folder
        samples = [measure(task, seed) for seed in _SEEDS]
    header = ["search", "under", "a second grep / GNU grep"]
    rows = [
        [
            f"`{pattern}`",
            path,
            f"{statistics.median(ours / theirs for ours, theirs in times):.1f}",
        ]
        for (pattern, path), times in zip(_SEARCHES, zip(*samples, strict=True), strict=True)
    ]
    print(Table(header, rows, frozenset(header[2:])).markdown())


if __name__ == "__main__":
    main()
