"""Imports access logs of 200,000 and of 2,000,000 lines."""

import time
from collections.abc import Sequence
from functools import partial
from itertools import cycle
from pathlib import Path

from blueteam_env.benchmarks.imports.scaling import compare
from blueteam_env.scenarios.draws import bundled_draw
from blueteam_env.scenarios.gateway.generator import generate

LINES = 200_000
LINES_A_SECOND = 20


def write_log(folder: Path, scale: int) -> Path:
    """The traffic of `gateway/hard`, over and over."""
    requests = generate("hard", bundled_draw("gateway/hard")).traffic.requests
    path = folder / "access.log"
    with path.open("w") as log:
        for number, request in zip(range(scale * LINES), cycle(requests)):
            moment = time.gmtime(requests[0].timestamp + number // LINES_A_SECOND)
            log.write(
                f"{request.ip} - - [{time.strftime('%d/%b/%Y:%H:%M:%S +0000', moment)}] "
                f'"{request.method} {request.target} HTTP/1.1" {request.status_code} 512 '
                f'"-" "{request.user_agent}"\n'
            )
    return path


def prepare(options: Sequence[str], folder: Path, scale: int) -> list[str | Path]:
    return ["access", write_log(folder, scale), *options]


if __name__ == "__main__":
    compare("access --attack-regex", partial(prepare, ["--attack-regex", r"union\s+select"]))
    compare("access --inject", partial(prepare, ["--inject", "hard"]))
