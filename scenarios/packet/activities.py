"""What parties do on the network, as data/attacks.toml and data/honest.toml list them."""

import pkgutil
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

from blueteam_env.scenarios.packet.call import Voice
from blueteam_env.scenarios.packet.flow import BENIGN
from blueteam_env.scenarios.wordlists import table


@dataclass(frozen=True, kw_only=True)
class Activity:
    """A variant of an attack family, or one kind of honest traffic. A pair is a range to draw from.

    Attributes:
        speaker: Its voice, as `module:function` within this package.
        clients: Who may do it: a server's role, or a kind of party that `Stage.client` knows.
        servers: Whom it may be done to, as `Stage.target` knows them.
        ports: The server's port is one of these. The website has its own.
        turns: Requests, guesses or probes on a connection.
        sent: The client's bytes for each turn. None leaves them to the voice.
        received: The server's bytes for each turn. None leaves them to the voice.
        seconds: How long a connection lasts.
        rate: New connections a second. None spreads them over most of the capture.
        rhythm: A burst, or each of a few waves, keeps its rate where others are spread thin.
        sweep: A scan's connections differ in their server's "ports" or in their "hosts".
        one_port: Every probe comes from the same port, as with nmap's raw sockets.
        overhead: A connection's packets besides those of its turns.
        companion: An honest activity that is aimed at the same service as this attack.
    """

    name: str
    speaker: str
    pattern: str = BENIGN
    summary: str = ""
    techniques: tuple[str, ...] = ()
    clients: tuple[str, ...] = ("stranger",)
    servers: tuple[str, ...] = ("website",)
    ports: tuple[int, ...] = ()
    udp: bool = False
    sources: tuple[int, int] = (1, 1)
    connections: tuple[int, int] = (1, 1)
    turns: tuple[int, int] = (1, 1)
    sent: tuple[int, int] | None = None
    received: tuple[int, int] | None = None
    seconds: tuple[float, float] = (0.01, 0.3)
    rate: tuple[float, float] | None = None
    rhythm: Literal["random", "steady", "burst", "waves"] = "random"
    sweep: Literal["ports", "hosts"] | None = None
    one_port: bool = False
    overhead: int = 7
    companion: str | None = None

    @cached_property
    def voice(self) -> Voice:
        voice: Voice = pkgutil.resolve_name(f"{__package__}.{self.speaker}")
        return voice


@cache
def activities() -> dict[str, Activity]:
    """Every activity, by name."""
    tables = table("packet/data/attacks.toml") | table("packet/data/honest.toml")
    return {name: Activity(name=name, **frozen(entry)) for name, entry in tables.items()}


def variants(pattern: str) -> list[Activity]:
    """The ways in which an attack family is carried out, the CIC data sets' own first."""
    return [activity for activity in activities().values() if activity.pattern == pattern]


def frozen(entry: dict[str, Any]) -> dict[str, Any]:
    """A TOML table, with tuples for its arrays."""
    return {key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()}
