"""A visitor's browser and network, made from its traits. All visitors get theirs here."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from blueteam_env.world.dice import Dice
from blueteam_env.world.organisation import Organisation
from blueteam_env.world.outside import Uplink
from blueteam_env.world.wordlists import table

_FACTS = "data/site_clients.toml"
_PHONES = ("android", "ios")
_CARRIER_ADDRESSES = 8  # in each country, which many phones share
_NEWER_TLS, _ZSTD = 133, 123  # the versions of Chrome that brought them
Never = Collection[frozenset[str]]  # sets of traits, none of which a client may have in full


@dataclass(frozen=True)
class Trait:
    """The fields are explained in data/site_clients.toml."""

    name: str
    about: str
    honest: str
    share: float
    slots: Collection[str] = ()
    families: Collection[str] = ()
    systems: Collection[str] = ()
    grip: str | None = None


@dataclass(frozen=True, slots=True)
class Client:
    traits: frozenset[str]
    uplink: Uplink
    network_type: str
    tcp_os: str
    tcp_rtt: float
    relay_delay: float
    ja4: str
    http_version: str
    user_agent: str
    hints: str | None
    platform: str | None
    language: str
    encoding: str
    header_order: str


@cache
def traits() -> dict[str, Trait]:
    return {name: Trait(name, **entry) for name, entry in table(_FACTS)["traits"].items()}


def combine(wanted: Iterable[str], most: int | None = None, never: Never = ()) -> list[str]:
    """The first `most` of these traits that go together, and complete none of the sets `never`."""
    kept: list[str] = []
    taken: set[str] = set()
    for name in wanted:
        if len(kept) == most:
            break
        slots = traits()[name].slots or (name,)
        if taken.isdisjoint(slots) and not any(each <= {*kept, name} for each in never):
            kept.append(name)
            taken.update(slots)
    return kept


def by_chance(dice: Dice, scale: float) -> list[str]:
    """The traits that a visitor has for reasons of its own."""
    return [name for name, each in traits().items() if dice.random() < each.share * scale]


def family_of(user_agent: str) -> str:
    return next((each.lower() for each in ("Firefox", "Chrome") if each in user_agent), "safari")


class Clients:
    """Makes the clients of one organisation's site."""

    def __init__(self, dice: Dice, organisation: Organisation) -> None:
        self._outside, self._home = organisation.outside, organisation.uplink.country
        self._facts = table(_FACTS)
        self._others = dice.sample([c for c in self._outside.countries if c != self._home], 6)
        self._carriers = {
            country: [
                self._outside.uplink(dice, "mobile", country) for _ in range(_CARRIER_ADDRESSES)
            ]
            for country in (self._home, *self._others)
        }

    def make(self, dice: Dice, names: Iterable[str]) -> Client:
        has = frozenset(names)
        system, template = dice.weighted(_browsers(frozenset(filter(_is_choosy, has))))
        oldest = _NEWER_TLS if "stale_tls" in has else 126
        version = dice.integer(96, 116) if "old_browser" in has else dice.integer(oldest, 141)
        agent = template.format(
            chrome=version,
            firefox=dice.integer(128, 144),
            safari=dice.integer(16, 18),
            minor=dice.integer(0, 6),
        )
        family, known = family_of(agent), self._facts["systems"][system]
        kind, uplink = self.place(dice, has, is_phone=system in _PHONES)
        has_hints = family == "chrome" and "no_hints" not in has
        encoding = self._facts["families"][family]["encoding"]
        if family == "chrome" and version < _ZSTD:
            encoding = encoding.removesuffix(", zstd")
        tcp, platform = known["tcp"], known["platform"]
        if "other_tcp_stack" in has:
            tcp = _another(dice, tcp, ("Windows", "Linux", "Apple"))
        if "wrong_platform" in has:
            platform = _another(dice, platform, ("Windows", "macOS", "Linux", "Android"))
        hinted = version - dice.integer(1, 9) * ("stale_hints" in has)
        return Client(
            traits=has,
            uplink=uplink,
            network_type=kind,
            tcp_os=tcp,
            tcp_rtt=dice.skewed(8, 70) + dice.uniform(20, 120) * ("abroad" in has),
            relay_delay=dice.uniform(90, 400) * ("relayed" in has),
            ja4=self._tls(dice, has, family, version).format("h1" if "http1" in has else "h2"),
            http_version="HTTP/1.1" if "http1" in has else "HTTP/2",
            user_agent=agent,
            hints=_hints(agent, hinted) if has_hints else None,
            platform=platform if has_hints else None,
            language=self._language(dice, has, uplink.country),
            encoding=dice.pick(("gzip, deflate", "gzip")) if "plain_encoding" in has else encoding,
            header_order=self._order(dice, has, family, has_hints=has_hints),
        )

    def place(self, dice: Dice, has: Collection[str], *, is_phone: bool) -> tuple[str, Uplink]:
        """A kind of network, and an address on it."""
        country = dice.pick(self._others) if "abroad" in has else self._home
        if "hosting" in has:
            kind = "hosting"
        elif "tethered" in has or (is_phone and dice.chance(0.55)):
            kind = "mobile"
        else:
            kind = "business" if dice.chance(0.1) else "home"
        if kind == "mobile" and dice.chance(0.4):
            return kind, dice.pick(self._carriers[country])
        return kind, self._outside.uplink(dice, kind, country)

    def _tls(self, dice: Dice, has: frozenset[str], family: str, version: int) -> str:
        if "library_tls" in has:
            return str(dice.pick(self._facts["libraries"]["tls"]))
        if "borrowed_tls" in has:
            family = _another(dice, family, self._facts["families"])
        entry = self._facts["families"][family]
        is_older = version < _NEWER_TLS or "stale_tls" in has
        return str(entry.get("older_tls", entry["tls"]) if is_older else entry["tls"])

    def _language(self, dice: Dice, has: frozenset[str], country: str) -> str:
        if "foreign_language" in has:
            country = _another(dice, country, (self._home, *self._others))
        language: str = self._facts["languages"][country]
        return f"{language}-{country},{language};q=0.9" + ",en;q=0.8" * (language != "en")

    def _order(self, dice: Dice, has: frozenset[str], family: str, *, has_hints: bool) -> str:
        orders = {name: each["order"].split() for name, each in self._facts["families"].items()}
        orders["sorted"] = sorted(orders[family])
        names = orders[_another(dice, family, orders) if "header_order" in has else family]
        absent = {
            "sec-ch-ua": not has_hints,
            "sec-ch-ua-platform": not has_hints,
            "sec-fetch-site": "no_fetch_metadata" in has,
        }
        return ",".join(name for name in names if not absent.get(name))


def _another(dice: Dice, usual: str, options: Iterable[str]) -> str:
    return dice.pick([each for each in options if each != usual])


def _is_choosy(name: str) -> bool:
    return bool(traits()[name].families or traits()[name].systems)


@cache
def _browsers(names: frozenset[str]) -> dict[tuple[str, str], float]:
    """The systems and user agents that can show these traits, each with its weight."""
    devices: dict[str, Any] = table("data/devices.toml")
    wanted = [traits()[name] for name in names]
    return {
        (system, template): entry["share"] / len(entry["browsers"])
        for system, entry in devices.items()
        for template in entry["browsers"]
        if all(system in (each.systems or (system,)) for each in wanted)
        and all(not each.families or family_of(template) in each.families for each in wanted)
    }


def _hints(user_agent: str, version: int) -> str:
    brand = "Microsoft Edge" if re.search(r"\bEdg/", user_agent) else "Google Chrome"
    return f'"Chromium";v="{version}", "{brand}";v="{version}", "Not.A/Brand";v="99"'
