"""What a reset costs, and how much text the episode that follows it makes. All in this process."""

import gc
import io
import time
from collections.abc import Callable
from functools import partial
from statistics import fmean, median

from scapy.layers import inet  # noqa: F401  scapy dissects only the layers that are imported
from scapy.utils import rdpcap

from blueteam_env.benchmarks.recordings import record, solvable_tasks
from blueteam_env.benchmarks.speed.report import Section, Target
from blueteam_env.benchmarks.speed.throughput import GROUP
from blueteam_env.envs.env import Env
from blueteam_env.envs.registry import RegisteredTask

_SEEDS = range(2_000_000, 2_000_008)
_COLUMNS = (
    "task", "first reset, ms", "each of the other seven", "scapy reads it, ms",
    "steps", "characters of output", "characters of JSON",
)  # fmt: skip


def cpu_seconds(work: Callable[[], object]) -> float:
    """The work pays for collecting its own garbage, and not for a walk over the benchmark's."""
    gc.freeze()
    began = time.process_time()
    work()
    seconds = time.process_time() - began
    gc.unfreeze()
    return seconds


def measure() -> Section:
    section = Section("Resets, and the size of a reference episode in the text view", _COLUMNS)
    shares: dict[str, float] = {}
    for task in solvable_tasks():
        Env().reset(task.id, seed=_SEEDS.stop)  # imports the generator
        firsts, others, readings = zip(*(_group(task, seed) for seed in _SEEDS), strict=True)
        first, other, reading = fmean(firsts), median(others), fmean(readings)
        shares[task.id] = other / first
        times = [
            f"{first * 1e3:.1f}",
            f"{other * 1e3:.2f}",
            f"{reading * 1e3:,.0f}" * bool(reading),
        ]
        section.rows.append([f"`{task.id}`", *times, *_sizes(task)])
        if reading:
            measured = f"reset / scapy's reading of the capture: {task.id}"
            section.targets.append(Target(measured, first / reading, 0.1))
    worst = max(shares, key=shares.__getitem__)
    measured = f"a group's later reset / its first, on the worst task ({worst})"
    section.targets.append(Target(measured, shares[worst], 0.05))
    return section


def _group(task: RegisteredTask, seed: int) -> tuple[float, float, float]:
    """The first reset, the mean of the others, and scapy's time if there is a capture to read."""
    env = Env()
    first, *others = (cpu_seconds(partial(env.reset, task.id, seed)) for _ in range(GROUP))
    reading = 0.0
    if task.environment.name == "packet":
        capture = task.environment.files_of(env.run.episode.scenario)[".pcap"]
        reading = cpu_seconds(partial(rdpcap, io.BytesIO(capture)))
    return first, fmean(others), reading


def _sizes(task: RegisteredTask) -> list[str]:
    episodes = [record(task, seed, "text").observations for seed in _SEEDS]
    steps = fmean(len(seen) - 1 for seen in episodes)
    output = fmean(sum(len(each.output) for each in seen) for seen in episodes)
    whole = fmean(sum(len(each.model_dump_json()) for each in seen) for seen in episodes)
    return [f"{steps:.1f}", f"{output:,.0f}", f"{whole:,.0f}"]
