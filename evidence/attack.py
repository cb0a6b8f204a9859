"""The version of MITRE ATT&CK that this project's technique ids are read against."""

from collections.abc import Iterable
from typing import Any

VERSION = "19"
# Every Enterprise technique that this version revoked, with the one that replaces it.
SUCCESSORS = {
    "T1070.001": "T1685.005",
    "T1070.002": "T1685.006",
    "T1562": "T1685",
    "T1562.001": "T1685",
    "T1562.002": "T1685.001",
    "T1562.003": "T1690",
    "T1562.004": "T1686",
    "T1562.006": "T1685",
    "T1562.007": "T1686.001",
    "T1562.008": "T1685.002",
    "T1562.009": "T1688",
    "T1562.010": "T1689",
    "T1562.011": "T1685.003",
    "T1562.012": "T1685.004",
    "T1562.013": "T1686.002",
    "T1656": "T1684.001",
    "T1672": "T1684.002",
}


def current(technique: str) -> str:
    """The id that a technique has in `VERSION`."""
    return SUCCESSORS.get(technique, technique)


def described(techniques: Iterable[str]) -> dict[str, Any]:
    """A breakdown's fields for a key's techniques. A released key keeps its revoked ids."""
    ids = list(techniques)
    successors = {each: SUCCESSORS[each] for each in ids if each in SUCCESSORS}
    news = {"attack_version": VERSION, "technique_successors": successors} if successors else {}
    return {"techniques": ids} | news
