"""The base of every scenario."""

from dataclasses import dataclass
from typing import Generic, TypeVar

K = TypeVar("K")


@dataclass(frozen=True, kw_only=True, eq=False)
class Scenario(Generic[K]):
    """Evidence and its answer key. Episodes share it, so nothing in it may change.

    A subclass adds the evidence, and whatever the brief must tell. The audit replaces `key` with
    another scenario's to prove that no observation depends on it, so an episode must run, and its
    grader must not raise, on any key of its environment.
    """

    tier: str  # the built-in task whose rules and step budget apply
    key: K

    def memory_bytes(self) -> int | None:
        """The memory that this scenario takes once played, if it knows better than a server would.

        With None, a server weighs the Python objects that the scenario refers to. State a number
        where the evidence lies elsewhere, as in a C library's cache or a mapped file.
        """
        return None
