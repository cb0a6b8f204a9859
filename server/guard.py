"""Stands in front of OpenEnv's handlers, which some input would crash and none would time out."""

import asyncio
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blueteam_env.server import messages
from blueteam_env.server.drain import Drain
from blueteam_env.server.launch import worker_count
from blueteam_env.server.messages import RefusedError
from blueteam_env.server.paths import route_path
from blueteam_env.server.websocket import Socket
from blueteam_env.settings import settings


class Guard:
    """Refuses what is malformed, too big or too late, and leaves the session as it was."""

    def __init__(self, app: ASGIApp, drain: Drain) -> None:
        self._app = app
        self._drain = drain
        self._has_siblings = worker_count() > 1

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] == "websocket":
                self._drain.admit()
            elif scope["type"] == "http":
                receive = await self._checked_request(scope, receive)
        except RefusedError as error:
            await JSONResponse({"detail": str(error)}, error.status)(scope, receive, send)
        except ClientDisconnect:
            pass
        else:
            await self._pass_on(scope, receive, send)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await Socket(scope, receive, send, self._drain.admit).serve(self._app)
        else:
            await self._app(scope, receive, send)

    async def _checked_request(self, scope: Scope, receive: Receive) -> Receive:
        path, request = route_path(scope), Request(scope, receive)
        is_post = scope["method"] == "POST"
        body, content = _parsed(await _read_body(request), path) if is_post else (b"", None)
        if "x-tries-next-replica" in request.headers:
            await self._drain.hand_over(path, request.headers.get("x-session-id", ""), content)
        if path in ("/reset", "/health"):  # a failing health check takes the server out of rotation
            self._drain.admit()
        if not is_post:
            return receive
        if path == "/mcp" and isinstance(content, dict):
            self._check_rpc(content)
        # Every body here is JSON, whatever `curl -d` calls it.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay

    def _check_rpc(self, request: dict[str, Any]) -> None:
        messages.check_rpc(request)
        if request.get("method") == "openenv/session/create":
            self._drain.admit()
            if self._has_siblings:
                raise RefusedError("MCP over HTTP needs a server with one worker; use /ws", 409)


def _parsed(body: bytes, path: str) -> tuple[bytes, Any]:
    """The body to pass on, and what it holds."""
    try:
        return body, messages.parse(body) if body else None
    except RefusedError as refusal:
        mended = messages.with_stand_in(body, refusal, path)
    return mended, messages.parse(mended)


async def _read_body(request: Request) -> bytes:
    messages.check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(settings().idle_seconds):
            async for chunk in request.stream():
                body += chunk
                messages.check_size(len(body))
    except TimeoutError:
        raise RefusedError("the body did not arrive in time", 408) from None
    return bytes(body)
