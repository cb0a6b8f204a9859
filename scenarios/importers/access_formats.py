"""Splits a line into named fields, given an nginx `log_format` or an Apache `LogFormat`."""

import re
import shlex
from collections.abc import Iterator
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

from blueteam_env.errors import InputError
from blueteam_env.scenarios.wordlists import table

Fields = dict[str, str]  # by `key`

IN_QUOTES = r'[^"\\]*+(?:\\.[^"\\]*+)*+'
_NGINX = re.compile(r"\$(?:\{(\w+)\}|(\w+))", re.ASCII)
_APACHE = re.compile(r"%[<>]?!?[\d,]*(?:\{([^}]*)\})?[<>]?(\^t[io]|[a-zA-Z%])")
_ESCAPE = re.compile(rb'\\(x[0-9a-fA-F]{2}|u00[0-7][0-9a-fA-F]|["\\bnrtv])')
# A list such as `192.0.2.1, 192.0.2.2`, or nginx's `502 : 200`, is one field.
_WORD = r"[^ ]*+(?:(?<=,) [^ ]++| : [^ ]++)*+"
_SHAPES = {
    "timelocal": r"\d+/\w+/[\d:.]+(?: [+-]\d{4})?",
    "timeiso8601": r"\d{4}-[\d-]{5}T[\d:.]+(?:Z|[+-][\d:]+)?",
    "msec": r"\d{9,}(?:\.\d+)?",
    "status": r"\d{1,3}|-1?",
    "isargs": r"\??",
}
_MAY_HOLD_SPACES = ("request", "httpuseragent")
_SHORTHANDS = {"%T": "%H:%M:%S", "%F": "%Y-%m-%d", "%R": "%H:%M", "%e": "%d", "%h": "%b"}
_MAX_LENGTH = 4096


def known() -> dict[str, Any]:
    return table("importers/data/access_formats.toml")


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """One spelling for `user_agent`, `User-Agent` and `userAgent`, and for `@timestamp`."""
    return re.sub("[_@-]", "", name.lower())


def unescaped(text: str) -> str:
    """Apache writes `\\"` and `\\xc3`; nginx writes `\\x22` and `\\xC3`."""
    if "\\" not in text:
        return text
    raw = _ESCAPE.sub(
        lambda each: each[0].decode("unicode_escape").encode("latin-1"), text.encode()
    )
    return raw.decode(errors="replace")


class _Variable(NamedTuple):
    name: str
    clock: str = ""  # the strftime format of Apache's `%{...}t`


class LogFormat:
    """Each variable runs up to the text that follows it in the format."""

    def __init__(self, text: str, *, open_ended: bool = False) -> None:
        if len(text) > _MAX_LENGTH:
            raise InputError(f"--log-format may have {_MAX_LENGTH:,} characters")
        text = _bare(text.strip()).replace(r"\t", "\t").replace(r"\"", '"').removesuffix(r"\n")
        parts = [each for each in (_nginx if _NGINX.search(text) else _apache)(text) if each]
        self._variables = [each for each in parts if isinstance(each, _Variable)]
        self.names = frozenset(each.name for each in self._variables)
        self._clock = "|".join(each.clock for each in self._variables if each.clock)
        pattern = "".join(map(_pattern, parts, [*parts[1:], " " * open_ended]))
        if open_ended:
            pattern = pattern.replace(r")\ (", ") ++(")  # Squid pads its columns
        self._regex = re.compile(pattern + "(?: .*)?" * open_ended, re.ASCII | re.DOTALL)

    def fields(self, line: str) -> Fields | None:
        """None if the line has another format."""
        match = self._regex.fullmatch(line)
        if not match:
            return None
        pairs = list(zip(self._variables, match.groups(), strict=True))
        fields = {variable.name: unescaped(value) for variable, value in pairs}
        if self._clock:
            written = "|".join(value for variable, value in pairs if variable.clock)
            try:
                fields["time"] = datetime.strptime(written, self._clock).isoformat()
            except (ValueError, re.error):
                fields["time"] = "unreadable"
        return fields


@cache
def default_formats() -> list[LogFormat]:
    return [LogFormat(text, open_ended=True) for text in known()["formats"].values()]


def _bare(text: str) -> str:
    """The format within a whole directive, as it is pasted from a configuration file."""
    try:
        if text.startswith("log_format"):
            words = shlex.split(text.removesuffix(";"))[2:]
            return "".join(each for each in words if not each.startswith("escape="))
        if text.lower().startswith("logformat"):
            return "".join(shlex.split(text.replace("\\\n", ""))[1:2])
        return "".join(shlex.split(text.removesuffix(";"))) if text.startswith("'") else text
    except ValueError as error:
        raise InputError(f"--log-format: {str(error).lower()}") from None


def _nginx(text: str) -> Iterator[str | _Variable]:
    at = 0
    for found in _NGINX.finditer(text):
        yield from (text[at : found.start()], _Variable(key(found[1] or found[2])))
        at = found.end()
    yield text[at:]


def _apache(text: str) -> Iterator[str | _Variable]:
    at, literal = 0, ""
    for found in _APACHE.finditer(text):
        argument, letter = found.groups("")
        literal, at = literal + text[at : found.start()], found.end()
        if letter == "%":
            literal += "%"
            continue
        is_bracketed = letter == "t" and not argument
        yield from (literal + "[" * is_bracketed, _directive(argument, letter))
        literal = "]" * is_bracketed
    yield literal + text[at:]


def _directive(argument: str, letter: str) -> _Variable:
    if letter == "i":
        return _Variable(key(f"http_{argument}"))
    if letter != "t":
        is_peer = (argument, letter) == ("c", "a")
        return _Variable("remoteip" if is_peer else key(known()["apache"].get(letter, "unused")))
    argument = re.sub("^(begin|end):?", "", argument)
    if argument in ("", "sec", "msec", "usec", "%s"):
        return _Variable("msec" if argument else "timelocal")
    if argument.endswith("sec_frac"):
        return _Variable("time", "%f")
    return _Variable("time", re.sub("%.", lambda each: _SHORTHANDS.get(each[0], each[0]), argument))


def _pattern(part: str | _Variable, following: str | _Variable) -> str:
    if isinstance(part, str):
        return re.escape(part)
    if part.clock:
        pieces = re.split("%.", part.clock)
        return "(" + r" ?[+-]?\w+".join(map(re.escape, pieces)) + ")"
    if part.name in _SHAPES:
        return f"({_SHAPES[part.name]})"
    if isinstance(following, _Variable):  # as in `%U%q` and `$host$request_uri`
        return r"([^?\s]*+)" if part.name in ("uri", "documenturi") else r'([^/\s"]*+)'
    if following.startswith('"'):
        return f"({IN_QUOTES})"
    if not following or (part.name in _MAY_HOLD_SPACES and following == " "):
        return "(.*)"
    return f"({_WORD})" if following == " " else f"((?:(?!{re.escape(following)}).)*+)"
