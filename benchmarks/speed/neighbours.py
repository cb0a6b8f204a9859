"""How long cheap steps and searches take while another session is as costly as the limits allow."""

import asyncio
import random
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, cycle, product

from websockets.asyncio.client import ClientConnection

from blueteam_env.benchmarks.recordings import Recording, frame, record, solvable_tasks
from blueteam_env.benchmarks.servers import Server, exchange
from blueteam_env.benchmarks.speed.plans import (
    COSTLIEST,
    COSTLIEST_SEARCHES,
    Nuisance,
    look_at_files,
    search_the_disk,
)
from blueteam_env.benchmarks.speed.report import Section, Target, percentile
from blueteam_env.envs.registry import default_registry

# One session that stepped without pause would meet each stall once, however long, and so hide it.
_BYSTANDERS = 16
_SEARCHERS = 4  # sixteen would mostly wait for one another
_GROUP = 8  # a trainer's rollouts, which may all write the same action
_PAUSE_SECONDS = 0.02
_SECONDS = 5
_LIMIT = 10
_LONGEST_GREP_MS = 1000
_COLUMNS = ("the other session sends", "its slowest, ms", "steps", "p50 ms", "p99 ms", "worst ms")


async def measure(server: Server) -> Section:
    section = Section("Cheap steps beside a costly session", _COLUMNS)
    cheap = record(default_registry().find("host/t1_login"), 0, "text", look_at_files)
    loads = {"nothing": iter(()), "resets of expert tasks": _expert_resets()}
    loads |= {_title(each): _repeated(each) for each in COSTLIEST}
    await _side_by_side(server, cheap, ())  # a cold server's quiet figure would flatter the rest
    quiet = None
    for title, frames in loads.items():
        own, waits = await _side_by_side(server, cheap, frames)
        section.rows.append(_row(title, own, waits))
        p99 = percentile(waits, 0.99)
        if quiet:
            section.targets.append(Target(f"p99 / quiet p99, beside {title}", p99 / quiet, _LIMIT))
        quiet = quiet or p99
    return section


async def measure_greps(server: Server) -> Section:
    section = Section("A `grep` of the whole disk beside a costly search", _COLUMNS)
    greps = record(default_registry().find("host/expert"), 0, "text", search_the_disk)
    await _side_by_side(server, greps, ())
    section.rows.append(_row("nothing", *await _side_by_side(server, greps, others=_SEARCHERS)))
    for nuisance, copies in product(COSTLIEST_SEARCHES, (1, _GROUP)):
        title = _title(nuisance) + f", in {copies} sessions" * (copies > 1)
        loads = [_repeated(nuisance) for _ in range(copies)]
        own, waits = await _side_by_side(server, greps, *loads, others=_SEARCHERS)
        section.rows.append(_row(title, own, waits))
        measure = f"a neighbour's slowest `grep`, beside {title}"
        section.targets.append(Target(measure, max(waits) * 1e3, _LONGEST_GREP_MS, " ms"))
    return section


def _title(nuisance: Nuisance) -> str:
    return f"{nuisance.task_id.partition('/')[0]}: {nuisance.title}"


def _row(title: str, own: Sequence[float], waits: Sequence[float]) -> list[str]:
    times = (f"{percentile(waits, share) * 1e3:.1f}" for share in (0.5, 0.99, 1))
    return [title, f"{max(own) * 1e3:,.0f}" if own else "", f"{len(waits):,}", *times]


def _expert_resets() -> Iterator[str]:
    hardest = {task.environment.name: task.id for task in solvable_tasks()}
    for seed, task_id in zip(count(1_000_000), cycle(hardest.values())):
        yield frame("reset", {"task_id": task_id, "seed": seed})


def _repeated(nuisance: Nuisance) -> Iterator[str]:
    scenario = default_registry().find(nuisance.task_id).scenario(("train", 1))
    steps = [frame("step", action) for action in nuisance.plan(scenario)]
    return cycle([frame("reset", {"task_id": nuisance.task_id, "seed": 1}), *steps])


async def _side_by_side(
    server: Server, cheap: Recording, *loads: Iterable[str], others: int = _BYSTANDERS
) -> tuple[list[float], list[float]]:
    """The latencies of the costly sessions, one for each load, and those of the others."""
    async with server.sessions(len(loads) + others) as sessions:
        deadline = time.perf_counter() + _SECONDS
        costly = [_send_until(deadline, *pair) for pair in zip(sessions, loads, strict=False)]
        quiet = [
            _step_until(deadline, each, cheap, random.Random(n))
            for n, each in enumerate(sessions[len(loads) :])
        ]
        latencies = await asyncio.gather(*costly, *quiet)
    return list(chain(*latencies[: len(loads)])), list(chain(*latencies[len(loads) :]))


async def _send_until(
    deadline: float, session: ClientConnection, frames: Iterable[str]
) -> list[float]:
    latencies = []
    for each in frames:
        if (began := time.perf_counter()) > deadline:
            break
        await exchange(session, each)
        latencies.append(time.perf_counter() - began)
    return latencies


async def _step_until(
    deadline: float, session: ClientConnection, cheap: Recording, dice: random.Random
) -> Sequence[float]:
    latencies = []
    for each in cycle([cheap.reset, *cheap.steps]):
        await asyncio.sleep(dice.uniform(0, 2 * _PAUSE_SECONDS))
        if (began := time.perf_counter()) > deadline:
            break
        await exchange(session, each)
        if each is not cheap.reset:
            latencies.append(time.perf_counter() - began)
    return latencies
