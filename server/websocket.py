"""One WebSocket, of which OpenEnv's handler sees only the frames that it can take."""

import asyncio
import json
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blueteam_env.errors import BlueteamError
from blueteam_env.server import messages, telemetry
from blueteam_env.server.messages import RefusedError
from blueteam_env.server.paths import route_path
from blueteam_env.server.session import Session
from blueteam_env.server.session_table import ON_CREATION
from blueteam_env.server.wire import observation_frame
from blueteam_env.settings import settings

_IDLE_CLOSE_CODE = 4408
_CLOSE_SECONDS = 1
_RPC_INVALID_REQUEST = -32600
_FRAMES_IN_A_TURN = 8


class Socket:
    """Refuses bad frames, closes when idle, and answers resets and ordinary steps itself.

    The handler would parse a step again and wrap it and its reply in three models, which costs as
    much as a look-up does.
    """

    def __init__(
        self, scope: Scope, receive: Receive, send: Send, admit: Callable[[], None]
    ) -> None:
        self._scope = scope
        self._is_rpc = route_path(scope) == "/mcp"
        self._from_client = receive
        self._to_client = send
        self._admit = admit
        self._session: Session | None = None
        self._is_closed = False
        self._is_idle = False
        self._frames = 0
        self._read_ahead: deque[Message] = deque()
        self._last_active = time.monotonic()

    async def serve(self, handler: ASGIApp) -> None:
        ON_CREATION.set(self._adopt)
        try:
            # This also ends a wait to send, to a client that has stopped reading.
            async with asyncio.timeout(None) as deadline:
                self._expire_if_idle(deadline)
                await handler(self._scope, self._receive, self._send)
        except TimeoutError:
            pass
        finally:
            self._timer.cancel()

    def _adopt(self, session: Session) -> None:
        self._session = session

    def _expire_if_idle(self, deadline: asyncio.Timeout) -> None:
        """One timer for each idle period, since one for each frame costs a tenth of a step."""
        left = self._last_active + settings().idle_seconds - time.monotonic()
        if left > 0:
            self._timer = asyncio.get_running_loop().call_later(
                left, self._expire_if_idle, deadline
            )
        else:
            self._is_idle = True
            deadline.reschedule(0)

    async def _receive(self) -> Message:
        while True:
            self._frames += 1
            if self._frames % _FRAMES_IN_A_TURN == 0:
                await asyncio.sleep(0)  # frames sent ahead are received with no turn for others
            message = self._read_ahead.popleft() if self._read_ahead else await self._from_client()
            self._last_active = time.monotonic()
            if message["type"] != "websocket.receive":
                self._is_closed |= message["type"] == "websocket.disconnect"
                return message
            reply = await self._answer(message)
            if reply is None:
                return message
            await self._send({"type": "websocket.send", "text": reply})

    async def _answer(self, message: Message) -> str | None:
        """The reply to a frame, or None to leave it to the handler."""
        try:
            frame = self._read(message)
            if self._is_rpc:
                messages.check_rpc(frame)
                return None
            messages.check_envelope(frame)
            if frame["type"] == "reset":
                self._admit()
                if self._session:
                    arguments = frame.get("data", {})
                    return observation_frame(await self._session.start(arguments, self._departure))
            elif frame["type"] == "mcp":
                messages.check_rpc(frame["data"])
            elif self._session and _is_action(frame):
                return observation_frame(await self._session.act(frame["data"]))
        except RefusedError as error:
            if error.status not in (408, 503):
                telemetry.REFUSALS.labels("message").inc()
            return json.dumps(self._error_frame(error, error.code))
        except BlueteamError as error:
            return json.dumps(self._error_frame(error, "EXECUTION_ERROR"))
        return None

    async def _departure(self) -> None:
        """Wait until the client has gone. What it sends meanwhile is kept for its turn."""
        ahead = self._read_ahead
        while not (ahead and ahead[-1]["type"] == "websocket.disconnect"):
            if len(ahead) >= _FRAMES_IN_A_TURN:
                await asyncio.Event().wait()  # one that sends so far ahead is taken to be there
            ahead.append(await self._from_client())

    def _read(self, message: Message) -> dict[str, Any]:
        """The object in a frame. A stand-in is put in `message` too, for the handler to read."""
        text = message.get("text")
        try:
            return messages.parse_frame(text)
        except RefusedError as refusal:
            if text is None:
                raise
            mended = messages.with_stand_in(text.encode(), refusal, route_path(self._scope))
        message["text"] = mended.decode()
        return messages.parse_frame(message["text"])

    async def _send(self, message: Message) -> None:
        """A client may vanish at any time; the handler learns of it from its next `receive`."""
        if self._is_closed:
            return
        try:
            if message["type"] == "websocket.close":
                await self._close(message)
            else:
                await self._to_client(message)
        except (OSError, RuntimeError):
            self._is_closed = True

    async def _close(self, message: Message) -> None:
        self._is_closed = True
        if self._is_idle:
            reason = f"idle for more than {settings().idle_seconds:g} seconds"
            message = {**message, "code": _IDLE_CLOSE_CODE, "reason": reason}
        with suppress(TimeoutError):
            await asyncio.wait_for(self._to_client(message), _CLOSE_SECONDS)

    def _error_frame(self, error: BlueteamError, code: str) -> dict[str, Any]:
        if self._is_rpc:
            fault = {"code": _RPC_INVALID_REQUEST, "message": str(error)}
            return {"jsonrpc": "2.0", "id": None, "error": fault}
        return {"type": "error", "data": {"message": str(error), "code": code}}


def _is_action(frame: dict[str, Any]) -> bool:
    return frame["type"] == "step" and messages.control_type(frame["data"]) is None
