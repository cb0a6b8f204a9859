"""The parts of an application that attacks aim at, whether it is generated or a user's own."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Form:
    """Something to submit again and again."""

    method: str
    path: str
    statuses: Mapping[str, float]  # how it answers an attacker, with weights
    technique: str  # what ATT&CK calls that


@dataclass(frozen=True)
class Field:
    """A query parameter, with a value that it would accept."""

    path: str
    parameter: str
    value: str


@dataclass(frozen=True)
class Listing:
    """An endpoint that returns records a page at a time."""

    path: str
    page_parameter: str
    size_parameter: str
    usual_size: str


@dataclass(frozen=True)
class Targets:
    """One of each."""

    form: Form
    search: Field
    lookup: Field  # a record, by its number
    listing: Listing
