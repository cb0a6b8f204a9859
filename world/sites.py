"""How a name on the internet is served. It follows from the name alone, whoever owns it."""

from dataclasses import dataclass
from functools import lru_cache

from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Event
from blueteam_env.world.wordlists import table, words

FACTS = "data/tls.toml"
BROWSERS = ("chrome.exe", "msedge.exe", "firefox.exe")  # they speak QUIC to well-known sites


@dataclass(frozen=True, slots=True)
class Site:
    """Attributes:
    shows_certificate: It speaks only TLS 1.2, which sends the certificate in the clear.
    owner: The organisation that its certificate names, if any.
    issuer: None if the certificate is self-signed.
    age: Of the certificate when the logs begin, in days.
    """

    name: str
    shows_certificate: bool
    owner: str | None
    issuer: str | None
    age: float


@dataclass(slots=True, eq=False)
class HastySetUp(Event):
    """A server is put up with a self-signed certificate, for a program with a rare TLS library."""

    name: str


@lru_cache(4096)
def site(name: str) -> Site:
    dice, facts = Dice(name.encode()), table(FACTS)
    brand = "".join(dice.sample(words("data/brand_words.txt"), 2)).title()
    owner = f"{brand} {dice.pick(facts['company_forms'])}" if dice.chance(0.6) else None
    is_popular = name in table("data/outside.toml")["popular"]
    issuer = None if dice.chance(0.06) else dice.pick(facts["authorities"])
    return Site(name, dice.chance(0.45) and not is_popular, owner, issuer, dice.skewed(1, 300))
