"""Stands in front of OpenEnv's handlers, which some input would crash and none would time out."""

import asyncio
import json
from contextlib import suppress
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blueteam_env.server import messages, telemetry
from blueteam_env.server.drain import Drain
from blueteam_env.server.launch import worker_count
from blueteam_env.server.messages import RefusedError
from blueteam_env.server.paths import route_path
from blueteam_env.settings import settings

_IDLE_CLOSE_CODE = 4408
_RPC_INVALID_REQUEST = -32600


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
                socket = _Socket(route_path(scope), receive, send, self._drain)
                receive, send = socket.receive, socket.send
            elif scope["type"] == "http":
                receive = await self._checked_request(scope, receive)
        except RefusedError as error:
            await JSONResponse({"detail": str(error)}, error.status)(scope, receive, send)
        except ClientDisconnect:
            pass
        else:
            await self._app(scope, receive, send)

    async def _checked_request(self, scope: Scope, receive: Receive) -> Receive:
        path = route_path(scope)
        if path in ("/reset", "/health"):  # a failing health check takes the server out of rotation
            self._drain.admit()
        if scope["method"] != "POST":
            return receive
        body = await _read_body(Request(scope, receive))
        content = messages.parse(body) if body else None
        if isinstance(content, dict) and content.get("method") == "openenv/session/create":
            self._drain.admit()
            if self._has_siblings:
                raise RefusedError("MCP over HTTP needs a server with one worker; use /ws", 409)
        # Every body here is JSON, whatever `curl -d` calls it.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay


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


class _Socket:
    """One WebSocket, of which the handler sees only the frames that it can take."""

    def __init__(self, path: str, receive: Receive, send: Send, drain: Drain) -> None:
        self._is_rpc = path == "/mcp"
        self._receive = receive
        self._send = send
        self._drain = drain
        self._is_closed = False

    async def receive(self) -> Message:
        while True:
            try:
                async with asyncio.timeout(settings().idle_seconds):
                    message = await self._receive()
            except TimeoutError:
                reason = f"idle for more than {settings().idle_seconds:g} seconds"
                await self.send(
                    {"type": "websocket.close", "code": _IDLE_CLOSE_CODE, "reason": reason}
                )
                return {"type": "websocket.disconnect", "code": _IDLE_CLOSE_CODE}
            if message["type"] != "websocket.receive":
                self._is_closed = message["type"] == "websocket.disconnect"
                return message
            try:
                self._check(message.get("text"))
            except RefusedError as error:
                telemetry.REFUSALS.labels("message").inc()
                await self.send({"type": "websocket.send", "text": json.dumps(self._frame(error))})
            else:
                return message

    async def send(self, message: Message) -> None:
        """A client may vanish at any time; the handler learns of it from its next `receive`."""
        if not self._is_closed:
            self._is_closed = message["type"] == "websocket.close"
            with suppress(OSError, RuntimeError):
                await self._send(message)

    def _check(self, text: str | None) -> None:
        frame = messages.parse_frame(text)
        if not self._is_rpc:
            messages.check_envelope(frame)
            if frame["type"] == "reset":
                self._drain.admit()

    def _frame(self, error: RefusedError) -> dict[str, Any]:
        if self._is_rpc:
            fault = {"code": _RPC_INVALID_REQUEST, "message": str(error)}
            return {"jsonrpc": "2.0", "id": None, "error": fault}
        return {"type": "error", "data": {"message": str(error), "code": error.code}}
