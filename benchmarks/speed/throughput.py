"""The cost of a step with 64 sessions at once, beside the two servers that do nothing."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from pathlib import Path
from statistics import fmean

from websockets.asyncio.client import ClientConnection

from blueteam_env.benchmarks.recordings import Plan, Recording, record, solvable_tasks
from blueteam_env.benchmarks.servers import Server, exchange
from blueteam_env.benchmarks.speed.plans import LOOK_UPS
from blueteam_env.benchmarks.speed.report import Section, Target, percentile
from blueteam_env.benchmarks.speed.rivals import hand_over

SESSIONS = 64
GROUP = 8  # rollouts of one scenario, as in GRPO
_LEAST_STEPS = 3000  # the system counts CPU time in hundredths of a second
_LOOK_UP_LIMIT, _EPISODE_LIMIT = 0.5, 2
_COLUMNS = (
    "steps", "reply, KB", "CPU µs", "stock", "bare", "steps/s", "stock", "bare",
    "p50 ms", "p99 ms", "stock p50", "stock p99",
)  # fmt: skip


@dataclass
class _Tally:
    cpu_seconds: float = 0
    seconds: float = 0
    latencies: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)

    async def add(self, server: Server, recordings: Sequence[Recording]) -> None:
        """Replay the recordings at once. Their resets come first, and are not counted."""
        async with server.sessions(len(recordings)) as sessions:
            pairs = list(zip(sessions, recordings, strict=True))
            await asyncio.gather(*(exchange(session, each.reset) for session, each in pairs))
            cpu, began = server.cpu_seconds, time.perf_counter()
            await asyncio.gather(*(self._replay(*pair) for pair in pairs))
            self.seconds += time.perf_counter() - began
            self.cpu_seconds += server.cpu_seconds - cpu

    async def _replay(self, session: ClientConnection, recording: Recording) -> None:
        for step in recording.steps:
            began = time.perf_counter()
            self.sizes.append(len(await exchange(session, step)))
            self.latencies.append(time.perf_counter() - began)

    @property
    def cpu_per_step(self) -> float:
        return self.cpu_seconds / len(self.latencies)


@dataclass(frozen=True)
class Workload:
    environment: str
    view: str
    plan: Plan | None = None  # the reference analyst, if none

    @property
    def title(self) -> str:
        return f"{self.environment} {'look-ups' if self.plan else 'episodes'}, {self.view} view"

    def rounds(self, seeds: Iterator[int]) -> Iterator[list[Recording]]:
        """Groups on scenarios that the server has not met, from all the environment's tasks."""
        tasks, steps = cycle(solvable_tasks(self.environment)), 0
        while steps < _LEAST_STEPS:
            chosen = islice(tasks, SESSIONS // GROUP)
            groups = [record(task, next(seeds), self.view, self.plan) for task in chosen]
            steps += GROUP * sum(len(each.steps) for each in groups)
            yield groups * GROUP


def workloads() -> list[Workload]:
    names = dict.fromkeys(task.environment.name for task in solvable_tasks())
    plans = [*LOOK_UPS.items(), *((name, None) for name in names)]
    return [Workload(name, view, plan) for name, plan in plans for view in ("text", "full")]


async def measure(servers: Sequence[Server], folder: Path) -> Section:
    """`servers` are ours, the stock one and the bare one, which read recordings from `folder`."""
    section, seeds = Section(f"Steps, {SESSIONS} sessions at once", _COLUMNS), count()
    for workload in workloads():
        ours, stock, _ = tallies = [_Tally() for _ in servers]
        for recordings in workload.rounds(seeds):
            for recording in recordings[: SESSIONS // GROUP]:
                hand_over(recording, folder)
            for tally, server in zip(tallies, servers, strict=True):
                await tally.add(server, recordings)
        section.rows.append([workload.title, *_figures(tallies)])
        limit = _LOOK_UP_LIMIT if workload.plan else _EPISODE_LIMIT
        ratio = ours.cpu_per_step / stock.cpu_per_step
        section.targets.append(Target(f"CPU per step / stock's: {workload.title}", ratio, limit))
    return section


def _figures(tallies: Sequence[_Tally]) -> Iterator[str]:
    yield f"{fmean(tallies[0].sizes) / 1e3:.1f}"
    yield from (f"{each.cpu_per_step * 1e6:,.0f}" for each in tallies)
    yield from (f"{len(each.latencies) / each.seconds:,.0f}" for each in tallies)
    for each in tallies[:2]:
        yield from (f"{percentile(each.latencies, share) * 1e3:.1f}" for share in (0.5, 0.99))
