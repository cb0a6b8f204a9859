"""What all sensors share: a clock that may be off, and a table to write to."""

import time
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any, ClassVar, TypeVar

from blueteam_env.evidence.siem.schema import STAMP, tables
from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Event
from blueteam_env.world.organisation import Account, Machine, Organisation
from blueteam_env.world.setting import Setting

# Sensor time, table, the values from `host` on, and the event.
Record = tuple[float, str, tuple[Any, ...], Event]
F = TypeVar("F", bound=Callable[..., None])
_SECONDS = [f":{each:02}" for each in range(60)]
_MILLISECONDS = [f".{each:03}" for each in range(1000)]


def sees(kind: type[Event]) -> Callable[[F], F]:
    """Declare a sensor's method to be how it records one kind of event."""

    def declare(method: F) -> F:
        vars(method)["sees"] = kind
        return method

    return declare


class Sensor:
    _methods: ClassVar[dict[type[Event], str]]

    def __init_subclass__(cls) -> None:
        cls._methods = {m.sees: name for name, m in vars(cls).items() if hasattr(m, "sees")}

    def __init__(
        self, dice: Dice, organisation: Organisation, setting: Setting, skews: dict[str, float]
    ) -> None:
        self.dice, self.org = dice, organisation
        self.records: list[Record] = []
        self._loss, self._skews = setting.loss, skews

    def covers(self, machine: Machine) -> bool:
        return True

    def watch(self, events: Iterable[Event]) -> list[Record]:
        methods = {kind: getattr(self, name) for kind, name in self._methods.items()}
        for event in events:
            if (method := methods.get(type(event))) and self.covers(event.machine):
                method(event)
        return self.records

    def write(self, table: str, event: Event, host: str | None = None, /, **fields: Any) -> None:
        """Record an event, on its own machine unless a `host` is given."""
        if self._loss and self.dice.random() < self._loss and not event.is_kept:
            return
        blank, host = _blank(table), host or event.machine.name
        row = blank | fields
        if len(row) != len(blank):
            raise KeyError(f"{table} has no column {', '.join(row.keys() - blank.keys())}")
        self.records.append(
            (event.at + self._skews.get(host, 0), table, (host, *row.values()), event)
        )

    def domain_of(self, account: Account) -> str:
        return "NT AUTHORITY" if account.kind == "builtin" else self.org.netbios

    def qualified(self, account: Account) -> str:
        return f"{self.domain_of(account)}\\{account.name}"


def timestamp(at: float) -> str:
    second, milliseconds = divmod(int(at * 1000), 1000)
    return _minute(second // 60) + _SECONDS[second % 60] + _MILLISECONDS[milliseconds]


@lru_cache(64)
def _minute(minute: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.gmtime(60 * minute))


@cache
def _blank(table: str) -> dict[str, None]:
    return dict.fromkeys(column.name for column in tables()[table].columns[len(STAMP) :])
