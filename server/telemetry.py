"""Prometheus metrics, and one JSON log line for each episode."""

import json
import logging
import os
import sys
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from fastapi import FastAPI, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)

from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.envs.run import Run

_SECONDS = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3)
_SCORES = (0, 0.2, 0.4, 0.6, 0.8, 0.95, 1)

SESSIONS = Gauge("blueteam_sessions", "Live sessions.", multiprocess_mode="livesum")
HELD = Gauge(
    "blueteam_held_bytes", "What counts against the memory limit.", multiprocess_mode="livesum"
)
REFUSALS = Counter("blueteam_refusals", "Sessions, resets and frames refused.", ["cause"])
_STEPS = Histogram("blueteam_step_seconds", "Steps and their latency.", ["task"], buckets=_SECONDS)
_RESETS = Histogram(
    "blueteam_reset_seconds", "Resets and their latency.", ["task"], buckets=_SECONDS
)
_EPISODES = Counter("blueteam_episodes", "Episodes that have ended.", ["task", "outcome"])
_SCORED = Histogram("blueteam_score", "Final scores.", ["task"], buckets=_SCORES)

_log = logging.getLogger("blueteam_env.episodes")


def install(app: FastAPI) -> None:
    """Add `/metrics`, and send the episode log to stderr unless it already goes somewhere."""
    if not _log.handlers:
        _log.addHandler(logging.StreamHandler())
        _log.setLevel(logging.INFO)
        _log.propagate = False

    @app.get("/metrics", tags=["Health"], response_class=Response)
    def metrics() -> Response:
        """Prometheus metrics, summed over the workers."""
        registry = REGISTRY
        if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
            _forget_dead_workers(Path(folder))
            registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def reset_done(task: RegisteredTask, seconds: float) -> None:
    _RESETS.labels(task.id).observe(seconds)


def step_done(task: RegisteredTask, seconds: float) -> None:
    _steps_of(task).observe(seconds)


def episode_ended(run: Run) -> None:
    """Record an episode that is done, or that its client has left."""
    observation = run.observation
    outcome = "submitted" if run.episode.submitted else "unfinished" if run.grade else "abandoned"
    _EPISODES.labels(run.task.id, outcome).inc()
    if run.grade:
        _SCORED.labels(run.task.id).observe(run.grade.score)
    line = {
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "event": "episode",
        "episode_id": run.episode_id,
        "task_id": run.task.id,
        **observation.metadata,
        "outcome": outcome,
        "steps": run.episode.steps,
        "mistakes": run.episode.mistakes,
        "score": observation.score,
    }
    _log.info(json.dumps(line))


def _forget_dead_workers(folder: Path) -> None:
    """uvicorn replaces a worker that dies, and tells nobody. Its gauges are files named by pid."""
    if sys.platform == "win32":
        return  # there is no signal there that only asks
    for path in folder.glob("gauge_livesum_*.db"):
        if not _is_alive(int(path.stem.rpartition("_")[2])):
            path.unlink(missing_ok=True)


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):  # or another user's process has its pid now
        return False
    # If a worker dies during a health check, uvicorn leaves it a zombie until that times out.
    with suppress(OSError):
        return not Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"Z")
    return True


@cache
def _steps_of(task: RegisteredTask) -> Histogram:
    return _STEPS.labels(task.id)
