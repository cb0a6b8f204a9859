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
_TRY_THE_NEXT = 502  # see deploy/nginx/nginx.conf


class Drain:
    def __init__(self, sessions: SessionTable) -> None:
        self._sessions = sessions
        self._waiting: asyncio.Task[None] | None = None

    def admit(self) -> None:
        """Raise if the server is on its way out."""
        if self._waiting:
            raise RefusedError("the server is shutting down; try another", 503, "CAPACITY_REACHED")

    async def hand_over(self, path: str, name: str, request: object) -> None:
        """Have the router take an HTTP request to the next replica, unless its episode is here.

        A full server's 503 must not do that, as the session's steps would still come to it.
        """
        if not self._waiting:
            return
        if path == "/reset":
            await self._sessions.close_named(name)  # or its steps would stop here
        if not self._is_ours(path, name, request):
            raise RefusedError("the server is shutting down; try another", _TRY_THE_NEXT)

    def _is_ours(self, path: str, name: str, request: object) -> bool:
        match path, request:
            case "/reset" | "/step" | "/state" | "/grader", _:
                return self._sessions.named(name) is not None
            case "/mcp", {"method": "openenv/session/create"}:
                return False
            case "/mcp", {"params": {"session_id": str(session_id)}}:
                return session_id in self._sessions.sessions
        return True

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
