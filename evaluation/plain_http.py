"""Asks a server over plain HTTP, which needs none of OpenEnv's slow imports."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Any

from blueteam_env.errors import InputError
from blueteam_env.settings import settings

if TYPE_CHECKING:
    from ssl import SSLContext

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def ask(
    url: str, path: str, body: Any = None, *, session: str = "", timeout: float = 60
) -> tuple[int, Any]:
    """The status and the JSON of an answer, or None if it has none. With a `body`, it is a POST."""
    import httpx

    address = re.sub("^ws", "http", url) if "://" in url else f"http://{url}"
    token = settings().token.get_secret_value()
    headers = {"Authorization": token and f"Bearer {token}", "X-Session-Id": session}
    try:
        response = httpx.request(
            "GET" if body is None else "POST",
            f"{address.rstrip('/')}{path}",
            content=None if body is None else json.dumps(body),
            headers={name: value for name, value in headers.items() if value},
            follow_redirects=True,
            timeout=timeout,
            verify=_certificates(),
            trust_env=httpx.URL(address).host not in _LOOPBACK,  # a proxy cannot reach it
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(f"cannot reach {url}: {error}") from None
    if response.status_code == httpx.codes.UNAUTHORIZED:
        raise InputError(f"{url} wants its token: set BLUETEAM_TOKEN")
    try:
        return response.status_code, response.json()
    except ValueError:
        return response.status_code, None


@cache
def _certificates() -> "SSLContext":
    """Loading them takes longer than a step does, and httpx would do it for each request."""
    import httpx

    return httpx.create_ssl_context()
