"""With `BLUETEAM_TOKEN` set, everything but the health check and the static page needs it."""

import hmac
from collections.abc import Iterator

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blueteam_env.server.paths import route_path

# A browser cannot set a WebSocket's headers, and a query string ends up in proxies' logs. So a page
# offers the subprotocol "bearer.<token in hex>".
_SUBPROTOCOL = "bearer."


class TokenGate:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode().hex().encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_public(scope):
            await self._app(scope, receive, send)
        elif any(hmac.compare_digest(offer, self._token) for offer in _offers(scope)):
            await self._app(scope, receive, _agreeing(scope, send))
        else:
            detail = "this server needs its token: send 'Authorization: Bearer <BLUETEAM_TOKEN>'"
            refusal = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
            await refusal(scope, receive, send)


def _is_public(scope: Scope) -> bool:
    path = route_path(scope)
    is_read = scope.get("method") in ("GET", "HEAD")
    return is_read and (path in ("/health", "/", "/web") or path.startswith("/web/"))


def _offers(scope: Scope) -> Iterator[bytes]:
    """Each token that the client presents, in hex."""
    for name, value in scope["headers"]:
        if name == b"authorization" and value[:7].lower() == b"bearer ":
            yield value[7:].strip().hex().encode()
    for subprotocol in scope.get("subprotocols", ()):
        yield subprotocol.removeprefix(_SUBPROTOCOL).encode()


def _agreeing(scope: Scope, send: Send) -> Send:
    """A browser drops a socket on which none of its subprotocols was accepted."""
    if not scope.get("subprotocols"):
        return send

    async def accept_first(message: Message) -> None:
        if message["type"] == "websocket.accept":
            message = {**message, "subprotocol": scope["subprotocols"][0]}
        await send(message)

    return accept_first
