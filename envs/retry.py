"""Waits for a server that is full, restarting or briefly out of reach."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

# Seconds before each new try: at once for a balancer with replicas left, then long enough for a
# server to restart.
RETRY_PAUSES = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)


def retry(attempt: Callable[[], T], pauses: Iterable[float]) -> T:
    """Try again after each pause for as long as the attempt raises `ConnectionError`."""
    for pause in pauses:
        try:
            return attempt()
        except ConnectionError:
            time.sleep(pause)
    return attempt()
