"""Scripts: a few actions as data, with blanks that are filled in anew each time.

A line is an action's name and its arguments, with ` :: ` between them. `2-5x` in front repeats it.
`[[this|that]]` is a choice. `{name}` is a fact of the session, or a word from data/vocabulary.toml
that keeps its value through the script; `{name2}` is another such, and `{any_name}` is never kept.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

from blueteam_env.world import actions as actions  # importing it fills the library
from blueteam_env.world.internet import domain_name
from blueteam_env.world.organisation import DAY
from blueteam_env.world.session import ACTIONS, Session
from blueteam_env.world.wordlists import table, words

_LINE = re.compile(r"(?:(\d+)-(\d+)x )?(\w+)(?: (.*))?")
_CHOICE = re.compile(r"\[\[(.*?)\]\]")
_BLANK = re.compile(r"\{([a-z][a-z_0-9]*)\}")
_Part = (
    list[str] | tuple[str, str, bool]
)  # a choice; or a blank's name, its kind, and if it is kept


def _server(roles: str) -> Callable[[Session], str]:
    """A machine with the first of these roles that the organisation has."""

    def name(s: Session) -> str:
        have = s.world.org.roles
        return s.dice.pick(next(have[role] for role in roles.split() if role in have)).name

    return name


def _known_site(s: Session) -> str:
    sites = s.world.org.outside.sites
    return sites[int(s.dice.skewed(1, len(sites) + 1)) - 1]


def _department(s: Session) -> str:
    return (s.account.owner or s.dice.pick(s.world.org.people)).department


def _profile(s: Session) -> str:
    return f"C:\\Users\\{'Public' if s.account.kind == 'builtin' else s.account.name}"


def _home(s: Session) -> str:
    name = s.account.name
    return {"root": "/root", "www-data": "/var/www"}.get(name, f"/home/{name}")


def _browser(s: Session) -> str:
    owner = s.machine.owner
    return str(table("data/programs.toml")["browsers"][owner.browser if owner else "msedge"])


def _spn_account(s: Session) -> str:
    return s.dice.pick([each for each in s.world.org.services.values() if each.has_spn]).name


# These follow the session as it moves.
_FACTS: dict[str, Callable[[Session], str]] = {
    "host": lambda s: s.machine.name,
    "user": lambda s: s.account.name,
    "profile": _profile,
    "home": _home,
    "mailbox": lambda s: s.world.org.mailbox(s.account),
    "browser": _browser,
    "org": lambda s: s.world.org.name,
    "domain": lambda s: s.world.org.domain,
    "realm": lambda s: s.world.org.realm,
    "netbios": lambda s: s.world.org.netbios,
    "network": lambda s: s.world.org.network,
    "cloud_account": lambda s: s.world.org.cloud_account,
    "date": lambda s: f"{s.world.date(int((s.at - s.world.start) // DAY)):%Y%m%d}",
}
# These are drawn, like the words of the vocabulary.
_DRAWN: dict[str, Callable[[Session], str]] = {
    **{role: _server(role) for role in ("dc", "files", "app", "web")},
    "sql": _server("sql app"),
    "terminal": _server("terminal app"),
    "db": _server("db web"),
    "backup": _server("backup files"),
    "site": lambda s: domain_name(s.dice),
    "known_site": _known_site,
    "popular_site": lambda s: s.dice.pick(s.world.org.outside.popular),
    "colleague": lambda s: s.dice.pick(s.world.org.people).account.name,
    "service_account": lambda s: s.dice.pick(list(s.world.org.services.values())).name,
    "spn_account": _spn_account,
    "own_department": _department,
    "department": lambda s: s.dice.pick(s.world.org.people).department,
    "word": lambda s: s.dice.pick(words("data/brand_words.txt")),
    "brand": lambda s: s.dice.pick(words("data/brand_words.txt")).title(),
    "given": lambda s: s.dice.pick(words("data/given_names.txt")).lower(),
    "surname": lambda s: s.dice.pick(words("data/surnames.txt")).lower(),
    "hex": lambda s: s.dice.text("0123456789abcdef", 8),
    "digit": lambda s: str(s.dice.integer(1, 9)),
    "number": lambda s: str(s.dice.integer(1000, 9999)),
}


@dataclass(frozen=True, slots=True)
class Line:
    action: Callable[..., Session | None]
    arguments: tuple[str, ...]
    fewest: int = 1
    most: int = 1


class Performance:
    """One run through one or more scripts, with its blanks.

    Attributes:
        door: The last line that led to another session, filled in. Doing it again gets back in.
    """

    def __init__(self, session: Session, **given: str) -> None:
        self.session, self.blanks = session, given
        self.door: Line | None = None

    def play(self, script: str) -> Session:
        """Raises `RefusedError` if an action fails."""
        for line in parse(script):
            is_fixed = line.fewest == line.most
            for _ in range(
                line.most if is_fixed else self.session.dice.integer(line.fewest, line.most)
            ):
                arguments = tuple(map(self.fill, line.arguments))
                if onward := line.action(self.session, *arguments):
                    self.session, self.door = onward, Line(line.action, arguments)
        return self.session

    def fill(self, text: str) -> str:
        parts = _parts(text)
        if not parts:
            return text
        return "".join([part if isinstance(part, str) else self._value(part) for part in parts])

    def _value(self, part: _Part) -> str:
        if isinstance(part, list):
            return self.fill(self.session.dice.pick(part))
        name, kind, is_kept = part
        if name in self.blanks:
            return self.blanks[name]
        if name in _FACTS:
            return _FACTS[name](self.session)
        if kind in _DRAWN:
            value = _DRAWN[kind](self.session)
        else:
            value = self.fill(self.session.dice.pick(table("data/vocabulary.toml")[kind]))
        if is_kept:
            self.blanks[name] = value
        return value


@lru_cache(8192)
def _parts(text: str) -> list[str | _Part]:
    """A text as plain pieces, choices and blanks; or nothing, if all of it is plain."""
    parts: list[str | _Part] = []
    for place, piece in enumerate(_CHOICE.split(text)):
        if place % 2:
            parts.append(piece.split("|"))
            continue
        for at, word in enumerate(_BLANK.split(piece)):
            kind = word.removeprefix("any_").rstrip("0123456789")
            parts += [(word, kind, not word.startswith("any_"))] if at % 2 else [word] * bool(word)
    return [] if parts == [text] else parts


@cache
def parse(script: str) -> tuple[Line, ...]:
    lines = []
    for text in filter(None, map(str.strip, script.splitlines())):
        found = _LINE.fullmatch(text)
        if not found or found[3] not in ACTIONS:
            raise ValueError(f"{text!r} does not begin with an action: {', '.join(ACTIONS)}")
        arguments = tuple(map(str.strip, found[4].split(" ::"))) if found[4] else ()
        try:
            inspect.signature(ACTIONS[found[3]]).bind("session", *arguments)
        except TypeError as error:
            raise ValueError(f"{text!r}: {error}") from None
        lines.append(Line(ACTIONS[found[3]], arguments, int(found[1] or 1), int(found[2] or 1)))
    return tuple(lines)
