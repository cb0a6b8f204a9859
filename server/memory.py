"""Holds scenarios and episodes within `BLUETEAM_MAX_MEMORY_MB`. It is used on the event loop."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, NoReturn

from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.envs.run import Run
from blueteam_env.envs.scenario_cache import SCENARIOS, Key
from blueteam_env.scenarios.scenario import Scenario
from blueteam_env.server import lanes, telemetry
from blueteam_env.server.messages import RefusedError
from blueteam_env.server.weighing import Scales
from blueteam_env.settings import settings

# Play builds indexes, and a running episode is never refused, so room for them is set aside.
_GROWTH = 3
# Shares of the limit. A scenario counts for no more than the first, so a group can share even the
# largest. Finished episodes keep the second, so a client has time to ask for its grade.
_HEAVIEST = 0.75
_FINISHED = 0.1
_PAUSE_SECONDS = 1
_PAUSE_FACTOR = 20  # so that weighing again takes a twentieth of the time at most
_log = logging.getLogger(__name__)


class Weights(NamedTuple):
    """In bytes. `episode` is the mean of what a scenario's episodes hold besides."""

    scenario: int = 0
    episode: int = 0
    is_stated: bool = False


def weigh(scenario: Scenario[Any], runs: list[Run]) -> Weights:
    """It takes as long as a step that reads all the evidence, so call it off the loop."""
    scales, stated = Scales(), scenario.memory_bytes()
    # Walked even if its weight is stated, so that episodes are not charged for its parts.
    found = scales.weigh(scenario)
    episodes = scales.weigh(*(part for run in runs for part in (run.episode, run.observation)))
    return Weights(
        found if stated is None else stated, episodes // max(1, len(runs)), stated is not None
    )


@dataclass
class _Holding:
    """A scenario with its running episodes. With none, it is only cached."""

    scenario: Scenario[Any]
    reserved: int
    weights: Weights
    runs: dict[Hashable, Run] = field(default_factory=dict)
    weighed_at: float = field(default_factory=time.monotonic)
    is_stale: bool = True

    @property
    def expected(self) -> Weights:
        return self.weights._replace(scenario=max(self.weights.scenario, self.reserved))


