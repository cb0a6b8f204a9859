"""Level 10 beside scapy and tshark: `python -m blueteam_env.benchmarks.packet_enterprise`.

It takes seeds as arguments.
"""

import gc
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from blueteam_env.envs.env import make
from blueteam_env.envs.scenario_cache import SCENARIOS
from blueteam_env.evaluation.tables import Table

_TASK = "packet/enterprise@10"
_SEEDS = (1, 2, 3)
_FILTERS = (
    "tcp.port == 3389 && tcp.flags.syn == 1",
    "ip.addr == 10.0.0.0/8 && udp",
    "tcp.stream in {3, 800..820}",
    'dns.qry.name contains "sftp"',
    'tls.handshake.extensions_server_name matches "drive|dropbox"',
    'http.request.method == "POST"',
)


def _seconds(call: Callable[[], object]) -> float:
    """CPU time, with that of any program that it runs."""
    gc.collect()
    began = sum(os.times()[:4])
    call()
    return sum(os.times()[:4]) - began


def measure(seed: int, folder: Path) -> Iterator[tuple[str, float, float]]:
    """What was timed, our seconds, and the other tool's."""
    from scapy.all import rdpcap

    env = make(_TASK)
    reset = partial(env.reset, seed=seed, view="text")
    built = _seconds(reset)
    capture = folder / "capture.pcap"
    capture.write_bytes(env.run.task.environment.files_of(env.run.episode.scenario)[".pcap"])
    env.close()
    SCENARIOS.clear()  # as in a worker that has not seen the scenario
    scapy = _seconds(partial(rdpcap, str(capture)))
    yield "reset that builds the scenario / scapy", built, scapy
    yield "reset from the disk cache / scapy", _seconds(reset), scapy
    for each in _FILTERS:
        command = ["tshark", "-n", "-r", str(capture), "-Y", each]
        tshark = _seconds(partial(subprocess.run, command, capture_output=True, check=True))
        step = partial(env.step, {"action_type": "list_packets", "filter": each})
        yield f"`{each.replace('|', ' or ')}`, first time / tshark", _seconds(step), tshark
        yield "any of these again / tshark", _seconds(step), tshark


def main() -> None:
    samples: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BLUETEAM_CACHE_DIR"] = folder
        make("packet/enterprise@1").reset()  # imports, and reads the data files
        for seed in map(int, sys.argv[1:] or _SEEDS):
            for name, ours, theirs in measure(seed, Path(folder)):
                samples[name].append((ours, ours / theirs))
    found = [
        [name, f"{statistics.median(seconds):.3f} s", f"{statistics.median(ratios):.3f}"]
        for name, pairs in samples.items()
        for seconds, ratios in [zip(*pairs, strict=True)]
    ]
    print(Table(["measure", "ours", "ratio"], found, frozenset({"ours", "ratio"})).markdown())


if __name__ == "__main__":
    main()
