"""Keeps other sites' pages, which run in the user's browser, from talking to the server."""

import hmac
import os
import re
import secrets
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, QueryParams
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from blueteam_env.settings import settings

PASS_VARIABLE = "BLUETEAM_PAGE_PASS"  # how the workers of one server come to share a pass
_LOCAL_NAMES = re.compile(r"(.+\.)?localhost|host\.docker\.internal")
_PROXY_HEADERS = (
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "forwarded",
    "via",
)
_FORWARDED_HOST = re.compile(r'\bhost="?([^";,\s]+)', re.IGNORECASE)
_DEFAULT_PORTS = {"http": 80, "https": 443}


@cache
def page_pass() -> str:
    """What the workbench's socket shows where a proxy hides the name that it was reached by.

    Only a page of the server's own origin can read it.
    """
    return os.environ.get(PASS_VARIABLE) or secrets.token_hex(16)


class OriginGate:
    def __init__(self, app: ASGIApp, listens_on: str) -> None:
        self._app = app
        self._listed = set(settings().origins)
        if space := os.environ.get("SPACE_HOST"):
            self._listed |= {f"https://{name.strip().lower()}" for name in space.split(",")}
        self._listed_names = {_address(each.partition("://")[2])[0] for each in self._listed}
        address = _ip(listens_on)
        self._checks_host = not (address and address.is_unspecified)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = None if scope["type"] == "lifespan" or "*" in self._listed else self._fault(scope)
        if fault:
            detail = f"{fault}; to allow it, list its origin in BLUETEAM_ORIGINS"
            await JSONResponse({"detail": detail}, 403)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _fault(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host"), headers.get("origin")
        if host and self._checks_host and self._is_rebound(scope, headers):
            return f"this server is on loopback, and Host {host!r:.100} is not one of its names"
        if origin is None or origin.lower() in self._listed or _is_own(origin, scope, headers):
            return None
        return f"Origin {origin!r:.100} is another site"

    def _is_rebound(self, scope: Scope, headers: Headers) -> bool:
        """A site can point its own name at 127.0.0.1, and its pages then count as ours."""
        local, own_port = scope.get("server") or ("", None)
        if not ((address := _ip(local)) and address.is_loopback):
            return False
        name, port = _address(headers["host"])
        if _ip(name) or _LOCAL_NAMES.fullmatch(name) or (name and name in self._listed_names):
            return False
        # Such a page can forge a proxy's headers, but it must name the port that we listen on.
        is_proxied = any(each in headers for each in _PROXY_HEADERS)
        return not is_proxied or (port or _DEFAULT_PORTS["http"]) == own_port


def _is_own(origin: str, scope: Scope, headers: Headers) -> bool:
    """A page of another origin can set none of these headers without asking first."""
    if headers.get("sec-fetch-site") == "same-origin":
        return True
    shown = QueryParams(scope["query_string"]).get("pass", "")
    if hmac.compare_digest(shown.encode(), page_pass().encode()):
        return True
    scheme, _, rest = origin.lower().partition("://")
    name, port = _address(rest)
    hosts = [
        headers.get("host", ""),
        *headers.get("x-forwarded-host", "").split(","),
        *_FORWARDED_HOST.findall(headers.get("forwarded", "")),
    ]
    # Many proxies pass the name on without its port.
    accepted = {(name, None), (name, port or _DEFAULT_PORTS.get(scheme))}
    return bool(name) and any(_address(each) in accepted for each in hosts)


def _address(text: str) -> tuple[str, int | None]:
    """The name and port in `name:port`. The name is empty if it cannot be read."""
    try:
        parts = urlsplit(f"//{text.strip()}")
        return (parts.hostname or "").removesuffix("."), parts.port
    except ValueError:
        return "", None


def _ip(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None
