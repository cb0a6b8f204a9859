"""Collects every sensor's records, and numbers them in order of time."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Event
from blueteam_env.world.organisation import Organisation
from blueteam_env.world.sensors.alerts import Alerts
from blueteam_env.world.sensors.linux import Linux
from blueteam_env.world.sensors.log import Record, timestamp
from blueteam_env.world.sensors.network import Edge, Zeek
from blueteam_env.world.sensors.online import Online
from blueteam_env.world.sensors.sysmon import Sysmon
from blueteam_env.world.sensors.windows import Windows
from blueteam_env.world.setting import Setting

Row = tuple[Any, ...]


class Collector:
    def __init__(self, dice: Dice, organisation: Organisation, setting: Setting) -> None:
        clocks = dice.fork("clocks")
        # Most clocks are nearly right, and domain controllers' are the measure of the rest.
        skews = {
            name: setting.skew * clocks.uniform(-1, 1) * clocks.pick((0.01, 0.01, 0.01, 0.1, 1))
            for name, machine in organisation.machines.items()
            if machine.role != "dc"
        }
        self.alerts = Alerts(dice.fork("Alerts"), organisation, setting, skews)
        self._sensors = [
            kind(dice.fork(kind.__name__), organisation, setting, skews)
            for kind in (Windows, Sysmon, Linux, Zeek, Edge, Online)
        ]
        self.records: list[Record] = []

    def watch(self, happened: Sequence[Event]) -> None:
        for sensor in self._sensors:
            self.records += sensor.watch(happened)
        self.alerts.watch(happened)

    def in_order(self) -> list[Record]:
        """All records by their sensors' time. The first has event_id 1."""
        return sorted(self.records + self.alerts.records, key=itemgetter(0))


def as_row(event_id: int, record: Record) -> Row:
    return (event_id, timestamp(record[0]), *record[2])
