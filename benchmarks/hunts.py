"""What a hunt costs to build and to share: `python -m blueteam_env.benchmarks.hunts [LEVEL...]`."""

import gc
import os
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

from blueteam_env.benchmarks.servers import OURS, started
from blueteam_env.envs.env import make
from blueteam_env.envs.scenario_cache import SCENARIOS
from blueteam_env.evaluation.plain_http import ask
from blueteam_env.evaluation.tables import Table
from blueteam_env.evidence.siem.database import write_database
from blueteam_env.scenarios.draws import draw
from blueteam_env.scenarios.siem.generator import record
from blueteam_env.scenarios.siem.levels import Level, rows

_SEEDS = range(1, 6)


def _seconds(call: Callable[[], object]) -> float:
    gc.collect()
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def measure(level: int, folder: Path) -> list[str]:
    task = f"siem/hunt@{level}"
    env, samples = make(task), []
    env.reset(seed=0)  # imports, and reads the data files
    for seed in _SEEDS:
        reset = partial(env.reset, seed=seed, view="text")
        build = _seconds(reset)
        env.close()
        SCENARIOS.clear()  # as in a worker that has not seen the scenario
        later = _seconds(reset)
        env.close()
        SCENARIOS.clear()
        tracemalloc.start()
        reset()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        version = env.registry.find(task).task.version
        tables = record(Level(**rows()[f"hunt@{level}"]), draw(task, version, "train", seed)).rows
        insert = _seconds(partial(write_database, folder / f"{level}-{seed}.sqlite", tables))
        samples.append(
            (sum(map(len, tables.values())), build, build / insert, later / build, peak / 1e6)
        )
    count, build, ratio, share, megabytes = map(statistics.median, zip(*samples, strict=True))
    return [
        f"@{level}",
        f"{count:,.0f}",
        f"{build:.2f} s",
        f"{ratio:.1f}",
        f"{share:.4f}",
        f"{megabytes:.2f} MB",
    ]


def servers_own_share() -> float:
    """The part of a build's CPU time that the server's own process spends."""
    with started(*OURS, BLUETEAM_CACHE_DIR=os.environ["BLUETEAM_CACHE_DIR"]) as server:

        def spent(seed: int) -> tuple[float, float]:
            ask(f"127.0.0.1:{server.port}", "/reset", {"task_id": "siem/hunt@5", "seed": seed})
            helpers = sum(sum(each.cpu_times()[:2]) for each in server.process.children())
            return server.cpu_seconds, server.cpu_seconds + helpers

        before, after = spent(100), spent(101)
    return (after[0] - before[0]) / (after[1] - before[1])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BLUETEAM_CACHE_DIR"] = folder
        header = [
            "level",
            "rows",
            "build",
            "build / insert",
            "later rollout / build",
            "later rollout's peak",
        ]
        found = [measure(int(each), Path(folder)) for each in sys.argv[1:] or (1, 3, 5, 7, 10)]
        print(Table(header, found, frozenset(header[1:])).markdown())
        print(f"\nThe server's own process spends {servers_own_share():.1%} of a build's CPU time.")


if __name__ == "__main__":
    main()
