"""The internet around an organisation: who owns an address, and what a name resolves to."""

from dataclasses import dataclass

from blueteam_env.world.dice import Dice
from blueteam_env.world.internet import domain_name
from blueteam_env.world.wordlists import table, words

_FACTS = "data/outside.toml"


@dataclass(frozen=True, slots=True)
class Uplink:
    """A public address, as a geolocation database describes it."""

    ip: str
    country: str
    isp: str


class Outside:
    """Staff, customers and intruders all get their addresses from the same few networks."""

    def __init__(self, dice: Dice, sites: int) -> None:
        self._dice = dice
        self.countries: list[str] = list(table(_FACTS)["countries"])
        self.popular: list[str] = list(table(_FACTS)["popular"])
        self.sites = list(dict.fromkeys(domain_name(dice) for _ in range(sites)))
        self._networks: dict[tuple[str, str], list[tuple[str, list[str]]]] = {}
        self._addresses: dict[str, str] = {}

    def utc_offset(self, country: str) -> int:
        return int(table(_FACTS)["countries"][country]["offset"])

    def uplink(self, dice: Dice, kind: str, country: str | None = None) -> Uplink:
        """An address on a home, mobile, business or hosting network."""
        country = country or dice.pick(self.countries)
        isp, prefixes = dice.pick(self._networks_of(kind, country))
        return Uplink(_within(dice, dice.pick(prefixes)), country, isp)

    def neighbour(self, dice: Dice, uplink: Uplink) -> Uplink:
        """Another address from the same pool, as a phone gets."""
        prefix = uplink.ip.rsplit(".", 2)[0]
        return Uplink(_within(dice, prefix), uplink.country, uplink.isp)

    def resolve(self, name: str) -> str:
        """A name's address. It follows from the name alone, whoever asks first."""
        if name not in self._addresses:
            dice, prefix = self._dice.fork(name), table(_FACTS)["popular"].get(name)
            self._addresses[name] = (
                _within(dice, prefix) if prefix else self.uplink(dice, "hosting").ip
            )
        return self._addresses[name]

    def _networks_of(self, kind: str, country: str) -> list[tuple[str, list[str]]]:
        if (kind, country) not in self._networks:
            dice, facts = self._dice.fork(f"{kind} {country}"), table(_FACTS)
            octets, entry = facts["countries"][country]["octets"], facts["networks"][kind]
            self._networks[kind, country] = [
                (
                    f"{word.title()} {dice.pick(entry['suffixes'])}",
                    [f"{dice.pick(octets)}.{dice.integer(0, 255)}" for _ in range(3)],
                )
                for word in dice.sample(words("data/brand_words.txt"), entry["count"])
            ]
        return self._networks[kind, country]


def _within(dice: Dice, prefix: str) -> str:
    return f"{prefix}.{dice.integer(0, 255)}.{dice.integer(1, 254)}"
