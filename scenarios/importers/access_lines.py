"""Reads the lines of an access log, in whatever wrapper and format each comes."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any
from urllib.parse import unquote

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.request import Request, address
from blueteam_env.scenarios.importers.access_formats import (
    IN_QUOTES,
    Fields,
    LogFormat,
    default_formats,
    key,
    known,
    unescaped,
)
from blueteam_env.scenarios.importers.access_requests import (
    RequestMaker,
    UnreadableError,
    address_in,
)

__all__ = ["LineReader", "UnreadableError", "parse_line"]

_QUOTED = re.compile(f'"({IN_QUOTES})"')
_COMMON = re.compile(
    rf"""(?P<head> [^"]*? (?: (?<=\\)\x22 [^"]*? )*? (?:\x22\x22\s+)? )
    \[ (?P<time> \d[^][]*+ ) \] \s [^"[\\]*+ "(?P<request> {IN_QUOTES} )"
    \s+ "?(?P<status> \d{{3}} )"? \s+ (?:\d+|-) (?! \S )
    (?P<tail> (?: [^"]++ | "{IN_QUOTES}" )*+ )""",
    re.VERBOSE | re.ASCII,
)
_PLAIN_START = re.compile(r"\{|[\d.]++ - ")  # which no wrapper has
_JSON_ESCAPES = re.compile(r"(?:\\x[0-9a-fA-F]{2})+|\\\\")
_PRODUCT = re.compile(r"(?!HTTP/|TLS)[A-Za-z][\w .!-]*/v?\d")  # how a user agent begins
_URL = re.compile(r"[\w-]+://")
_USUAL_AGENT = 1  # its place among the quoted fields after the size
_MAX_DEPTH = 3


class LineReader:
    """Holds what the user said of the format, and what a file's earlier lines have shown of it."""

    def __init__(
        self, log_format: str | None = None, fields: Sequence[str] = (), proxies: Sequence[str] = ()
    ) -> None:
        """Takes the values of `--log-format`, `--field` and `--trust-proxy`."""
        self._maker = RequestMaker(fields, proxies)
        self._format = None if log_format is None else LogFormat(log_format)
        if self._format and (lacking := self._maker.lacking(self._format.names)):
            raise InputError(
                f"--log-format has no {' or '.join(lacking)}; it takes an nginx log_format or an "
                "Apache LogFormat, in single quotes so that the shell leaves each $ alone"
            )
        self._columns: list[str] = []  # of a W3C log
        self._agent_at: dict[int, int] = {}  # by the number of quoted fields
        self._moved_agent: int | None = None
        self._tails = lru_cache(maxsize=1024)(self._agent_and_forwarded)

    def begin(self, sample: Iterable[str]) -> None:
        """Start a file. Its first lines show which quoted field is the user agent.

        One line cannot: a client may send anything as its referrer or its agent.
        """
        votes: dict[int, Counter[int]] = {}
        for line in sample:
            if match := _COMMON.fullmatch(_innermost(line)):
                quoted = _QUOTED.findall(match["tail"])
                for place, text in enumerate(quoted):
                    vote = bool(_PRODUCT.match(text)) - bool(_URL.match(text))
                    votes.setdefault(len(quoted), Counter())[place] += vote
        self._columns = []
        self._tails.cache_clear()
        self._agent_at = {
            size: max([*range(_USUAL_AGENT, size + 1), 0], key=tally.__getitem__)
            for size, tally in votes.items()
        }

    def read(self, line: str, depth: int = 0) -> Request | None:
        """The request on a line that has been stripped, or None for a comment."""
        bare = line if _PLAIN_START.match(line) else _prefixes().sub("", line, 1)
        if bare.startswith("#"):
            if bare.lower().startswith("#fields:"):
                self._columns = [key(name) for name in bare.partition(":")[2].split()]
            return None
        if self._format and (fields := self._format.fields(bare) or self._format.fields(line)):
            return self._maker.request(fields)
        if bare.startswith("{"):
            return self._from_json(bare, depth)
        if self._format:
            raise UnreadableError("not in the format of --log-format, or cut short")
        return self._maker.request(self._fields(bare))

    def warnings(self) -> list[str]:
        if self._moved_agent is None:
            return self._maker.warnings()
        note = (
            f"the user agent is taken from quoted field {self._moved_agent + 1} after the size, "
            "where the combined format has it second; --log-format can say otherwise"
        )
        return [note, *self._maker.warnings()]

    def _from_json(self, line: str, depth: int) -> Request | None:
        fields = _json_fields(line)
        if fields.get("logger", "").startswith("http.log.error"):
            raise UnreadableError("an entry of Caddy's error log, which repeats a request")
        try:
            return self._maker.request(fields)
        except UnreadableError as fault:
            if depth < _MAX_DEPTH and (inner := _enveloped(fields)):
                return self.read(inner, depth + 1)
            raise UnreadableError(f"JSON: {fault}") from None

    def _fields(self, line: str) -> Fields:
        if self._columns:
            return self._w3c(line)
        match = _COMMON.fullmatch(line)
        if not (match and match["head"].endswith(" - - ")):
            for each in default_formats():
                if fields := each.fields(line):
                    return fields
        if not match:
            raise UnreadableError("not in a known format, or cut short")
        agent, forwarded = self._tails(match["tail"])
        if not forwarded and "(" in match["head"]:
            noted = match["head"].partition("(")[2].partition(")")[0]
            forwarded = noted * _ends_in_address(noted)
        return {
            "remoteaddr": _client_in(match["head"]),
            "timelocal": match["time"],
            "request": unescaped(match["request"]),
            "status": match["status"],
            "httpuseragent": agent,
            "httpxforwardedfor": forwarded,
        }

    def _agent_and_forwarded(self, tail: str) -> tuple[str, str]:
        """From what follows the size. An agent or a referrer cannot pass for a forwarded-for."""
        quoted = _QUOTED.findall(tail)
        place = self._agent_at.get(len(quoted), _USUAL_AGENT)
        agent = quoted[place] if place < len(quoted) else ""
        if agent and place != _USUAL_AGENT:
            self._moved_agent = place
        others = [text for at, text in enumerate(quoted) if at not in (place - 1, place)]
        others.append(tail.rpartition('"')[2])
        return unescaped(agent), next(filter(_ends_in_address, others), "")

    def _w3c(self, line: str) -> Fields:
        """CloudFront parts its fields with tabs and writes a space as `%20`; IIS writes `+`."""
        has_tabs = "\t" in line
        cells = line.split("\t" if has_tabs else " ")
        if len(cells) != len(self._columns) and not has_tabs:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=" ", skipinitialspace=True))
        if len(cells) != len(self._columns):
            raise UnreadableError("not as many fields as #Fields names")
        fields = dict(zip(self._columns, cells, strict=True))
        if (agent := fields.get("cs(useragent)")) and " " not in agent:
            spaced = agent.replace("+", " ").replace("  http", " +http").replace("( http", "(+http")
            fields["cs(useragent)"] = unquote(agent) if has_tabs else spaced
        return fields


def parse_line(line: str) -> Request:
    """The request on a line that has been stripped and stands alone, as yet without an id."""
    if request := _plain_reader().read(line.lstrip("#")):
        return request
    raise UnreadableError("a comment")


@cache
def _plain_reader() -> LineReader:
    return LineReader()


@cache
def _prefixes() -> re.Pattern[str]:
    return re.compile("^" + "".join(f"(?:{each})?" for each in known()["prefixes"]), re.ASCII)


def _innermost(line: str) -> str:
    for _ in range(_MAX_DEPTH):
        line = _prefixes().sub("", line, 1)
        if line.startswith("{"):
            with suppress(UnreadableError):
                line = _enveloped(_json_fields(line))
    return line


def _enveloped(fields: Fields) -> str:
    names = map(key, known()["envelopes"])
    return next((fields[name].strip() for name in names if fields.get(name)), "")


def _json_fields(line: str) -> Fields:
    try:
        document = json.loads(_as_json(line), parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        raise UnreadableError("not valid JSON, or cut short") from None
    fields = dict(_flattened(document))
    # Caddy nests the request. Its headers keep their prefix, for anyone can send one named Status.
    return fields | {
        name.removeprefix("request."): value
        for name, value in fields.items()
        if name.startswith("request.")
    }


def _as_json(line: str) -> str:
    """Without `escape=json`, nginx writes a quote as `\\x22`, which is no JSON."""
    if "\\x" not in line:
        return line
    return _JSON_ESCAPES.sub(lambda each: json.dumps(unescaped(each[0]))[1:-1], line)


def _flattened(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in document.items():
        name = prefix + key(name)
        if isinstance(value, list) and value:
            value = ", ".join(map(str, value)) if name.endswith("forwardedfor") else value[0]
        if isinstance(value, str):
            yield name, value.strip(" ").encode(errors="replace").decode()
        elif isinstance(value, dict) and name.count(".") <= _MAX_DEPTH:
            yield from _flattened(value, f"{name}.")


@lru_cache(maxsize=4096)
def _ends_in_address(text: str) -> bool:
    """A lone address with a port is the upstream server's."""
    earlier, _, last = (each.strip() for each in text.rpartition(","))
    return bool(address_in(last) if earlier else address(last))


def _client_in(head: str) -> str:
    """Before the time come `[virtual host] client identity user`, and the identity is a dash."""
    words = head.split()
    place = last = words.index("-", 1) - 1 if "-" in words[1:] else len(words) - 3
    if place < 0:
        raise UnreadableError("no client, identity and user before the time")
    while place and words[place - 1].endswith(","):  # a forwarded-for list
        place -= 1
    if place and address(words[place - 1]) and not address(words[place].partition(",")[0]):
        return words[place - 1]  # the virtual host, or a proxy's note, follows the client
    return " ".join(words[place : last + 1])
