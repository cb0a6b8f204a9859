"""How long a fresh process takes to be of use."""

import subprocess
import sys
import time
from collections.abc import Mapping

from blueteam_env.benchmarks.servers import Server
from blueteam_env.benchmarks.speed.report import Section, Target
from blueteam_env.envs.registry import default_registry

_YARDSTICK = "import openenv.core.env_client"
_REPEATS = 3
_LIMIT = 1 / 8


def measure(servers: Mapping[str, Server]) -> Section:
    commands = {"`blueteam tasks`": ["-m", "blueteam_env", "tasks"]}
    for name in default_registry().names:
        script = f"from blueteam_env import make; make('{default_registry().find(None, name).id}')"
        commands[f"`make()` and a reset, {name}"] = ["-c", f"{script}.reset()"]
    yardstick = _seconds(["-c", _YARDSTICK])
    section = Section("Start-up", ["", "seconds"], [[f"`{_YARDSTICK}`", f"{yardstick:.2f}"]])
    for title, arguments in commands.items():
        seconds = _seconds(arguments)
        section.rows.append([title, f"{seconds:.2f}"])
        section.targets.append(Target(f"{title} / OpenEnv's import", seconds / yardstick, _LIMIT))
    for name, server in servers.items():
        section.rows.append([f"{name}, until it answers", f"{server.start_seconds:.2f}"])
    return section


def _seconds(arguments: list[str]) -> float:
    times = []
    for _ in range(_REPEATS):
        began = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - began)
    return min(times)
