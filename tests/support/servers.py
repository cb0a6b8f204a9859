"""Real server processes on loopback, and the real command line."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def blueteam(*arguments, env=None, **options):
    """Run the command line to its end."""
    command = [sys.executable, "-m", "blueteam_env", *map(str, arguments)]
    env = os.environ | (env or {})
    return subprocess.run(command, capture_output=True, text=True, env=env, timeout=280, **options)


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    log: Path

    @property
    def ws_url(self):
        return self.url.replace("http", "ws", 1) + "/ws"


@contextmanager
def running(command, port, *, env=None, cwd=None):
    """Start a server and wait until it is healthy."""
    with tempfile.NamedTemporaryFile(suffix=".log") as log:
        env = os.environ | (env or {})
        process = subprocess.Popen(command, env=env, cwd=cwd, stdout=log, stderr=log)
        server = Server(f"http://127.0.0.1:{port}", process, Path(log.name))
        try:
            _wait_until_healthy(server)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def serve(*arguments, env=None):
    """`blueteam serve` on a free port. It takes seconds to start: prefer the `server` fixture."""
    port = free_port()
    command = [sys.executable, "-m", "blueteam_env", "serve", "--port", str(port)]
    env = {"BLUETEAM_GRACE_SECONDS": "0"} | (env or {})
    return running([*command, *map(str, arguments)], port, env=env)


def _wait_until_healthy(server):
    deadline = time.monotonic() + 180
    with httpx.Client(trust_env=False) as client:
        while server.process.poll() is None and time.monotonic() < deadline:
            try:
                if client.get(f"{server.url}/health").is_success:
                    return
            except httpx.TransportError:
                pass
            time.sleep(0.1)
    raise AssertionError(f"the server did not start:\n{server.log.read_text()}")
