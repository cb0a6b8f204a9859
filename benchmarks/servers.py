"""Server processes on loopback, and lean connections to them."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from websockets.asyncio.client import ClientConnection, connect

HOST = "127.0.0.1"
OURS = ("blueteam_env", "serve")
_START_SECONDS = 120
_REPLY = b'{"type":"observation"'


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process
    log: Path
    start_seconds: float

    @property
    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system

    @property
    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    def connect(self) -> connect:
        """Compression is on offer, as it is from OpenEnv's client."""
        url = f"ws://{HOST}:{self.port}/ws"
        return connect(url, proxy=None, max_size=None, ping_interval=None, open_timeout=120)

    @asynccontextmanager
    async def sessions(self, count: int) -> AsyncIterator[list[ClientConnection]]:
        async with AsyncExitStack() as stack:
            yield [await stack.enter_async_context(self.connect()) for _ in range(count)]


@contextmanager
def started(*module_and_arguments: str, **variables: str) -> Iterator[Server]:
    """Run `python -m … --port N` with default settings but for `variables`, until it listens."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", *module_and_arguments, "--port", str(port)]
    inherited = {name: value for name, value in os.environ.items() if "BLUETEAM_" not in name}
    with tempfile.NamedTemporaryFile() as log:
        began = time.perf_counter()
        process = psutil.Popen(command, env=inherited | variables, stderr=log, stdout=log)
        try:
            _wait_for(port, process, Path(log.name))
            yield Server(port, process, Path(log.name), time.perf_counter() - began)
        finally:
            process.kill()
            process.wait()


def _wait_for(port: int, process: psutil.Popen, log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionError), socket.create_connection((HOST, port)) as connection:
            connection.sendall(b"GET /health HTTP/1.0\r\n\r\n")
            if connection.recv(1):
                return
        time.sleep(0.02)
    raise subprocess.SubprocessError(f"the server did not start:\n{log.read_text()}")


async def exchange(session: ClientConnection, frame: str) -> bytes:
    """Send a reset or a step. The reply stays unparsed, which keeps the client out of the way."""
    await session.send(frame)
    reply = await session.recv(decode=False)
    if not reply.startswith(_REPLY):
        raise RuntimeError(f"{frame[:200]} was answered with {reply[:300]!r}")
    return reply
