"""Real server processes on loopback, and the real command line."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import uvicorn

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
                for child in psutil.Process(process.pid).children():
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
                process.kill()
                process.wait()


def serve(*arguments, env=None):
    """`blueteam serve` on a free port. It takes seconds to start: prefer the `server` fixture."""
    port = free_port()
    command = [sys.executable, "-m", "blueteam_env", "serve", "--port", str(port)]
    env = {"BLUETEAM_GRACE_SECONDS": "0"} | (env or {})
    return running([*command, *map(str, arguments)], port, env=env)


@contextmanager
def hosted(registry=None, port=0):
    """The app on a thread of this process, for tests that reach into it. It gives its URL.

    It starts in a moment, and without the start-up tasks, which would tune the interpreter.
    """
    from blueteam_env.server.build import create_app

    with socket.create_server(("127.0.0.1", port)) as listener:
        config = uvicorn.Config(
            create_app(registry), lifespan="off", log_config=None, loop="asyncio"
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


def eventually(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError("the condition never held")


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
