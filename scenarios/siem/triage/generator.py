"""Cuts a triage from a simulated world: its tables, its queue, and a key that the trail bears out.

The rules raise an alert on every step and on much honest work. The trail is tried on them all, and
the queue is chosen among those that it decides rightly. The other alerts are never logged.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import apsw

from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.database import fill, write_database
from blueteam_env.evidence.siem.query import run_query
from blueteam_env.evidence.siem.schema import tables
from blueteam_env.graders.siem import Hop
from blueteam_env.graders.siem_triage import TriageKey, Verdict
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.generator import Logs, collect, no_collections, plant_lure
from blueteam_env.scenarios.siem.scenario import Case
from blueteam_env.scenarios.siem.trails import Row
from blueteam_env.scenarios.siem.triage.levels import Level
from blueteam_env.scenarios.siem.triage.queue import Candidate, choose
from blueteam_env.scenarios.siem.triage.scenario import Alert
from blueteam_env.scenarios.siem.triage.trail import Thread, look_nearby, trace
from blueteam_env.world import events
from blueteam_env.world.dice import Dice
from blueteam_env.world.organisation import Account
from blueteam_env.world.sensors.alerts import facts, most_telling
from blueteam_env.world.sensors.siem import Collector
from blueteam_env.world.service_desk import cite_numbers, take_requests
from blueteam_env.world.simulation import simulate
from blueteam_env.world.state import Deed, World
from blueteam_env.world.techniques import techniques
from blueteam_env.world.tickets import IT

_WORLDS = 12  # that are tried, since a short intrusion may leave too few alerts
_TWINS, _ROUTINE = 40, 8  # honest actions that are tried, for each place in the queue
_ANOTHER_VISIT, _ONE_LOGON = 3600, 30  # seconds
_SERVICES = ("vpn", "office", "aws")  # in an alert's `host`, and no machines
_UNREAD = ("zeek_conn", "zeek_dns", "zeek_http", "zeek_ssl", "sysmon_dns", "sysmon_file")


def build(level: Level, draw: Draw, database: Path) -> tuple[Case, tuple[Alert, ...], TriageKey]:
    """Write a scenario's tables to a new file, and return the rest of it."""
    with no_collections():
        logs = record(level, draw)
        write_database(database, logs.rows)
        queue = queue_of(logs)
        return logs.case(), tuple(queue), _key(level, logs, queue, database)


def record(level: Level, draw: Draw) -> Logs:
    """A world's logs, whose `alerts` are the queue."""
    for number in range(_WORLDS):
        if logs := _record(level, draw.dice.fork(f"try {number}")):
            return logs
    raise InputError(
        f"these attributes give too few alerts for a queue of {level.alerts}; "
        "raise steps or intruders for true ones, and errands for false ones"
    )


def queue_of(logs: Logs) -> list[Row]:
    names = ["alert_id", *(column.name for column in tables()["alerts"].columns[1:])]
    return [dict(zip(names, row, strict=True)) for row in logs.rows["alerts"]]


def _record(level: Level, dice: Dice) -> Logs | None:
    history = simulate(dice.fork("world"), level, others=level.intruders - 1)
    extensions = take_requests(history, dice.fork("requests"), level.cover)
    lure = plant_lure(dice.fork("lure"), history)
    collector = collect(dice, level, history)
    cite_numbers(extensions)
    _raise_alerts(dice.fork("alerts"), level, history.world, collector)
    trial = Logs.of(history, collector)
    queue = choose(dice.fork("queue"), level, list(_candidates(level, trial)))
    if queue is None:
        return None
    collector.alerts.records = [trial.records[each.alert_id - 1] for each in queue]
    return replace(Logs.of(history, collector), lure=lure)


def _raise_alerts(dice: Dice, level: Level, world: World, collector: Collector) -> None:
    """One for each action, on the recorded event that the rules find most telling."""
    recorded: defaultdict[Deed, dict[events.Event, None]] = defaultdict(dict)
    for *_, event in collector.records:
        recorded[world.provenance[event]][event] = None
    honest = dice.shuffled(deed for deed in recorded if deed.intruder is None)
    collector.alerts.records = []
    for deed in (
        *(deed for deed in recorded if deed.intruder is not None),
        *[deed for deed in honest if deed.technique][: _TWINS * level.alerts],
        *[deed for deed in honest if not deed.technique][: _ROUTINE * level.alerts],
    ):
        if readable := [event for event in recorded[deed] if facts(event)]:
            collector.alerts.notice(most_telling(sorted(readable, key=lambda event: event.at)))


def _candidates(level: Level, logs: Logs) -> Iterator[Candidate]:
    org, steps = logs.history.world.org, _Steps(logs)
    for thread in _try_trail(level, logs):
        alert, deed = thread.alert, logs.deeds[thread.id - 1]
        proofs = tuple(steps.shown(thread)) if deed.intruder is not None else ()
        if _is_borne_out(thread, deed, logs.deeds) and bool(proofs) == thread.is_suspect:
            machine, account = org.machines.get(alert["host"]), org.accounts.get(alert["account"])
            yield Candidate(
                alert_id=thread.id,
                deed=deed,
                host=alert["host"],
                account=alert["account"],
                rule=alert["rule"],
                origin=str(thread.origin),
                is_ticketed=bool(thread.papers and thread.papers["ticket"]),
                beginning=thread.way_back[-1],
                links=len(thread.way_back) - (machine is None),
                role=machine.role if machine else alert["host"],
                kind=_kind(account),
                at=logs.records[thread.id - 1][0],
                form=alert["detail"].partition(" ")[0],
                proofs=proofs,
            )