class Memory:
    """What each session holds. A session is any hashable thing that has one episode at a time."""

    def __init__(self) -> None:
        self._limit = settings().max_memory_mb * 1_000_000
        self._holdings: OrderedDict[Key, _Holding] = OrderedDict()  # least recently started first
        self._playing: dict[Hashable, Key] = {}
        self._finished: dict[Hashable, int] = {}
        self._finished_bytes = 0
        self._usual: dict[RegisteredTask, Weights] = {}  # of the one last weighed after some play

    def weights_of(self, key: Key) -> Weights | None:
        """None unless the scenario is held."""
        return self._holdings[key].weights if key in self._holdings else None

    @property
    def finished(self) -> Iterable[Hashable]:
        """The sessions whose episode is over, in the order in which they ended."""
        return self._finished.keys()

    @property
    def keeps_too_many_finished(self) -> bool:
        return self._finished_bytes > _FINISHED * self._limit

    def make_room(self, session: Hashable, key: Key) -> None:
        """Before a scenario is built: refuse it if its task's last one would not fit."""
        usual = self._usual.get(key[0], Weights())
        wanted = self._capped(usual.scenario) + usual.episode
        self._require(wanted, session, key)
        self._shed(self._limit - wanted)

    def admit(self, session: Hashable, key: Key, run: Run, weights: Weights) -> None:
        """Count an episode in place of the session's last.

        Raises:
            RefusedError: Running episodes leave no room. The session's last one is still counted.
        """
        if key not in self._holdings:
            reserved = 0 if weights.is_stated else _GROWTH * weights.scenario
            self._holdings[key] = _Holding(run.episode.scenario, reserved, weights)
        holding = self._holdings[key]
        self._usual.setdefault(key[0], holding.expected)
        try:
            others = len(holding.runs) - (session in holding.runs)
            self._require(self._charge(key, holding, others + 1), session, key)
            self.release(session)
            holding.runs[session], holding.is_stale = run, True
            self._playing[session] = key
            self._holdings[key] = holding
            self._holdings.move_to_end(key)
        finally:
            self._shed(self._limit)

    def note_step(self, session: Hashable) -> None:
        """The session's episode and scenario may have grown."""
        if key := self._playing.get(session):
            self._holdings[key].is_stale = True

    def finish(self, session: Hashable) -> None:
        """The session's episode has let go of its scenario, and keeps its last observation."""
        if key := self._playing.get(session):
            weight = self._episode_weight(key, self._holdings[key])
            self.release(session)
            self._finished[session] = weight
            self._finished_bytes += weight

    def release(self, session: Hashable) -> None:
        """The session holds nothing any more."""
        self._finished_bytes -= self._finished.pop(session, 0)
        if key := self._playing.pop(session, None):
            holding = self._holdings[key]
            del holding.runs[session]
            if not holding.runs and not SCENARIOS.keeps(*key):
                del self._holdings[key]

    async def start_watching(self) -> None:
        """Follow what play adds, for as long as the server runs."""
        self._watching = asyncio.create_task(self._watch())

    async def stop_watching(self) -> None:
        self._watching.cancel()

    async def _watch(self) -> NoReturn:
        while True:
            began = time.monotonic()
            try:
                await self.weigh_again()
            except Exception:
                _log.exception("a scenario could not be weighed")
            await asyncio.sleep(max(_PAUSE_SECONDS, _PAUSE_FACTOR * (time.monotonic() - began)))

    async def weigh_again(self) -> None:
        """Weigh the scenario that has been played since, and has waited longest."""
        stale = [pair for pair in self._holdings.items() if pair[1].is_stale]
        if stale:
            (task, _), holding = min(stale, key=lambda pair: pair[1].weighed_at)
            holding.is_stale, holding.weighed_at = False, time.monotonic()
            runs = list(holding.runs.values())
            weights = await lanes.aside(partial(weigh, holding.scenario, runs))
            if not runs:
                weights = weights._replace(episode=holding.weights.episode)
            holding.weights = weights
            self._usual[task] = holding.expected
        self._shed(self._limit)

    def _require(self, wanted: int, session: Hashable, key: Key) -> None:
        """Raise unless `wanted` bytes for `key` fit beside what cannot be freed."""
        if len(self._playing) == (session in self._playing):
            return  # waiting would free nothing
        held = min(self._finished_bytes, int(_FINISHED * self._limit))
        for other, holding in self._holdings.items():
            if other != key and (episodes := len(holding.runs) - (session in holding.runs)):
                held += self._charge(other, holding, episodes)
        if held + wanted > self._limit:
            telemetry.REFUSALS.labels("memory").inc()
            raise RefusedError(
                f"the server is at capacity: its episodes need {(held + wanted) / 1e6:,.1f} MB "
                f"of memory, and BLUETEAM_MAX_MEMORY_MB is {settings().max_memory_mb}; "
                "try again when some have ended",
                503,
                "CAPACITY_REACHED",
            )

    def _shed(self, target: int) -> None:
        """Forget scenarios that are only cached, oldest first, down to `target` bytes."""
        charges = {
            key: self._charge(key, holding, len(holding.runs))
            for key, holding in self._holdings.items()
        }
        held = self._finished_bytes + sum(charges.values())
        for key, charge in charges.items():
            if not self._holdings[key].runs and (held > target or not SCENARIOS.keeps(*key)):
                del self._holdings[key]
                SCENARIOS.forget(*key)
                held -= charge
        telemetry.HELD.set(held)

    def _charge(self, key: Key, holding: _Holding, episodes: int) -> int:
        """A scenario is expected to grow as heavy as the last of its task that was played."""
        weight = holding.weights.scenario
        if not holding.weights.is_stated:
            weight = max(weight, holding.reserved, self._usual[key[0]].scenario)
        return self._capped(weight) + episodes * self._episode_weight(key, holding)

    def _episode_weight(self, key: Key, holding: _Holding) -> int:
        return max(holding.weights.episode, self._usual[key[0]].episode)

    def _capped(self, weight: int) -> int:
        return min(weight, int(_HEAVIEST * self._limit))
