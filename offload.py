"""Work that a server hands to other processes, and that anyone else does on the spot.

Python runs one thread at a time, so a world that takes seconds to build, or a query that calls
back into Python for each row, would slow every session of a server that did it itself.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from blueteam_env.errors import BlueteamError
from blueteam_env.settings import settings

if TYPE_CHECKING:
    from concurrent.futures import ProcessPoolExecutor

T = TypeVar("T")
Kind = Literal["builds", "queries"]  # each has its own processes, so no query waits for a build

_pools: "dict[Kind, ProcessPoolExecutor] | None" = None
_lock = threading.Lock()
_spent = threading.local()


def start() -> None:
    """From now on, hand work over. A process is started when it is first needed."""
    global _pools
    _pools = {}


def stop() -> None:
    global _pools
    pools, _pools = _pools or {}, None
    for pool in pools.values():
        pool.shutdown(wait=False, cancel_futures=True)


def offload(kind: Kind, call: Callable[..., T], *arguments: Any) -> T:
    """`call(*arguments)`. All three, and the result, must be fit to pickle.

    The call must be safe to repeat.
    """
    pools = _pools
    if pools is None:
        return call(*arguments)
    from concurrent.futures.process import BrokenProcessPool

    def attempt() -> tuple[Any, BlueteamError | None, float]:
        with _lock:
            pool = pools[kind] = pools.get(kind) or _new_pool()
        try:
            return pool.submit(_timed, call, arguments).result()
        except BrokenProcessPool:
            with _lock:
                if pools.get(kind) is pool:
                    del pools[kind]
            raise

    try:
        result, error, seconds = attempt()
    except BrokenProcessPool:  # one was killed, as for want of memory, and all their work with it
        result, error, seconds = attempt()
    _spent.seconds = seconds_elsewhere() + seconds
    if error:
        raise error
    answer: T = result
    return answer


def seconds_elsewhere() -> float:
    """The CPU time that this thread has had other processes spend."""
    return float(getattr(_spent, "seconds", 0))


def _new_pool() -> "ProcessPoolExecutor":
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    return ProcessPoolExecutor(settings().helpers, multiprocessing.get_context("spawn"), _serve)


def _serve() -> None:
    """A helper leaves signals to its server, which may be draining, and does not outlive it."""
    import multiprocessing

    def follow() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


def _timed(
    call: Callable[..., Any], arguments: tuple[Any, ...]
) -> tuple[Any, BlueteamError | None, float]:
    began = time.process_time()
    try:
        return call(*arguments), None, time.process_time() - began
    except BlueteamError as error:
        return None, error, time.process_time() - began
