"""Prints the benchmark's tables as Markdown. All traffic stays on loopback."""

import os
import platform
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from enum import StrEnum, auto
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import psutil
import typer
import uvloop

from blueteam_env.benchmarks.servers import OURS, started
from blueteam_env.benchmarks.speed import (
    crowd,
    growth,
    neighbours,
    resets,
    rivals,
    start_up,
    throughput,
)
from blueteam_env.benchmarks.speed.report import Section, markdown
from blueteam_env.server.launch import allow_many_sockets


class Part(StrEnum):
    STEPS = auto()
    RESETS = auto()
    CROWD = auto()
    NEIGHBOURS = auto()
    GREPS = auto()
    GROWTH = auto()
    START = auto()


def main(parts: Annotated[list[Part] | None, typer.Argument(help="[default: all]")] = None) -> None:
    """Measure the server, and print each figure beside its target."""
    allow_many_sockets()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        ours = stack.enter_context(started(*OURS))
        servers = {
            "`blueteam serve`": ours,
            "the stock server": stack.enter_context(started(rivals.__name__, "stock", folder)),
            "the bare server": stack.enter_context(started(rivals.__name__, "bare", folder)),
        }
        measures: dict[Part, Callable[[], Section]] = {
            Part.STEPS: lambda: uvloop.run(throughput.measure([*servers.values()], Path(folder))),
            Part.RESETS: resets.measure,
            Part.CROWD: _crowd,
            Part.NEIGHBOURS: lambda: uvloop.run(neighbours.measure(ours)),
            Part.GREPS: lambda: uvloop.run(neighbours.measure_greps(ours)),
            Part.GROWTH: growth.measure,
            Part.START: lambda: start_up.measure(servers),
        }
        sections = []
        for part in parts or Part:
            print(f"Measuring: {part}", file=sys.stderr)
            sections.append(measures[part]())
    print(_machine(), markdown(sections), sep="\n\n")


def _crowd() -> Section:
    with started(*OURS) as fresh:
        return uvloop.run(crowd.measure(fresh))


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return (
        f"{os.cpu_count()} cores ({next(models, platform.machine())}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}, openenv {version('openenv')}."
    )


if __name__ == "__main__":
    typer.run(main)
