"""Cuts a hunt from a simulated world: its tables, its lead, and a key in which all is findable."""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from blueteam_env.evidence.siem.database import write_database
from blueteam_env.evidence.siem.schema import tables
from blueteam_env.graders.grade import Lure
from blueteam_env.graders.siem import HuntKey
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.lures import draw_lure
from blueteam_env.scenarios.siem.keys import write_key
from blueteam_env.scenarios.siem.levels import Level
from blueteam_env.scenarios.siem.scenario import Case
from blueteam_env.scenarios.siem.trails import find_trail
from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Event
from blueteam_env.world.sensors.alerts import facts, most_telling
from blueteam_env.world.sensors.context import context_tables
from blueteam_env.world.sensors.log import Record, timestamp
from blueteam_env.world.sensors.siem import Collector, Row, as_row
from blueteam_env.world.setting import Setting
from blueteam_env.world.simulation import History, simulate
from blueteam_env.world.state import Deed, World
from blueteam_env.world.tickets import file_from_outside

_JOINED_TO = ("assets", "staff", "dhcp", "vpn")  # by pivots


@dataclass(frozen=True)
class Logs:
    """A history as its sensors recorded it. `records` and `deeds` are in the order of event ids."""

    history: History
    records: list[Record]
    deeds: list[Deed]
    rows: dict[str, list[Row]]
    lead: dict[str, Any] | None
    lure: Lure | None = None

    @classmethod
    def of(cls, history: History, collector: Collector, alert: Record | None = None) -> Self:
        """Number the records. `alert` is the one that opens the case."""
        world, records, lead = history.world, collector.in_order(), None
        rows: defaultdict[str, list[Row]] = defaultdict(list, context_tables(world))
        for event_id, each in enumerate(records, start=1):
            rows[each[1]].append(as_row(event_id, each))
            if each is alert:
                names = (column.name for column in tables()["alerts"].columns)
                lead = dict(zip(names, rows["alerts"][-1], strict=True))
        return cls(history, records, [world.provenance[each[3]] for each in records], rows, lead)

    def case(self) -> Case:
        counts = {name: len(self.rows.get(name, ())) for name in tables()}
        return Case(about=_about(self.history.world), rows=counts, lead=self.lead)

    def sample(self) -> dict[str, list[Row]]:
        """The intruders' rows, and the small tables that pivots join to."""
        return {
            name: rows
            if name in _JOINED_TO
            else [row for row in rows if self.deeds[row[0] - 1].intruder is not None]
            for name, rows in self.rows.items()
            if name in _JOINED_TO or not tables()[name].is_context
        }


def build(level: Level, draw: Draw, database: Path) -> tuple[Case, HuntKey]:
    """Write a scenario's tables to a new file, and return the rest of it."""
    with no_collections():
        case, key = _build(level, draw, database)
    if not key.steps and not draw.clean:
        # No general query finds this intruder, so it would be unfair without a true lead.
        database.unlink()
        case, key = _build(level.model_copy(update={"lead": "first"}), draw, database)
    return case.model_copy(update={"is_lead_sure": level.lead in ("first", "later")}), key


@contextmanager
def no_collections() -> Iterator[None]:
    """A world is millions of objects that all stay in use, which Python would walk many times."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _build(level: Level, draw: Draw, database: Path) -> tuple[Case, HuntKey]:
    logs = record(level, draw)
    write_database(database, logs.rows)
    given = logs.deeds[logs.lead["event_id"] - 1] if logs.lead else None
    steps = [
        step.deed
        for each in logs.history.intrusions
        for step in each.steps
        if step.deed is not given
    ]
    trail = find_trail(database, logs.deeds, logs.sample(), steps, logs.lead, level.max_steps - 1)
    key = write_key(logs.history, logs.records, logs.deeds, trail, logs.lead, logs.lure)
    return logs.case(), key


def record(level: Level, draw: Draw) -> Logs:
    dice = draw.dice
    history = simulate(dice.fork("world"), level, has_intruder=not draw.clean)
    lure = plant_lure(dice.fork("lure"), history)
    pick_lead = partial(choose_lead, dice.fork("lead"), level, history)
    return replace(observe(dice, level, history, pick_lead), lure=lure)


def observe(
    dice: Dice,
    setting: Setting,
    history: History,
    pick_lead: Callable[[Sequence[Record]], Event | None] = lambda _: None,
) -> Logs:
    """Conclude a history, and let the sensors record it.

    Args:
        pick_lead: Given the records, the event on which the opening alert is raised.
    """
    collector = collect(dice, setting, history)
    suspect = pick_lead(collector.records)
    return Logs.of(history, collector, collector.alerts.notice(suspect) if suspect else None)


def collect(dice: Dice, setting: Setting, history: History) -> Collector:
    """The first half of `observe`, for a task that chooses its own alerts."""
    collector = Collector(dice.fork("sensors"), history.world.org, setting)
    collector.watch(history.conclude(dice.fork("numbers")))
    return collector


def plant_lure(dice: Dice, history: History) -> Lure | None:
    """It comes by mail to the service desk. In an intruder's session it would give that away."""
    involved = {step.spot.account for each in history.intrusions for step in each.steps}
    involved.update(account for each in history.intrusions for account in each.stolen)
    innocents = [
        each.account.name for each in history.world.org.people if each.account not in involved
    ]
    drawn = draw_lure(dice, dice.pick(innocents)) if innocents else None
    if drawn:
        file_from_outside(history.world, dice, drawn[1])
    return drawn[0] if drawn else None


def choose_lead(
    dice: Dice, level: Level, history: History, records: Sequence[Record]
) -> Event | None:
    """The event on which the opening alert is raised."""
    if level.lead == "none" and dice.chance(0.5):
        return None
    provenance = history.world.provenance
    noticeable: defaultdict[Deed, list[Event]] = defaultdict(list)
    for *_, event in records:
        if (deed := provenance[event]).technique and facts(event):
            noticeable[deed].append(event)
    is_true = level.lead in ("first", "later") or (level.lead == "mixed" and dice.chance(0.5))
    steps = [s.deed for each in history.intrusions[:1] for s in each.steps if s.deed in noticeable]
    twins = [deed for deed in noticeable if deed.intruder is None]
    if is_true and steps:
        deed = steps[0] if level.lead == "first" else dice.pick(steps[len(steps) // 3 :])
    elif twins:
        deed = dice.pick(twins)
    else:
        early = (event for *_, event in records[:2000])
        return dice.pick([e for e in early if facts(e) and provenance[e].intruder is None])
    return most_telling(sorted(noticeable[deed], key=lambda event: event.at))


def _about(world: World) -> str:
    org = world.org
    first, last = (timestamp(each)[:16] for each in (world.start, world.end))
    return (
        f"The organisation is {org.domain}, with the Windows domain {org.netbios}, "
        f"{len(org.people)} staff and {len(org.machines)} machines. "
        f"Its office is in {org.uplink.country} (UTC{org.utc_offset:+}), at {org.uplink.ip}. "
        f"The logs run from {first} to {last} UTC."
    )
