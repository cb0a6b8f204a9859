"""The kinds of value that a field has, and how a filter writes each."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from ipaddress import IPv4Network, IPv6Network
from typing import Any, NamedTuple

from blueteam_env.errors import ActionError

_STRING = re.compile(r"""([rR]?)(["'])(.*)\2""", re.DOTALL)
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{1,2}|[0-3]?[0-7]{1,2}|[abfnrtv\\'\"])")
_HEX_BYTES = re.compile(r"[0-9a-fA-F]{1,2}([:.-][0-9a-fA-F]{1,2})*|0x[0-9a-fA-F]{1,2}")
_SECONDS = re.compile(r"(-?)([0-9]{0,12})(?:\.([0-9]{0,30}))?")
_TRUTHS = {"true": 1, "false": 0, "1": 1, "0": 0}


class FilterError(ActionError):
    """A display filter that cannot be used."""


class Kind(NamedTuple):
    """`span` gives the lowest and highest value that a literal equals, or raises ValueError."""

    description: str
    span: Callable[[str], tuple[Any, Any]]
    is_bytes: bool = False


def string(literal: str) -> bytes:
    """A quoted string's bytes, or a bare word's. An unknown escape, such as `\\d`, is kept."""
    quoted = _STRING.fullmatch(literal)
    if not quoted:
        return literal.encode()
    text = quoted[3].encode()
    if quoted[1]:
        return text
    return _ESCAPE.sub(_unescaped, text)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if escape[1].startswith(b"x"):
        return bytes([int(escape[1][1:], 16)])
    return escape[0].decode("unicode_escape").encode("latin-1")


def _bytes(literal: str) -> bytes:
    if _HEX_BYTES.fullmatch(literal):
        return bytes(int(pair, 16) for pair in re.split("[:.-]", literal))
    return string(literal)


def _integer(literal: str) -> int:
    text = _word(literal)
    number = int(text, 8 if re.fullmatch("0[0-9]+", text) else 0)
    if number < 0:
        raise ValueError
    return number


def _boolean(literal: str) -> int:
    if _word(literal).lower() not in _TRUTHS:
        raise ValueError
    return _TRUTHS[_word(literal).lower()]


def _nanoseconds(literal: str) -> int:
    parts = _SECONDS.fullmatch(_word(literal))
    if not parts or not (parts[2] or parts[3]):
        raise ValueError
    return int(f"{parts[1]}{parts[2]}{parts[3] or '':0<9.9}")


def _moment(literal: str) -> int:
    """Nanoseconds since the epoch. A time without a zone is UTC, whatever the server's is."""
    text = re.sub(" ?UTC$", "", _word(literal).strip())
    fraction = re.search(r"\.([0-9]+)", text)
    text = re.sub(r"\.[0-9]+", "", text, count=1)
    is_worded = text[:1].isalpha()
    time = (
        datetime.strptime(text, "%b %d, %Y %H:%M:%S") if is_worded else datetime.fromisoformat(text)
    )
    since = time.replace(tzinfo=time.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
    return int(since.total_seconds()) * 10**9 + _nanoseconds(fraction[0] if fraction else "0")


def _word(literal: str) -> str:
    return string(literal).decode()


def _exactly(read: Callable[[str], Any]) -> Callable[[str], tuple[Any, Any]]:
    return lambda literal: (read(literal),) * 2


def _range_of(network: type[IPv4Network | IPv6Network]) -> Callable[[str], tuple[int, int]]:
    def span(literal: str) -> tuple[int, int]:
        found = network(_word(literal), strict=False)
        return int(found.network_address), int(found.broadcast_address)

    return span


INTEGER = Kind("a whole number", _exactly(_integer))
BOOLEAN = Kind("1 or 0", _exactly(_boolean))
TIME = Kind("seconds", _exactly(_nanoseconds))
DATE = Kind('a time such as "2025-03-03 10:00:00"', _exactly(_moment))
IPV4_ADDRESS = Kind("an IPv4 address or CIDR range", _range_of(IPv4Network))
IPV6_ADDRESS = Kind("an IPv6 address or CIDR range", _range_of(IPv6Network))
TEXT = Kind("a string", _exactly(string), is_bytes=True)
BYTES = Kind("a string, or bytes such as 18:03", _exactly(_bytes), is_bytes=True)
