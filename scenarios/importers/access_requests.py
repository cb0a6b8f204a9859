"""Makes a request of a line's named fields, and finds its client behind any proxies."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from ipaddress import ip_network

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.request import Request, address, canonical
from blueteam_env.scenarios.importers.access_formats import Fields, key, known

_REQUEST_LINE = re.compile(r"([A-Z_-]{1,32}) (.+?)(?: HTTP/[\d.]+)?", re.I | re.ASCII | re.DOTALL)
_ORIGIN = re.compile(r"^(?:https?|wss?)://[^/?]*/?", re.IGNORECASE)
_AS_SENT = ("request", "requesturi")  # elsewhere, it is the proxy that wrote the whole URL
_HOST_NAME = re.compile(r"(?=.*[A-Za-z])\w[\w.-]{0,252}", re.ASCII)
_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([^:]+):\d+|(.+):\d{5}")
_FORWARDED_FOR = re.compile(r'for="?([^";,]+)', re.IGNORECASE)  # RFC 7239
_SOCKET = "unix"
_TIME_FORMATS = (
    "%d/%b/%Y:%H:%M:%S %z", "%d/%b/%Y:%H:%M:%S.%f %z", "%d/%b/%Y:%H:%M:%S", "%d/%b/%Y:%H:%M:%S.%f",
    "%Y/%m/%d %H:%M:%S", "%Y/%m/%d %H:%M:%S.%f",  # Caddy's wall clock
)  # fmt: skip
_YEAR_1990, _YEAR_2200 = 631_152_000, 7_258_118_400


class UnreadableError(ValueError):
    """A line holds no request. The message is the reason, and is the same for all such lines."""


class RequestMaker:
    """Knows which field holds each part of a request, and which addresses are proxies."""

    def __init__(self, fields: Sequence[str] = (), proxies: Sequence[str] = ()) -> None:
        """Takes the values of `--field` and `--trust-proxy`."""
        self._names = {part: tuple(map(key, names)) for part, names in known()["names"].items()}
        self._unseen: dict[str, str] = {}  # the keys that the user named and no line has had
        for text in fields:
            part, _, name = (each.strip() for each in text.partition("="))
            if part not in self._names or not name:
                parts = ", ".join(self._names)
                raise InputError(f"--field takes PART=KEY, not {text[:80]!r}; PART is {parts}")
            others = {
                each: tuple(n for n in ns if n != key(name)) for each, ns in self._names.items()
            }
            self._names = others | {part: (key(name),)}
            self._unseen[key(name)] = text
        try:
            self._proxies = [ip_network(each.strip(), strict=False) for each in proxies]
        except ValueError as error:
            raise InputError(f"--trust-proxy: {error}") from None
        self._present = lru_cache(maxsize=256)(self._names_among)
        self._unheeded: Counter[str] = Counter()  # by the peer that forwarded them
        self._has_followed = False

    def lacking(self, names: Collection[str]) -> list[str]:
        """The parts that a line with these fields could not do without."""
        present = self._names_among(tuple(names))
        needed = (("client", "forwarded"), ("time",), ("request", "target"), ("status",))
        return [parts[0] for parts in needed if not any(present[each] for each in parts)]

    def request(self, fields: Fields) -> Request:
        """As yet without an id."""
        present = self._present(tuple(fields))
        found, source = dict.fromkeys(present, ""), {}
        for part, names in present.items():
            for name in names:
                # nginx writes a variable that has no value as nothing or as a dash.
                if fields[name] not in ("", "-"):
                    found[part], source[part] = fields[name], name
                    break
        if not (present["request"] or present["target"]):
            raise UnreadableError("no request, request_uri or uri")
        for part in ("forwarded" if found["forwarded"] else "client", "time", "status"):
            if not found[part]:
                raise UnreadableError(f"no {' or '.join(known()['names'][part][:3])}")
        status = found["status"].removesuffix(".0")  # as a data frame writes whole numbers
        if not (status.isascii() and status.isdigit() and len(status) <= 3):
            raise UnreadableError("the status is not a number of three digits")
        method, target = _method_and_target(found, source)
        path, _, query = target.partition("?")
        is_of_day = "date" in fields and found["time"][2:3] == ":"
        time = _timestamp(f"{fields['date']} {found['time']}" if is_of_day else found["time"])
        client = self._client(found["client"], found["forwarded"])
        return Request("", time, client, method, path, query, found["agent"], int(status))

    def warnings(self) -> list[str]:
        notes = [f"--field {text!r}: no line has that key" for text in self._unseen.values()]
        if self._unheeded:
            notes.append(
                f"{self._unheeded.total()} requests name another client in a forwarded-for field, "
                f"which is not used; if {self._unheeded.most_common(1)[0][0]} is your proxy, give "
                "its range to --trust-proxy"
            )
        if self._proxies and not self._has_followed:
            notes.append(
                "--trust-proxy changed nothing: no request from those ranges has a forwarded-for "
                "field; --log-format or --field forwarded=KEY can say where it is"
            )
        return notes

    def _names_among(self, fields: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
        for name in fields:
            self._unseen.pop(name, None)
        return {
            part: tuple(name for name in names if name in fields)
            for part, names in self._names.items()
        }

    def _client(self, peers: str, forwarded: str) -> str:
        """Anyone can send a forwarded-for header, so only what proxies added to it is believed."""
        if not forwarded and "," not in peers:
            return _named(peers)
        hops = _FORWARDED_FOR.findall(forwarded) or re.findall(r"[^\s,+]+", forwarded)
        if self._proxies or not peers:
            hops += re.findall(r"[^\s,]+", peers)
        else:
            hops.append(peers.partition(",")[0])  # a list in the client's place begins with it
        client = _named(hops.pop() if hops else "")
        while hops and self._is_proxy(client) and (earlier := address_in(hops[-1])):
            client, self._has_followed = earlier, True
            hops.pop()
        if not self._proxies and hops and address_in(hops[-1]) not in (None, client):
            self._unheeded[client] += 1
        return client

    def _is_proxy(self, client: str) -> bool:
        found = address(client)
        return any(found in each for each in self._proxies) if found else client == _SOCKET


@lru_cache(maxsize=4096)
def address_in(text: str) -> str | None:
    """An address without its port, brackets or zone."""
    if not address(text) and (match := _WITH_PORT.fullmatch(text)):
        text = match[1] or match[2] or match[3]
    text = text.partition("%")[0]
    return canonical(text) if address(text) else None


@lru_cache(maxsize=4096)
def _named(text: str) -> str:
    if found := address_in(text):
        return found
    name = _SOCKET if text.startswith("unix:") else re.sub(r":\d+$", "", text)
    if not _HOST_NAME.fullmatch(name):
        raise UnreadableError("the client is not an address or a host name")
    return name


def _method_and_target(found: dict[str, str], source: dict[str, str]) -> tuple[str, str]:
    """A server also logs what was no request at all: nothing in time, or a TLS handshake."""
    method, target, name = found["method"], found["target"], source.get("target")
    query = found["query"].removeprefix("?")
    if found["request"] and not (name == "requesturi" and method):
        if line := _REQUEST_LINE.fullmatch(found["request"]):
            method, target, query, name = line[1], line[2], "", source["request"]
        elif not (target and method):
            target, name = found["request"], source["request"]
    if name not in _AS_SENT:
        target = _ORIGIN.sub("/", target)
    if query and "?" not in target:
        target = f"{target}?{query}"
    return method.upper() if re.fullmatch("[!-~]{1,32}", method) else "-", target


@lru_cache(maxsize=4096)
def _timestamp(text: str) -> float:
    seconds = _seconds(text.strip("[]"))
    if seconds is None or not _YEAR_1990 <= seconds < _YEAR_2200:
        raise UnreadableError("the time is not like 10/Oct/2024:13:55:36 +0000, ISO 8601 or epoch")
    return round(seconds, 3)


def _seconds(text: str) -> float | None:
    if re.fullmatch(r"[0-9]{9,19}(\.[0-9]+)?", text):
        seconds = float(text)
        while seconds >= _YEAR_2200:  # milliseconds, or finer
            seconds /= 1000
        return seconds
    for time_format in _TIME_FORMATS if "/" in text else (None,):
        try:
            if time_format:
                time = datetime.strptime(text, time_format)
            elif len(text) > len("2024-10-10"):
                time = datetime.fromisoformat(text.upper())
            else:
                return None
        except ValueError:
            continue
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return None
