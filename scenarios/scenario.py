"""The base of every scenario."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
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


@dataclass(frozen=True, kw_only=True, eq=False)
class SqlScenario(Scenario[K]):
    """A scenario with tables in an SQLite file.

    Attributes:
        max_steps: The budget that it was made for, which its exported file keeps.
        restore: Makes the database again, if it is one that a cache may delete.
    """

    database: Path
    max_steps: int | None = None
    restore: Callable[[], object] | None = None

    def present(self) -> Path:
        """The database, made again if need be."""
        if self.restore and not self.database.exists():
            self.restore()
        return self.database
