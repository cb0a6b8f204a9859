"""Spreads work over the machine's cores."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
_MOST_BY_DEFAULT = 16  # each process pays for its imports, and a container may hide its quota


class Map(Protocol):
    """The built-in `map`, or a pool's."""

    def __call__(self, work: Callable[[Any], T], items: Iterable[Any], /) -> Iterator[T]: ...


@contextmanager
def workers(count: int | None = None) -> Iterator[Map]:
    """A `map` over this many processes; by default, one for each core."""
    count = count or min(os.cpu_count() or 1, _MOST_BY_DEFAULT)
    if count == 1:
        yield map
        return
    # Ctrl-C is left to the parent, which then drops the work that has not started.
    pool = ProcessPoolExecutor(
        count, multiprocessing.get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN)
    )
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
