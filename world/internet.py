"""The one pool from which attackers and honest parties alike get addresses, devices and names."""

from collections.abc import Sequence
from dataclasses import dataclass

from blueteam_env.world.dice import Dice
from blueteam_env.world.wordlists import table, words

# First octets that hold no private, shared, loopback, link-local or documentation range.
_RESERVED_OCTETS = {10, 100, 127, 169, 172, 192, 198, 203}
_PUBLIC_OCTETS = tuple(octet for octet in range(2, 224) if octet not in _RESERVED_OCTETS)
DOCUMENTATION_PREFIXES = ("192.0.2", "198.51.100", "203.0.113")


@dataclass(frozen=True, slots=True)
class Device:
    """A machine as the organisation's network sees it."""

    ip: str
    system: str  # a table in data/devices.toml: windows, macos, linux, android or ios
    user_agent: str  # its browser's
    ttl: int  # on arrival
    ports: tuple[int, int]  # its lowest and highest ephemeral port
    rtt_us: int


class Internet:
    """Hands out outside parties, never the same address twice."""

    def __init__(self, prefixes: Sequence[str] = ()) -> None:
        """Addresses come from all public space, or from these /24 prefixes if any are given."""
        self._prefixes = prefixes
        self._taken: set[str] = set()

    def reserve(self, ip: str) -> None:
        """Keep an address that is already in use from being handed out."""
        self._taken.add(ip)

    def address(self, dice: Dice, *, near: str | None = None) -> str:
        """A fresh public address, in the same /24 as `near` if that is given."""
        prefix = near.rpartition(".")[0] if near else self._prefix(dice)
        first = dice.integer(0, 253)
        for step in range(254):
            ip = f"{prefix}.{(first + step) % 254 + 1}"
            if ip not in self._taken:
                self._taken.add(ip)
                return ip
        raise RuntimeError(f"every address in {prefix}.0/24 is taken")

    def stranger(self, dice: Dice, *, near: str | None = None) -> Device:
        """A customer, a partner or an attacker: nothing here tells which."""
        return device(dice, self.address(dice, near=near), hops=dice.integer(7, 22))

    def _prefix(self, dice: Dice) -> str:
        if self._prefixes:
            return dice.pick(self._prefixes)
        return f"{dice.pick(_PUBLIC_OCTETS)}.{dice.integer(0, 255)}.{dice.integer(0, 255)}"


def device(dice: Dice, ip: str, *, hops: int, system: str | None = None) -> Device:
    """A machine at `ip`, so many routers away."""
    systems = table("data/devices.toml")
    system = system or dice.weighted({name: entry["share"] for name, entry in systems.items()})
    traits = systems[system]
    user_agent = dice.pick(traits["browsers"]).format(
        chrome=dice.integer(126, 141),
        firefox=dice.integer(128, 144),
        safari=dice.integer(16, 18),
        minor=dice.integer(0, 6),
    )
    rtt_us = int(dice.skewed(9_000, 180_000) if hops > 1 else dice.skewed(200, 1_500))
    low, high = traits["ports"]
    return Device(ip, system, user_agent, traits["ttl"] - hops, (low, high), rtt_us)


def domain_name(dice: Dice) -> str:
    """A registered domain, such as a vendor, a partner or an attacker might own."""
    first, second = dice.sample(words("data/brand_words.txt"), 2)
    suffix = dice.weighted({"com": 6, "net": 2, "io": 2, "org": 1, "co": 1, "cloud": 0.5})
    return f"{first}{dice.pick(('', '', '-'))}{second}.{suffix}"
