"""Two thousand live sessions, in groups that each play one scenario, over all tasks."""

import asyncio
import time
from collections.abc import Sequence
from itertools import cycle

from websockets.asyncio.client import ClientConnection

from blueteam_env.benchmarks.recordings import record, solvable_tasks
from blueteam_env.benchmarks.servers import Server, exchange
from blueteam_env.benchmarks.speed.report import Section, Target
from blueteam_env.benchmarks.speed.throughput import GROUP

SESSIONS = 2000
_COLUMNS = ("sessions", "steps", "seconds", "idle MB", "peak MB", "KB a session", "threads")


async def measure(server: Server) -> Section:
    """Every session plays all but its last step before any of them ends."""
    groups = []
    for seed, task in zip(range(SESSIONS // GROUP), cycle(solvable_tasks())):
        recording = record(task, seed, "full")
        groups.append([recording.reset, *recording.steps])
    scripts = groups * GROUP
    idle = server.megabytes
    peaks = [(idle, server.process.num_threads())]
    watching = asyncio.create_task(_watch(server, peaks))
    async with server.sessions(SESSIONS) as sessions:
        began, errors = time.perf_counter(), 0
        for part in (slice(-1), slice(-1, None)):
            plays = map(_play, sessions, (script[part] for script in scripts))
            errors += sum(map(bool, await asyncio.gather(*plays, return_exceptions=True)))
        seconds = time.perf_counter() - began
    watching.cancel()

    peak, threads = map(max, zip(*peaks, strict=True))
    steps = sum(len(script) - 1 for script in scripts)
    figures = (SESSIONS, steps, seconds, idle, peak, (peak - idle) * 1e3 / SESSIONS, threads)
    title = f"{SESSIONS:,} live sessions"
    targets = [
        Target(f"{title}: errors", errors, 0),
        Target(f"{title}: peak memory", peak, 1500, " MB"),
        Target(f"{title}: threads", threads, 50),
    ]
    return Section(title, _COLUMNS, [[f"{each:,.0f}" for each in figures]], targets)


async def _play(session: ClientConnection, frames: Sequence[str]) -> None:
    for each in frames:
        await exchange(session, each)


async def _watch(server: Server, peaks: list[tuple[float, int]]) -> None:
    while True:
        peaks.append((server.megabytes, server.process.num_threads()))
        await asyncio.sleep(0.05)
