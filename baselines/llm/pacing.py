"""Holds back every episode together while the endpoint is busy, and stops them together."""

import random
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from time import monotonic
from typing import Any, NoReturn, TypeVar

from blueteam_env.baselines.llm.errors import StopRunError

T = TypeVar("T")

FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 30.0
_SPREAD = 0.1  # of a pause, so that the waiting requests do not all arrive in one instant
_WORTH_TELLING = 5.0


def backoff(failures: int) -> float:
    """Seconds to wait after this many earlier failures in a row."""
    return min(FIRST_PAUSE * 2.0 ** min(failures, 32), _LONGEST_PAUSE)


class Pacer:
    """Shared by the threads of a run. Once it is stopped, every wait raises `StopRunError`."""

    def __init__(self, patience: float, tell: Callable[[str], object]) -> None:
        self._patience = patience
        self._tell = tell
        self._lock = threading.Lock()
        self._stopped: Future[str] = Future()
        self._random = random.Random()
        self._paused_until = 0.0
        self._pauses = 0
        self._busy_since = 0.0

    def send(self, request: Callable[[], T]) -> T:
        """Make a request when any pause is over. A stop does not wait minutes for its answer."""
        while (left := self._paused_until - monotonic()) > 0:
            self.sleep(left * (1 + _SPREAD * self._random.random()))
        self._raise_if_stopped()
        answer: Future[T] = Future()
        threading.Thread(target=_fulfil, args=(answer, request), daemon=True).start()
        either: list[Future[Any]] = [answer, self._stopped]
        wait(either, return_when=FIRST_COMPLETED)
        self._raise_if_stopped()
        return answer.result()

    def sleep(self, seconds: float) -> None:
        wait([self._stopped], seconds)
        self._raise_if_stopped()

    def pause(self, asked: float | None, cause: str) -> None:
        """The endpoint is busy, and may have `asked` for so many seconds."""
        with self._lock:
            now = monotonic()
            if not self._pauses:
                self._busy_since = now
            # The requests that were under way when a pause began are all turned away: one event.
            is_new = now >= self._paused_until
            seconds = max(asked or 0, backoff(self._pauses) if is_new else 0)
            self._pauses += is_new
            if now + seconds - self._busy_since > self._patience:
                self.give_up(f"{cause}; that lasts over API_BUSY_WAIT, {self._patience:g} s")
            self._paused_until = max(self._paused_until, now + seconds)
        if is_new and seconds >= _WORTH_TELLING:
            self._tell(f"All episodes wait {seconds:.0f} s: {cause}")

    def answered(self) -> None:
        with self._lock:
            self._pauses = 0

    def stop(self, cause: str) -> None:
        """The first cause is the one that every thread reports."""
        with suppress(InvalidStateError):
            self._stopped.set_result(cause)

    def give_up(self, cause: str) -> NoReturn:
        self.stop(cause)
        raise StopRunError(self._stopped.result())

    def _raise_if_stopped(self) -> None:
        if self._stopped.done():
            raise StopRunError(self._stopped.result())


def _fulfil(answer: Future[T], request: Callable[[], T]) -> None:
    try:
        answer.set_result(request())
    except BaseException as error:
        answer.set_exception(error)
