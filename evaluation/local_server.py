"""A server on loopback that lasts as long as a `with` block."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

_HOST = "127.0.0.1"
_START_SECONDS = 180
_STOP_SECONDS = 10


@contextmanager
def local_server() -> Iterator[str]:
    """Start `blueteam serve` on a free port, and give its URL once it listens."""
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "blueteam_env", "serve", "--port", str(port)]
    variables = os.environ | {"BLUETEAM_GRACE_SECONDS": "0"}
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, env=variables, stdout=log, stderr=log) as server,
    ):
        try:
            if not _comes_up(server, port):
                log.seek(0)
                raise ConnectionError(f"the server did not start: {log.read()[-1000:]}")
            yield f"http://{_HOST}:{port}"
        finally:
            server.terminate()
            try:
                server.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                server.kill()


def _comes_up(server: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while server.poll() is None and time.monotonic() < deadline:
            try:
                return client.get(f"http://{_HOST}:{port}/health").is_success
            except httpx.TransportError:
                time.sleep(0.1)
    return False
