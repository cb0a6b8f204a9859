"""`make soak`: many episodes on loopback, from clients that vanish at random.

It passes if no session, thread or open file is left, the log has no traceback, and memory is flat.
"""

import asyncio
import random
import re
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from statistics import fmean
from typing import Annotated, NamedTuple

import httpx
import typer
import uvloop

from blueteam_env.benchmarks.recordings import Recording, frame, record, solvable_tasks
from blueteam_env.benchmarks.servers import HOST, OURS, Server, exchange, started

_CLIENTS = 32
_IDLE_SECONDS = 20
_FLAT = 1.05
_MOST_THREADS = 20  # the pools start theirs when first needed, and keep them
# Whole episodes on fresh scenarios would make this a test of the generators, and take hours. So
# most episodes are a step or two on a scenario that is cached.
_WHOLE_SHARE, _FRESH_SHARE = 0.005, 0.002
_FATES = {"closes": 40, "drops": 25, "drops mid-step": 20, "falls silent": 5, "leaves HTTP": 10}
_SUBMIT = frame("step", {"action_type": "submit_report"})


class Reading(NamedTuple):
    megabytes: float
    threads: int
    files: int


class Soak:
    def __init__(self, server: Server, recordings: Sequence[Recording], seconds: float) -> None:
        self.played = 0
        self.fates: Counter[str] = Counter()
        self.readings: list[Reading] = []
        self._server = server
        self._recordings = recordings
        self._deadline = time.monotonic() + seconds
        self._dice = random.Random(0)
        self._fresh_seeds = count(1000)
        self._silent: list[asyncio.Task[None]] = []
        self._http = httpx.AsyncClient(
            base_url=f"http://{HOST}:{server.port}", trust_env=False, timeout=120
        )

    async def run(self, episodes: int) -> int:
        """Play, and return the sessions that are left once the idle ones have had their time."""
        async with self._http:
            await asyncio.gather(*(self._client(episodes) for _ in range(_CLIENTS)))
            await asyncio.wait_for(asyncio.gather(*self._silent), 6 * _IDLE_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(3 * _IDLE_SECONDS):
                    while await self._sessions():
                        await asyncio.sleep(1)
            return await self._sessions()

    def read(self) -> Reading:
        process = self._server.process
        return Reading(self._server.megabytes, process.num_threads(), process.num_fds())

    async def _client(self, episodes: int) -> None:
        while self.played < episodes and time.monotonic() < self._deadline:
            (fate,) = self._dice.choices(list(_FATES), list(_FATES.values()))
            self.fates[fate] += 1
            if fate == "leaves HTTP":
                self._count()
                reply = await self._http.post("/reset", headers={"X-Session-Id": uuid.uuid4().hex})
                reply.raise_for_status()
            else:
                await self._visit(fate)

    async def _visit(self, fate: str) -> None:
        """Play some episodes on one socket, and meet the fate partway through the last."""
        frames = [each for _ in range(self._dice.randint(1, 20)) for each in self._episode()]
        session = await self._server.connect()
        for each in frames[:-1]:
            await exchange(session, each)
        if fate == "closes":
            await exchange(session, frames[-1])
            await session.close()
        elif fate == "falls silent":
            self._silent.append(asyncio.create_task(session.wait_closed()))
        else:
            if fate == "drops mid-step":
                await session.send(frames[-1])
            session.transport.abort()

    def _episode(self) -> Iterator[str]:
        self._count()
        recording, roll = self._dice.choice(self._recordings), self._dice.random()
        if roll < _FRESH_SHARE:
            task_id = recording.observations[0].task_id
            yield from (
                frame("reset", {"task_id": task_id, "seed": next(self._fresh_seeds)}),
                _SUBMIT,
            )
        elif roll < _FRESH_SHARE + _WHOLE_SHARE:
            yield from (recording.reset, *recording.steps)
        else:
            yield from (recording.reset, recording.steps[-1])

    def _count(self) -> None:
        self.played += 1
        if self.played % 1000 == 0:
            self.readings.append(self.read())
            print(f"{self.played:,} episodes: {self.readings[-1]}", file=sys.stderr)

    async def _sessions(self) -> int:
        (gauge,) = re.findall(
            r"^blueteam_sessions (\d+)", (await self._http.get("/metrics")).text, re.M
        )
        return int(gauge)


def main(
    episodes: Annotated[int, typer.Option(min=4000, max=10_000_000)] = 100_000,
    seconds: Annotated[int, typer.Option(min=1, help="Give up after this long.")] = 1800,
) -> None:
    """Soak a server of its own, and exit 1 if anything leaked."""
    recordings = [record(task, 0, "text") for task in solvable_tasks()]
    # The cache is full early in the run, so that what grows after that is a leak.
    cached = str(len(recordings) + 16)
    with started(
        *OURS, BLUETEAM_IDLE_SECONDS=str(_IDLE_SECONDS), BLUETEAM_CACHED_SCENARIOS=cached
    ) as server:
        soak = Soak(server, recordings, seconds)
        before = soak.read()
        sessions = uvloop.run(soak.run(episodes))
        time.sleep(1)
        after, log = soak.read(), server.log.read_text()
    sizes, quarter = [each.megabytes for each in soak.readings], len(soak.readings) // 4
    quarters = [fmean(sizes[n * quarter :][:quarter] or [0]) for n in range(4)]
    logged, tracebacks = log.count('"event": "episode"'), log.count("Traceback")
    checks = {
        f"{soak.played:,} episodes; clients: {dict(soak.fates)}": soak.played >= episodes,
        f"{logged:,} episodes in the log": logged == soak.played,
        f"{tracebacks} tracebacks": not tracebacks,
        f"{sessions} sessions left": not sessions,
        f"threads: {before.threads}, then {after.threads}": after.threads <= _MOST_THREADS,
        f"open files: {before.files}, then {after.files}": after.files <= before.files + 2,
        f"MB by quarter: {[round(x) for x in quarters]}": quarters[3] <= _FLAT * quarters[1],
    }
    for finding, is_good in checks.items():
        print("ok  " if is_good else "FAIL", finding)
    raise typer.Exit(not all(checks.values()))


if __name__ == "__main__":
    typer.run(main)
