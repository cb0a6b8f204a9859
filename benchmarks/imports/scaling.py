"""Runs one import at its usual size and at ten times that, and compares time and memory."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

# Writes input of the given multiple of the usual size into a folder, and returns the arguments
# that follow `blueteam import`.
Prepare = Callable[[Path, int], Sequence[str | Path]]


def compare(title: str, prepare: Prepare) -> None:
    """Print one table row. The command's start-up is measured too, and taken off the times."""
    start_up, _ = measure(["--help"])
    (small_time, small_memory), (large_time, large_memory) = (
        _import(prepare, scale) for scale in (1, 10)
    )
    small_time, large_time = small_time - start_up, large_time - start_up
    print(
        f"| {title} | {small_time:.1f} s, {small_memory:.0f} MB "
        f"| {large_time:.1f} s, {large_memory:.0f} MB "
        f"| time x{large_time / small_time:.1f}, memory x{large_memory / small_memory:.2f} |"
    )


def _import(prepare: Prepare, scale: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        return measure([*prepare(Path(folder), scale), "--out", Path(folder, "out")])


def measure(arguments: Sequence[str | Path]) -> tuple[float, float]:
    """CPU seconds and peak resident megabytes."""
    command = [sys.executable, "-m", "blueteam_env", "import", *map(str, arguments)]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"the import failed: {log.read().decode()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
