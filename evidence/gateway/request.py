"""One line of an access log, and the ways of reading it."""

import ipaddress
import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_SEGMENT_WITH_AN_ID = re.compile(r"/(?!v\d{1,2}(?:/|$))[^/\d]*\d[^/]*")
_remembered = lru_cache(maxsize=16_384)


class Request(NamedTuple):
    """A request and its outcome. `path` and `query_string` are as sent, not decoded."""

    request_id: str
    timestamp: float  # seconds since the epoch
    ip: str  # or a host name, where a log holds those
    method: str
    path: str
    query_string: str
    user_agent: str
    status_code: int
    blocked_by: str | None = None  # the id of the rule that answered in the application's place

    @property
    def target(self) -> str:
        """`path?query`, or the path alone where there is no query."""
        return f"{self.path}?{self.query_string}" if self.query_string else self.path

    @property
    def decoded_target(self) -> str:
        """The target URL-decoded once. As in web frameworks, `+` is a space only in the query."""
        query = self.query_string.replace("+", " ")
        return _unquoted(f"{self.path}?{query}" if query else self.path)


def _unquoted(text: str) -> str:
    """`unquote`, several times as fast: the codec for `\\x27` is in C, and reads `%27` as well."""
    escaped = text.encode().replace(b"\\", b"\\\\").replace(b"%", b"\\x")
    try:
        return escaped.decode("unicode_escape").encode("latin-1").decode(errors="replace")
    except UnicodeDecodeError:  # a % that begins no escape
        return unquote(text)


@_remembered
def address(client: str) -> Address | None:
    """A client's address, or None for a host name. An IPv4 client of an IPv6 socket is IPv4."""
    try:
        parsed = ipaddress.ip_address(client)
    except ValueError:
        return None
    return getattr(parsed, "ipv4_mapped", None) or parsed


def canonical(client: str) -> str:
    """The one spelling of a client that requests use."""
    return str(address(client) or client)


@_remembered
def network(client: str) -> str:
    """The /24 or /64 around a client."""
    if ":" not in client and client[-1:].isdigit() and client.count(".") == 3:
        return f"{client.rpartition('.')[0]}.0/24"
    parsed = address(client)
    return str(ipaddress.IPv6Network((int(parsed), 64), strict=False)) if parsed else client


@_remembered
def endpoint(path: str) -> str:
    """A path with `*` for each segment that holds an id: `/v2/orders/*/items`."""
    return _SEGMENT_WITH_AN_ID.sub("/*", path)
