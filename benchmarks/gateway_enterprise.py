"""What gateway/enterprise costs to build and to play. Give the levels as arguments."""

import os
import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable
from contextlib import closing
from functools import partial

import apsw

from blueteam_env.envs.env import make
from blueteam_env.envs.scenario_cache import SCENARIOS
from blueteam_env.evaluation.tables import Table

_SEEDS = range(1, 4)
# SQLite can run this by itself, which gives the rival's time.
_RULE = "user_agent LIKE '%Chrome%' AND session_ip != ip AND tls_rtt - tcp_rtt > 50"
_HEADER = (
    *("level", "requests", "build", "later rollout / build"),
    *("add_rule / bare SQLite", "grading / build", "on disk"),
)


def _seconds(call: Callable[[], object]) -> float:
    return timeit.timeit(call, number=1)


def measure(level: int) -> list[str]:
    env, samples = make(f"gateway/enterprise@{level}"), []
    env.reset(seed=0)  # imports, and reads the data files
    for seed in _SEEDS:
        reset = partial(env.reset, seed=seed, view="text", reward_mode="terminal")
        build = _seconds(reset)
        env.close()
        SCENARIOS.clear()  # as in a worker that has not seen the scenario
        later = _seconds(reset)
        scenario = env.run.episode.scenario
        with closing(apsw.Connection(str(scenario.database))) as bare:
            sql = f"SELECT event_id FROM requests WHERE {_RULE}"
            rival = _seconds(partial(_fetch, bare, sql))
        ours = _seconds(partial(env.step, {"action_type": "add_rule", "expression": _RULE}))
        reset()
        *work, submit = env.run.episode.solution()
        for action in work:
            if action["action_type"] == "add_rule":
                env.step(action)
        grading = _seconds(partial(env.step, submit))
        size = sum(each.stat().st_size for each in (scenario.database, scenario.key.hidden))
        count = scenario.case.rows["requests"]
        samples.append((count, build, later / build, ours / rival, grading / build, size / 1e6))
    forms = ("{:,.0f}", "{:.2f} s", "{:.4f}", "{:.1f}", "{:.3f}", "{:.0f} MB")
    medians = map(statistics.median, zip(*samples, strict=True))
    return [f"@{level}", *map(str.format, forms, medians)]


def _fetch(connection: apsw.Connection, sql: str) -> None:
    connection.execute(sql).fetchall()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BLUETEAM_CACHE_DIR"] = folder
        found = [measure(int(each)) for each in sys.argv[1:] or (1, 5, 10)]
        print(Table(list(_HEADER), found, frozenset(_HEADER[1:])).markdown())


if __name__ == "__main__":
    main()
