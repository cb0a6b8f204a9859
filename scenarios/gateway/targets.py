"""The parts of an application that attacks aim at, whether it is generated or a user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# How an application answers, and what ATT&CK calls it, when a costly request is flooded.
OVERLOADED = {"503": 6, "504": 2, "200": 2}
OVERLOAD_TECHNIQUE = "T1499.003"


@dataclass(frozen=True)
class Chore:
    """An honest request that does harm when it is repeated without end."""

    method: str
    path: str
    query_string: str
    statuses: Mapping[str, float]  # how an attacker is answered, with weights
    technique: str  # what ATT&CK calls that


@dataclass(frozen=True)
class Field:
    """A query parameter, with a value that it would accept."""

    path: str
    parameter: str
    value: str


@dataclass(frozen=True)
class Collection:
    """Data that can be read by counting. Each query has `{}` where the number goes."""

    path: str
    queries: Sequence[str]
    numbers: range
    missing: float = 0.0  # the share of numbers with nothing behind them


@dataclass(frozen=True)
class Targets:
    """What can be flooded, injected into and scraped. An attack picks one at random."""

    chores: Sequence[Chore]
    fields: Sequence[Field]
    collections: Sequence[Collection]
