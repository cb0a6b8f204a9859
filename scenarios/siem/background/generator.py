"""Builds a hunt from a stretch of a user's logs, with an intruder and honest work added."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from pathlib import Path

from blueteam_env.evidence.siem.schema import Table, tables
from blueteam_env.graders.siem import HuntKey, Scope, account_name, host_name
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.background.forms import Scribe
from blueteam_env.scenarios.siem.background.profile import Ignored, Profile
from blueteam_env.scenarios.siem.background.recording import Row, kind_of
from blueteam_env.scenarios.siem.background.setting import RecordedWorld, SeenIntruder, fitted_level
from blueteam_env.scenarios.siem.background.stretch import (
    Real,
    Stretch,
    host_of,
    schema_of,
    take_stretch,
    write_merged,
)
from blueteam_env.scenarios.siem.generator import (
    Logs,
    choose_lead,
    no_collections,
    observe,
    plant_lure,
)
from blueteam_env.scenarios.siem.keys import write_key
from blueteam_env.scenarios.siem.levels import Level
from blueteam_env.scenarios.siem.recorded import RecordedCase
from blueteam_env.scenarios.siem.trails import find_trail
from blueteam_env.world.events import Event
from blueteam_env.world.organisation import Machine
from blueteam_env.world.sensors.log import Record, timestamp
from blueteam_env.world.sensors.siem import as_row
from blueteam_env.world.simulation import simulate
from blueteam_env.world.state import Deed

FEWEST_TWINS = 10  # honest actions that write a kind of record which the recording lacks


@dataclass(frozen=True, slots=True)
class _Added:
    time: str
    table: str
    row: Row
    record: Record


def build(
    level: Level, draw: Draw, recording: Path, profile: Profile, database: Path
) -> tuple[RecordedCase, HuntKey]:
    """Write a scenario's tables to a new file, and return the rest of it.

    None is clean: the recording may hold a real attack, and to report it would then score 0.
    """
    stretch = take_stretch(draw.dice.fork("stretch"), recording, profile, level.days)
    level = fitted_level(level, profile.cast, profile.places, len(stretch.events))
    with no_collections():
        case, key = _Builder(level, draw, recording, profile, stretch).build(database)
        if not key.steps:
            # No general query finds this intruder, so it would be unfair without a true lead.
            database.unlink()
            led = level.model_copy(update={"lead": "first"})
            case, key = _Builder(led, draw, recording, profile, stretch).build(database)
    return case.model_copy(update={"is_lead_sure": level.lead in ("first", "later")}), key


class _Builder:
    def __init__(
        self, level: Level, draw: Draw, recording: Path, profile: Profile, stretch: Stretch
    ) -> None:
        self._level, self._draw, self._recording = level, draw, recording
        self._profile, self._stretch = profile, stretch
        dice = draw.dice.fork("world")
        self._world = RecordedWorld(dice, level, profile.cast, profile.places, stretch.start)
        self._scribe = Scribe(profile.forms, self._world.org)

    def build(self, database: Path) -> tuple[RecordedCase, HuntKey]:
        dice, level = self._draw.dice, self._level
        history = simulate(dice.fork("world"), level, breed=SeenIntruder, world=self._world)
        lure = plant_lure(dice.fork("lure"), history)

        def pick_lead(records: Sequence[Record]) -> Event | None:
            return choose_lead(dice.fork("lead"), level, history, self._seen(records))

        simulated = observe(dice, level, history, pick_lead)
        merged: list[Real | _Added] = [*self._stretch.events, *self._added(simulated)]
        merged.sort(key=attrgetter("time"))
        logs = self._numbered(merged, simulated)
        real = [(number, e) for number, e in enumerate(merged, start=1) if isinstance(e, Real)]
        case = self._write(database, merged, real, logs)
        given = logs.deeds[logs.lead["event_id"] - 1] if logs.lead else None
        steps = [s.deed for each in history.intrusions for s in each.steps if s.deed is not given]
        budget = level.max_steps - 1
        trail = find_trail(database, logs.deeds, logs.sample(), steps, logs.lead, budget)
        key = write_key(history, logs.records, logs.deeds, trail, logs.lead, lure)
        return case, _ignoring(key, self._profile.ignored, real)

    def _seen(self, records: Sequence[Record]) -> list[Record]:
        """Those of kinds that the recording has, or that enough honest work writes too."""
        kept = set(filter(self._profile.keeps, tables())) - {"alerts"}
        kinds = [(kind_of(each[1], _row(each)), each) for each in records if each[1] in kept]
        honest: defaultdict[str, set[Deed]] = defaultdict(set)
        for kind, each in kinds:
            if (deed := self._world.provenance[each[3]]).intruder is None:
                honest[kind].add(deed)
        known = {*self._profile.forms.kinds, "dhcp"}  # no intruder takes a lease
        return [each for kind, each in kinds if kind in known or len(honest[kind]) >= FEWEST_TWINS]

    def _added(self, simulated: Logs) -> list[_Added]:
        seen = self._seen(simulated.records)
        shown = {each[3] for each in seen}
        alerts = [each for each in simulated.records if each[1] == "alerts" and each[3] in shown]
        return [
            _Added(row["time"], table, row, each)
            for each in (*seen, *alerts)
            for table, row in self._scribe.rows(each[1], _row(each))
        ]

    def _numbered(self, merged: Sequence[Real | _Added], simulated: Logs) -> Logs:
        """Its `rows` are only the added ones, in the generated tasks' columns."""
        old_lead = simulated.records[simulated.lead["event_id"] - 1] if simulated.lead else None
        rows = defaultdict(list, self._context(simulated))
        records, deeds, lead = list[Record](), list[Deed](), None
        origins: dict[str | None, Event] = {}
        for event_id, each in enumerate(merged, start=1):
            if isinstance(each, Real):
                if each.host not in origins:
                    origins[each.host] = Event(0, Machine(_quotable(host_of(each)), "", ""))
                origin = origins[each.host]
                records.append((0, each.table, (), origin))
                deeds.append(Deed("it is part of the recording", clearance=origin.machine))
                continue
            each.row["event_id"] = event_id
            rows[each.table].append(_values(each.row, tables()[each.table]))
            records.append((each.record[0], each.table, (), each.record[3]))
            deeds.append(self._world.provenance[each.record[3]])
            if each.record is old_lead and simulated.lead:
                lead = simulated.lead | {"event_id": event_id, "time": each.time}
        return Logs(simulated.history, records, deeds, rows, lead)

    def _context(self, simulated: Logs) -> dict[str, list[tuple[object, ...]]]:
        """Nobody has a full name, as the recording gives none. All its machines are assets."""
        rows = {name: simulated.rows[name] for name, table in tables().items() if table.is_context}
        others = [
            (host.name, host.role, "Windows", host.address, host.user, "event logs", None)
            for host in self._profile.cast.hosts
            if host.name not in self._world.org.machines
        ]
        assets = [  # no Linux log is added
            (*row[:5], row[5] if row[2].startswith("Windows") else None, *row[6:])
            for row in rows["assets"]
        ]
        return rows | {
            "assets": sorted([*assets, *others], key=itemgetter(0)),
            "staff": [
                (account, None, *rest, self._note(account, note))
                for account, _, *rest, note in rows["staff"]
            ],
        }

    def _note(self, account: str, note: str | None) -> str | None:
        """The recording may show someone at work whom the world has sent on leave."""
        is_away = note and note.startswith(("On leave", "Starts"))
        return None if is_away and account in self._world.recorded else note

    def _write(
        self,
        database: Path,
        merged: Sequence[Real | _Added],
        real: Sequence[tuple[int, Real]],
        logs: Logs,
    ) -> RecordedCase:
        schema = schema_of(self._recording, self._profile)
        rows = defaultdict(list, {n: logs.rows[n] for n, t in tables().items() if t.is_context})
        kinds: defaultdict[str, list[Row]] = defaultdict(list)
        for each in merged:
            if isinstance(each, _Added):
                rows[each.table].append(_values(each.row, schema[each.table]))
                kinds[kind_of(each.table, each.row)].append(each.row)
        blanked = {kind: self._scribe.unmatched(kind, added) for kind, added in kinds.items()}
        schema, counts = write_merged(database, self._recording, schema, rows, real, blanked)
        case = RecordedCase.of(self._about(), counts, schema)
        return case.model_copy(update={"lead": logs.lead, "is_background": True})

    def _about(self) -> str:
        world, org = self._world, self._world.org
        first, last = (timestamp(each)[:16] for each in (world.start, world.end))
        opens = timestamp(world.moment(0, org.opens))[11:16]
        return (
            f"The organisation is {org.domain}, with the Windows domain {org.netbios}. Its office "
            f"is in {org.uplink.country}, at {org.uplink.ip}, and work starts at about {opens} "
            f"UTC. The logs run from {first} to {last} UTC, and some kinds of event were collected "
            "for only a part of that time."
        )


def _row(record: Record) -> Row:
    names = (column.name for column in tables()[record[1]].columns)
    return dict(zip(names, as_row(0, record), strict=True))


def _values(row: Row, table: Table) -> tuple[object, ...]:
    return tuple(row.get(column.name) for column in table.columns)


def _quotable(host: str | None) -> str:
    return (host or "").replace("'", "''")


def _ignoring(key: HuntKey, ignored: Ignored, real: Sequence[tuple[int, Real]]) -> HuntKey:
    """What the added intruder controlled is still graded."""
    wanted = set(ignored.event_ids)
    neutral = [event_id for event_id, each in real if each.number in wanted]
    if not neutral:
        return key

    def widened(scope: Scope, names: set[str]) -> Scope:
        return scope.model_copy(update={"neutral": (*scope.neutral, *sorted(names))})

    hosts = set(ignored.hosts) - set(map(host_name, key.hosts.controlled))
    accounts = set(ignored.accounts) - set(map(account_name, key.accounts.controlled))
    return key.model_copy(
        update={
            "neutral_event_ids": tuple(sorted([*key.neutral_event_ids, *neutral])),
            "hosts": widened(key.hosts, hosts),
            "accounts": widened(key.accounts, accounts),
        }
    )