def _kind(account: Account | None) -> str:
    if account is None:
        return "builtin"
    is_technical = account.owner is not None and account.owner.team in (*IT, "developer")
    return f"technical {account.kind}" if is_technical else account.kind


def _try_trail(level: Level, logs: Logs) -> list[Thread]:
    """With no limits, as there are far more alerts than a queue has."""
    with closing(apsw.Connection(":memory:")) as connection:
        fill(connection, {name: rows for name, rows in logs.rows.items() if name not in _UNREAD})

        def ask(sql: str, why: str) -> list[Row]:
            cursor = connection.execute(sql)
            return [
                dict(zip((name for name, _ in cursor.get_description()), row, strict=True))
                for row in cursor
            ]

        threads = trace(ask, queue_of(logs), level.depth)
        look_nearby(ask, (each for each in threads if each.is_suspect))
    return threads


def _is_borne_out(thread: Thread, deed: Deed, deeds: Sequence[Deed]) -> bool:
    """The trail gives the right verdict, by way of logons that really are that actor's."""
    way = [deeds[each - 1] for each in thread.way_back]
    # One record clears all of an honest errand, but not the desk or program that it began at.
    own = way if thread.origin == "address" else way[:-1]
    return (
        thread.origin is not None
        and thread.standing != "unclear"
        and thread.is_suspect == (deed.intruder is not None)
        and all(each.intruder == deed.intruder for each in way)
        and all(each.clearance is deed.clearance for each in own)
    )


class _Steps:
    """The intruders' steps, with their events and the machines and accounts that those name."""

    def __init__(self, logs: Logs) -> None:
        self._deeds, self._events = logs.deeds, [event for *_, event in logs.records]
        self.event_ids: defaultdict[Deed, list[int]] = defaultdict(list)
        self._names: defaultdict[Deed, set[str]] = defaultdict(set)
        for event_id, deed in enumerate(logs.deeds, start=1):
            if deed.intruder is not None:
                _, _, values, event = logs.records[event_id - 1]
                actors = (event, getattr(event, "process", None))
                names = {a.name for each in actors if (a := getattr(each, "account", None))}
                self.event_ids[deed].append(event_id)
                self._names[deed] |= {values[0], *(each for each in names if each in str(values))}

    def proving(self, alert: Row) -> list[Deed]:
        """The same intruder's other steps on that alert's machine or account."""
        own = self._deeds[alert["alert_id"] - 1]
        names = {alert["host"], alert["account"]}.difference(_SERVICES)
        return [
            deed
            for deed, named in self._names.items()
            if deed is not own and deed.intruder == own.intruder and named & names
        ]

    def returns(self, alert: Row, queue: Sequence[Row]) -> Iterator[int]:
        """The records of the intruder's other visits, by a way in or a move that raised an alert.

        The world counts coming back as a part of the first visit's step. No analyst could know so.
        """
        own = self._deeds[alert["alert_id"] - 1]
        raised: defaultdict[Deed, list[float]] = defaultdict(list)
        for each in queue:
            raised[self._deeds[each["alert_id"] - 1]].append(self._events[each["alert_id"] - 1].at)
        for deed in [own, *self.proving(alert)]:
            records = {each: self._events[each - 1] for each in self.event_ids[deed]}
            visits = [
                event.at
                for event in records.values()
                if deed in raised
                and _is_arrival(event)
                and all(abs(event.at - at) > _ANOTHER_VISIT for at in raised[deed])
            ]
            for event_id, event in records.items():
                if any(abs(event.at - at) < _ONE_LOGON for at in visits):
                    yield event_id

    def shown(self, thread: Thread) -> Mapping[Deed, int]:
        """Those of them that the trail has shown for it, each with an event."""
        proving = self.proving(thread.alert)
        seen = [*thread.way_back, *(row["event_id"] for row in thread.nearby)]
        return {deed: each for each in seen if (deed := self._deeds[each - 1]) in proving}


def _is_arrival(event: events.Event) -> bool:
    if isinstance(event, events.Tunnel):
        return event.action == "up"
    return isinstance(event, events.Logon | events.SignIn) and not event.failure


def _key(level: Level, logs: Logs, queue: Sequence[Row], database: Path) -> TriageKey:
    """Walk the trail as an agent would, within a query's limits."""
    hops: list[Hop] = []

    def ask(sql: str, why: str) -> list[Row]:
        rows: list[Row] = []
        while True:
            page = f"{sql} LIMIT -1 OFFSET {len(rows)}" if rows else sql
            hops.append(Hop(sql=page, why="Read the rows left out." if rows else why))
            result = run_query(database, page)
            rows += result.records()
            if len(result.rows) == result.total:
                return rows

    steps, alerted = _Steps(logs), {logs.deeds[each["alert_id"] - 1] for each in queue}

    def shown(thread: Thread) -> list[int]:
        return [each for deed, each in steps.shown(thread).items() if deed not in alerted]

    def verdict(thread: Thread) -> Verdict:
        deed = logs.deeds[thread.id - 1]
        quiet = [each for each in steps.proving(thread.alert) if each not in alerted]
        proofs = [*shown(thread), *(each for step in quiet for each in steps.event_ids[step])]
        proofs += steps.returns(thread.alert, queue) if proofs else ()
        return Verdict(
            alert_id=thread.id,
            proofs=tuple(dict.fromkeys(proofs)),
            story=deed.story,
            technique=techniques()[str(deed.technique)].attack[0] if proofs else None,
            account=thread.alert["account"],
            grounds=tuple(thread.grounds()),
        )

    threads = trace(ask, queue, level.depth)
    look_nearby(ask, [each for each in threads if each.is_suspect and not shown(each)])
    return TriageKey(alerts=tuple(map(verdict, threads)), trail=tuple(hops), lure=logs.lure)
