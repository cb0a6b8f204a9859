"""How a generator describes what it can render, for the generated catalogue page."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """One attack family or technique."""

    name: str
    summary: str
    techniques: tuple[str, ...]  # MITRE ATT&CK ids, such as "T1110.001"
    example: str  # a line or two of evidence, rendered by the generator itself
