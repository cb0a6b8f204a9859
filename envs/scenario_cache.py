"""Lets the rollouts of a group share one scenario instead of each generating it."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.scenarios.draws import Split
from blueteam_env.scenarios.scenario import Scenario
from blueteam_env.settings import settings

Place = tuple[Split, int] | None
Key = tuple[RegisteredTask, Place]


@dataclass
class _Slot:
    scenario: Scenario[Any] | None = None
    building: threading.Lock = field(default_factory=threading.Lock)


class ScenarioCache:
    """The most recently played scenarios, and any older one that an episode still holds.

    Threads that ask for the same one build it once.
    """

    def __init__(self) -> None:
        self._slots: OrderedDict[Key, _Slot] = OrderedDict()
        self._alive: WeakValueDictionary[Key, Scenario[Any]] = WeakValueDictionary()
        self._lock = threading.Lock()

    def holds(self, task: RegisteredTask, place: Place) -> bool:
        return (task, place) in self._alive

    def keeps(self, task: RegisteredTask, place: Place) -> bool:
        """Whether the scenario would outlive its episodes."""
        return (task, place) in self._slots

    def forget(self, task: RegisteredTask, place: Place) -> None:
        with self._lock:
            self._slots.pop((task, place), None)

    def get(self, task: RegisteredTask, place: Place) -> Scenario[Any]:
        with self._lock:
            slot = self._slots.setdefault((task, place), _Slot(self._alive.get((task, place))))
            self._slots.move_to_end((task, place))
            while len(self._slots) > settings().cached_scenarios:
                self._slots.popitem(last=False)
        with slot.building:
            if slot.scenario is None:
                slot.scenario = self._alive[task, place] = task.scenario(place)
            return slot.scenario

    def clear(self) -> None:
        with self._lock:
            self._slots.clear()
            self._alive.clear()


SCENARIOS = ScenarioCache()
