"""Keeps Python's own habits from stalling every session at once."""

import asyncio
import gc
import sys
from typing import NoReturn

# By default a thread keeps the interpreter for 5 ms at a time, and a step on the event loop waits
# that long, several times over.
_SWITCH_INTERVAL = 0.0002
_NEVER = 1 << 30
_CHECK_SECONDS = 2
_GROWTH = 1.1  # closed connections are cycles, so memory creeps by this much between collections


class Tuning:
    async def start(self) -> None:
        sys.setswitchinterval(_SWITCH_INTERVAL)
        gc.freeze()  # OpenEnv's imports leave half a million objects that will never be garbage
        young, middle, _ = gc.get_threshold()
        gc.set_threshold(young, middle, _NEVER)
        self._collecting = asyncio.create_task(_collect_on_growth())

    async def stop(self) -> None:
        self._collecting.cancel()


async def _collect_on_growth() -> NoReturn:
    """Make a full collection only once the heap has grown.

    It walks every live scenario, which can take a tenth of a second. Python would make one whenever
    a quarter of them had been replaced, though counting references has freed the old ones already.
    """
    settled = sys.getallocatedblocks()
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        blocks = sys.getallocatedblocks()
        if blocks > _GROWTH * settled:
            gc.collect()
            settled = sys.getallocatedblocks()
