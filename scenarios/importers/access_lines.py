"""Reads one line of an access log: common or combined format, or nginx's or Caddy's JSON."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from blueteam_env.evidence.gateway.request import Request, address, canonical

_QUOTED = r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"'
_COMMON = re.compile(
    rf"""(?P<head> [^"]*? (?: (?<=\\)\x22 [^"]*? )*? (?:\x22\x22\s+)? )
    \[ (?P<time> \d[^][]*+ ) \] \s [^"[\\]*+ {_QUOTED} \s+ "?(\d{{3}})"? \s+ (?:\d+|-) (?! \S )
    (?: [^"]*+ {_QUOTED} \s+ {_QUOTED} )?
    (?: [^"]++ | {_QUOTED} )*+""",
    re.VERBOSE | re.ASCII,
)
_REQUEST_LINE = re.compile(r"([A-Z_-]{1,32}) (.+?)(?: HTTP/[\d.]+)?", re.I | re.ASCII | re.DOTALL)
_ESCAPE = re.compile(rb'\\(x[0-9a-fA-F]{2}|["\\bnrtv])')
_JSON_ESCAPES = re.compile(r"(?:\\x[0-9a-fA-F]{2})+|\\\\")
_HOST_NAME = re.compile(r"(?=.*[A-Za-z])\w[\w.-]{0,252}", re.ASCII)
_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([^:]+):\d+")
_TIME_FORMATS = (
    "%d/%b/%Y:%H:%M:%S %z", "%d/%b/%Y:%H:%M:%S.%f %z", "%d/%b/%Y:%H:%M:%S",
    "%Y/%m/%d %H:%M:%S", "%Y/%m/%d %H:%M:%S.%f",  # Caddy's wall clock
)  # fmt: skip
_YEAR_1990, _YEAR_2200 = 631_152_000, 7_258_118_400
# nginx's JSON has whatever names its log_format gives. These are its variables' and the usual ones.
_NAMES = {
    "client": ("client_ip", "remote_addr", "remote_ip", "client", "ip"),
    "time": ("ts", "time_iso8601", "time_local", "time", "timestamp", "msec"),
    "method": ("request_method", "method", "verb"),
    "target": ("request_uri", "uri", "url", "path"),
    "query": ("args", "query_string", "query", "request_query"),
    "status": ("status", "status_code", "response", "response_status"),
    "agent": ("http_user_agent", "user_agent", "agent", "ua"),
}


@lru_cache(maxsize=1024)
def _key(name: str) -> str:
    """One spelling for `user_agent`, `User-Agent` and `userAgent`, and for `@timestamp`."""
    return re.sub("[_@-]", "", name.lower())


_KEYS = {role: tuple(map(_key, names)) for role, names in _NAMES.items()}


class UnreadableError(ValueError):
    """A line holds no request. The message is the reason, and is the same for all such lines."""


def parse_line(line: str) -> Request:
    """The request on a line that has been stripped, as yet without an id."""
    if line.startswith("{"):
        return _from_json(line)
    match = _COMMON.fullmatch(line)
    if not match:
        raise UnreadableError("not in common, combined or JSON format, or cut short")
    head, time, request_line, status, _referrer, agent, _ = match.groups("")
    method, target = _split(_unescaped(request_line))
    return _request(time, _client_in(head), method, target, _unescaped(agent), status)


def _from_json(line: str) -> Request:
    try:
        document = json.loads(_as_json(line), parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        raise UnreadableError("not valid JSON, or cut short") from None
    fields = _flattened(document)
    if fields.get("logger", "").startswith("http.log.error"):
        raise UnreadableError("an entry of Caddy's error log, which repeats a request")
    # nginx writes a variable that has no value as nothing or as a dash.
    found = {
        role: next((fields[name] for name in names if fields.get(name, "") not in ("", "-")), "")
        for role, names in _KEYS.items()
    }
    method, target = found["method"], found["target"]
    if "request" in fields and not (fields.get("requesturi", "") not in ("", "-") and method):
        method, target = _split(fields["request"], method)
    elif fields.keys().isdisjoint(_KEYS["target"]):
        raise UnreadableError("JSON with no request, request_uri or uri")
    elif "?" not in target and found["query"]:
        target = f"{target}?{found['query']}"
    for role in ("client", "time", "status"):
        if not found[role]:
            raise UnreadableError(f"JSON with no {' or '.join(_NAMES[role][:3])}")
    client = found["client"].partition(",")[0]
    status = found["status"].removesuffix(".0")  # as a data frame writes whole numbers
    return _request(found["time"], client, method, target, found["agent"], status)


def _as_json(line: str) -> str:
    """Without `escape=json`, nginx writes a quote as `\\x22`, which is no JSON."""
    if "\\x" not in line:
        return line
    return _JSON_ESCAPES.sub(lambda each: json.dumps(_unescaped(each[0]))[1:-1], line)


def _flattened(document: Mapping[str, Any], depth: int = 0) -> dict[str, str]:
    """Text by `_key`. Caddy nests the request, and its headers within that, as lists."""
    fields: dict[str, str] = {}
    for name, value in document.items():
        name = _key(name)
        if isinstance(value, list) and value:
            value = value[0]
        if isinstance(value, str):
            fields[name] = value.strip(" ").encode(errors="replace").decode()
        elif isinstance(value, dict) and name in ("request", "headers") and depth < 2:
            nested = _flattened(value, depth + 1)
            # Anyone can send a header called Status or Client_IP.
            fields |= nested if name == "request" else {"useragent": nested.get("useragent", "")}
    return fields


def _request(time: str, client: str, method: str, target: str, agent: str, status: str) -> Request:
    if not (status.isascii() and status.isdigit() and len(status) <= 3):
        raise UnreadableError("the status is not a number of three digits")
    path, _, query = target.partition("?")
    method = method.upper() if re.fullmatch("[!-~]{1,32}", method) else "-"
    agent = "" if agent == "-" else agent
    return Request("", _timestamp(time), _client(client), method, path, query, agent, int(status))


def _split(request_line: str, method: str = "") -> tuple[str, str]:
    """A server also logs what was no request at all: nothing in time, or a TLS handshake."""
    if match := _REQUEST_LINE.fullmatch(request_line):
        return match[1], match[2]
    return method, "" if request_line == "-" else request_line


def _client_in(head: str) -> str:
    """Before the time come `[virtual host] client identity user`, and the identity is a dash."""
    words = head.split()
    place = words.index("-", 1) - 1 if "-" in words[1:] else len(words) - 3
    if place < 0:
        raise UnreadableError("no client, identity and user before the time")
    while place and words[place - 1].endswith(","):  # a forwarded-for list begins with the client
        place -= 1
    if place and address(words[place - 1]) and not address(words[place].partition(",")[0]):
        place -= 1  # the virtual host, or a proxy's note, was written after the client
    return words[place].partition(",")[0]


@lru_cache(maxsize=4096)
def _client(text: str) -> str:
    if match := _WITH_PORT.fullmatch(text):
        text = match[1] or match[2]
    text = text.partition("%")[0]
    if not (address(text) or _HOST_NAME.fullmatch(text)):
        raise UnreadableError("the client is not an address or a host name")
    return canonical(text)


@lru_cache(maxsize=4096)
def _timestamp(text: str) -> float:
    seconds = _seconds(text.strip("[]"))
    if seconds is None or not _YEAR_1990 <= seconds < _YEAR_2200:
        raise UnreadableError("the time is not like 10/Oct/2024:13:55:36 +0000, ISO 8601 or epoch")
    return round(seconds, 3)


def _seconds(text: str) -> float | None:
    if re.fullmatch(r"[0-9]{9,13}(\.[0-9]+)?", text):
        return float(text) / (1000 if float(text) >= _YEAR_2200 else 1)
    for time_format in _TIME_FORMATS if "/" in text else (None,):
        try:
            if time_format:
                time = datetime.strptime(text, time_format)
            else:
                time = datetime.fromisoformat(text.upper())
        except ValueError:
            continue
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return None


def _unescaped(text: str) -> str:
    """Apache writes `\\"` and `\\xc3`; nginx writes `\\x22` and `\\xC3`."""
    if "\\" not in text:
        return text
    raw = _ESCAPE.sub(
        lambda each: each[0].decode("unicode_escape").encode("latin-1"), text.encode()
    )
    return raw.decode(errors="replace")
