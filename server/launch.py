"""Starts uvicorn with the options that suit many small WebSocket messages."""

import argparse
import os
import socket
import sys
import tempfile
from pathlib import Path

import uvicorn

from blueteam_env.envs.registry import default_registry
from blueteam_env.errors import InputError
from blueteam_env.settings import settings

_SPARE_FILES = 256


def launch(
    *, host: str, port: int | None = None, workers: int = 1, scenarios: Path | None = None
) -> None:
    """Serve until stopped. Without `port`, use `PORT` or 8000."""
    port = _port_from_environment() if port is None else port
    # Workers are fresh processes, so the environment is how they learn these.
    os.environ["WEB_CONCURRENCY"] = str(workers)
    if scenarios is not None:
        os.environ["BLUETEAM_SCENARIOS"] = str(scenarios)
        settings.cache_clear()
        default_registry.cache_clear()
    # Bad settings, files and addresses are reported here, before the slow imports.
    default_registry().tasks()
    _check_address(host, port)
    allow_many_sockets()
    print(f"Starting on http://{host}:{port}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="blueteam-metrics-") as shared_metrics:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared_metrics
        uvicorn.run(
            "blueteam_env.server.app:app",
            host=host,
            port=port,
            workers=workers,
            log_level="warning",
            ws_per_message_deflate=False,
            ws_max_size=settings().max_frame_bytes,
            # A trainer may block its event loop for minutes. The idle limit finds dead clients.
            ws_ping_timeout=None,
            timeout_graceful_shutdown=1,  # episodes have had their grace by then
            timeout_worker_healthcheck=60,  # a worker spends its first seconds importing
        )


def allow_many_sockets() -> None:
    """Each session is an open file, and a shell often starts with a limit of 1,024 or 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 2 * settings().max_sessions + _SPARE_FILES
        if 0 < soft < wanted:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(wanted, hard if hard > 0 else wanted), hard)
            )


def worker_count() -> int:
    """How many processes share this server's port, whether `blueteam` or `uvicorn` started it."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--workers", type=int, default=os.environ.get("WEB_CONCURRENCY") or "1")
    return int(parser.parse_known_args()[0].workers)


def _port_from_environment() -> int:
    text = os.environ.get("PORT") or "8000"
    if not text.isdecimal() or int(text) > 65535:
        raise InputError(f"PORT must be a number up to 65535, not {text!r}")
    return int(text)


def _check_address(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
