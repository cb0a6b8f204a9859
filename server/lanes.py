"""Where an episode's calls run, so that a costly one holds up no other session."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import cache
from typing import TypeVar

from blueteam_env.offload import seconds_elsewhere
from blueteam_env.server.messages import RefusedError

T = TypeVar("T")
# Waits until a client has gone.
Departure = Callable[[], Awaitable[object]]

_CHEAP_SECONDS = 0.001
_TURN_SECONDS = 0.05
_RUNAWAY_SECONDS = 0.1

# Python runs one thread at a time, so more threads add no speed. Steps have several only so that
# a group of eight rollouts, each in its first costly call, leaves room for everyone else.
_RESETS = ThreadPoolExecutor(1, thread_name_prefix="reset")
_STEPS = ThreadPoolExecutor(12, thread_name_prefix="step")
_RUNAWAYS = ThreadPoolExecutor(1, thread_name_prefix="runaway")
_WAITS = ThreadPoolExecutor(16, thread_name_prefix="world")  # for other processes to build
_ASIDE = ThreadPoolExecutor(1, thread_name_prefix="aside")


async def build(call: Callable[[], T], *, is_offloaded: bool = False) -> T:
    """Run a reset that has a scenario to make. A burst of them does not delay any step."""
    return await asyncio.wrap_future((_WAITS if is_offloaded else _RESETS).submit(call))


async def aside(call: Callable[[], T]) -> T:
    """Run work that no client waits for."""
    return await asyncio.wrap_future(_ASIDE.submit(call))


@asynccontextmanager
async def queued(queue: str, departure: Departure | None) -> AsyncIterator[None]:
    """Wait for a turn at costly work. A client that has left by then does not get it."""
    leaving = asyncio.ensure_future(departure() if departure else asyncio.Event().wait())
    try:
        async with _turn(asyncio.get_running_loop(), queue):
            if leaving.done():
                raise RefusedError("the client left before its turn came", 408)
            yield
    finally:
        leaving.cancel()
        await asyncio.wait([leaving])  # so that it has stopped reading from the client


class Lane:
    """Places one episode's steps by what its last one cost.

    A verb can be cheap in itself and still pay for earlier ones, as when every rule at a gateway
    judges the traffic that each step brings.
    """

    def __init__(self) -> None:
        self._last_cost = 0.0

    async def step(self, call: Callable[[], T], *, may_be_slow: bool) -> T:
        if self._last_cost > _RUNAWAY_SECONDS:
            return await asyncio.wrap_future(_RUNAWAYS.submit(self._timed, call))
        if not may_be_slow and self._last_cost < _CHEAP_SECONDS:
            return self._inline(call)
        # Slow steps take turns. Side by side they would fight for the interpreter, and each rollout
        # of a group would build the index that the first is building. A cheap verb never waits: its
        # last step may only have seemed costly, for running beside the one that has the turn.
        async with _turn(asyncio.get_running_loop(), "steps") if may_be_slow else nullcontext():
            pending = _STEPS.submit(self._timed, call)
            # Most prove cheap. Blocking for them costs less than a turn of the loop.
            with suppress(TimeoutError):
                return pending.result(_CHEAP_SECONDS)
            result = asyncio.wrap_future(pending)
            await asyncio.wait([result], timeout=_TURN_SECONDS)
        return await result

    def _inline(self, call: Callable[[], T]) -> T:
        """Reading the CPU clock can cost as much as a look-up, so this goes by the wall's.

        That also counts others' work, so it is not enough to make a runaway of anyone.
        """
        began = time.perf_counter()
        try:
            return call()
        finally:
            self._last_cost = min(time.perf_counter() - began, _RUNAWAY_SECONDS)

    def _timed(self, call: Callable[[], T]) -> T:
        began = time.thread_time() + seconds_elsewhere()
        try:
            return call()
        finally:
            self._last_cost = time.thread_time() + seconds_elsewhere() - began


@cache
def _turn(loop: asyncio.AbstractEventLoop, queue: str) -> asyncio.Lock:
    return asyncio.Lock()
