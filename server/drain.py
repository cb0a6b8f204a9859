"""On SIGTERM, refuses new episodes and lets running ones finish before uvicorn is told."""

import asyncio
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from blueteam_env.server.messages import RefusedError
from blueteam_env.server.session_table import SessionTable
from blueteam_env.settings import settings

_POLL_SECONDS = 0.1


class Drain:
    def __init__(self, sessions: SessionTable) -> None:
        self._sessions = sessions
        self._waiting: asyncio.Task[None] | None = None

    def admit(self) -> None:
        """Raise if the server is on its way out."""
        if self._waiting:
            raise RefusedError("the server is shutting down; try another", 503, "CAPACITY_REACHED")

    async def catch_sigterm(self) -> None:
        """Take the signal over from uvicorn, whose handler closes every socket at once."""
        stop = signal.getsignal(signal.SIGTERM)
        if not callable(stop) or threading.current_thread() is not threading.main_thread():
            return  # the app is embedded in a program that handles signals itself
        loop = asyncio.get_running_loop()
        stop_now = partial(stop, signal.SIGTERM, None)
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(self._begin, stop_now))

    def _begin(self, stop: Callable[[], object]) -> None:
        self._waiting = self._waiting or asyncio.create_task(self._wait_then(stop))

    async def _wait_then(self, stop: Callable[[], object]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(settings().grace_seconds):
                while self._sessions.any_playing():
                    await asyncio.sleep(_POLL_SECONDS)
        stop()
