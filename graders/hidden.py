"""A key that is graded against a database which the agent never sees."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

A = TypeVar("A")


@dataclass(frozen=True, eq=False)
class HiddenKey(Generic[A]):
    """`restore` makes the hidden database again if it is gone."""

    answers: A
    hidden: Path
    restore: Callable[[], object] | None = None

    def present(self) -> Path:
        if self.restore and not self.hidden.exists():
            self.restore()
        return self.hidden
