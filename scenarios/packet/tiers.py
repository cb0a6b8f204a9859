"""The four tasks' captures, as data/tiers.toml describes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from blueteam_env.scenarios.packet.activities import frozen
from blueteam_env.scenarios.wordlists import table


@dataclass(frozen=True, kw_only=True)
class Tier:
    """A pair is a range to draw from.

    Attributes:
        seconds: The length of the capture.
        least_span: The share of it over which an activity is spread, bursts aside.
        attacks: One family of each group attacks.
        extras: Families of which `extra_count` more attack, except in the bundled scenario.
        look_alikes: One honest activity of each group takes place.
        loud_packets: What a loud honest host sends and receives, in most captures.
        everyday: Weights of everyday activities, in place of those in data/background.toml.
        devious: The first attacker shares an address with honest users and may plant a lure, and
            the capture may be clean.
    """

    packets: tuple[int, int]
    seconds: tuple[float, float]
    least_span: float
    campaign_packets: tuple[int, int]
    attacks: tuple[list[str], ...]
    extras: tuple[str, ...] = ()
    extra_count: tuple[int, int] = (0, 0)
    look_alikes: tuple[list[str], ...]
    loud_packets: tuple[int, int] | None = None
    everyday: Mapping[str, float] = field(default_factory=dict)
    devious: bool = False


@cache
def tier_named(name: str) -> Tier:
    return Tier(**frozen(table("packet/data/tiers.toml")[name]))
