"""Lets the rollouts of a group share one scenario instead of each generating it."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.scenarios.draws import Split
from blueteam_env.scenarios.scenario import Scenario
from blueteam_env.settings import settings

Place = tuple[Split, int] | None


@dataclass
class _Slot:
    scenario: Scenario[Any] | None = None
    building: threading.Lock = field(default_factory=threading.Lock)


class ScenarioCache:
    """The most recently played scenarios. Threads that ask for the same one build it once."""

    def __init__(self) -> None:
        self._slots: OrderedDict[tuple[RegisteredTask, Place], _Slot] = OrderedDict()
        self._lock = threading.Lock()

    def holds(self, task: RegisteredTask, place: Place) -> bool:
        slot = self._slots.get((task, place))
        return slot is not None and slot.scenario is not None

    def get(self, task: RegisteredTask, place: Place) -> Scenario[Any]:
        with self._lock:
            slot = self._slots.setdefault((task, place), _Slot())
            self._slots.move_to_end((task, place))
            while len(self._slots) > settings().cached_scenarios:
                self._slots.popitem(last=False)
        with slot.building:
            if slot.scenario is None:
                slot.scenario = task.scenario(place)
            return slot.scenario

    def clear(self) -> None:
        with self._lock:
            self._slots.clear()


SCENARIOS = ScenarioCache()
