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
from blueteam_env.server.origins import PASS_VARIABLE, page_pass
from blueteam_env.settings import settings

_SPARE_FILES = 256


def launch(
    *,
    host: str,
    port: int | None = None,
    workers: int = 1,
    scenarios: Path | None = None,
    sealed: bool = False,
) -> None:
    """Serve until stopped. Without `port`, use `PORT` or 8000."""
    port = _port_from_environment() if port is None else port
    # Workers are fresh processes, so the environment is how they learn these.
    os.environ["WEB_CONCURRENCY"] = str(workers)
    os.environ["UVICORN_HOST"] = host
    os.environ[PASS_VARIABLE] = page_pass()
    if scenarios is not None:
        os.environ["BLUETEAM_SCENARIOS"] = str(scenarios)
        default_registry.cache_clear()
    if sealed:
        os.environ["BLUETEAM_SEALED"] = "true"
    settings.cache_clear()
    # Bad settings, files and addresses are reported here, before the slow imports.
    default_registry().tasks()
    _check_address(host, port)
    allow_many_sockets()
    if settings().sealed and not settings().salt.get_secret_value():
        print("Without BLUETEAM_SALT, anyone can generate the sealed splits.", file=sys.stderr)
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
    """How many processes share this server's port."""
    return int(_started_with("--workers", "WEB_CONCURRENCY", "1"))


def listening_address() -> str:
    return _started_with("--host", "UVICORN_HOST", "127.0.0.1")


def _started_with(option: str, variable: str, default: str) -> str:
    """An option's value, whether `blueteam` or `uvicorn` started this server."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(option, dest="value", default=os.environ.get(variable) or default)
    return str(parser.parse_known_args()[0].value)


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
