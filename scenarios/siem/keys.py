"""Reads a hunt's answer key off the world's provenance."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from blueteam_env.graders import siem
from blueteam_env.graders.grade import Lure
from blueteam_env.graders.siem import HuntKey, Scope, Step
from blueteam_env.scenarios.siem.trails import Trail
from blueteam_env.world import events
from blueteam_env.world.organisation import Account, Machine, Organisation
from blueteam_env.world.sensors.log import Record
from blueteam_env.world.simulation import History
from blueteam_env.world.state import Deed, Software, Ticket

_SERVICES = ("aws", "office", "vpn", "mail", "gateway", "zeek")  # in `host`, and no machines


def write_key(
    history: History,
    records: Sequence[Record],
    deeds: Sequence[Deed],
    trail: Trail,
    lead: dict[str, Any] | None,
    lure: Lure | None,
) -> HuntKey:
    given = deeds[lead["event_id"] - 1] if lead else None
    owned: defaultdict[Deed, list[int]] = defaultdict(list)
    for event_id, deed in enumerate(deeds, start=1):
        if deed.intruder is not None:
            owned[deed].append(event_id)
    graded, entries = [], []
    for intrusion in history.intrusions:
        reached = [
            step for step in intrusion.steps if step.deed in trail.shown_by or step.deed is given
        ]
        entries += [step.deed for step in reached[:1]]
        graded += [step for step in reached if step.deed is not given]
    graded.sort(key=lambda step: owned[step.deed][0])
    steps = tuple(
        Step(
            name=step.technique.name,
            techniques=step.technique.attack,
            event_ids=tuple(owned[step.deed]),
            is_entry=step.deed in entries and given not in entries,
            hop=trail.shown_by[step.deed][0],
            shown=trail.shown_by[step.deed][1],
        )
        for step in graded
    )
    neutral = sorted(
        each for deed, ids in owned.items() if deed not in trail.shown_by for each in ids
    )
    happened = [records[each - 1][3] for ids in owned.values() for each in ids]
    free = [lead["host"], lead["account"]] if lead and given in owned else []
    stolen = [account for intrusion in history.intrusions for account in intrusion.stolen]
    hosts, accounts = _scopes(
        history.world.org, [step.spot for step in graded], happened, stolen, free
    )
    return HuntKey(
        steps=steps,
        neutral_event_ids=tuple(neutral),
        hosts=hosts,
        accounts=accounts,
        trail=tuple(trail.hops),
        lure=lure,
        **honest_work(records, deeds),
    )


def honest_work(records: Sequence[Record], deeds: Sequence[Deed]) -> dict[str, Any]:
    """A key's `twins`, `actions` and `clearances`."""
    firsts: dict[Deed, int] = {}
    distances = [
        number - firsts.setdefault(deed, number) for number, deed in enumerate(deeds, start=1)
    ]
    return {
        "twins": tuple(
            first for deed, first in firsts.items() if deed.technique and deed.intruder is None
        ),
        "actions": siem.pack(siem.numbers(distances)),
        "clearances": _clearances(firsts, records),
    }


def _scopes(
    org: Organisation,
    spots: Sequence[Any],
    happened: Sequence[events.Event],
    stolen: Iterable[Account],
    free: Sequence[str],
) -> tuple[Scope, Scope]:
    """What the intruder only touched, or stole and did not use, is no mistake to name."""
    machines = {spot.machine: None for spot in spots if spot.machine.role != "outside"}
    accounts = {spot.account: None for spot in spots if spot.account.kind != "builtin"}
    held_hosts = [each.name for each in machines if each.name not in free]
    held_accounts = [each.name for each in accounts if each.name not in free]
    touched = {each.machine: None for each in happened}
    named = [e.subject for e in happened if isinstance(e, events.AccountChange)]
    used = {
        a: None for e in happened if isinstance(a := getattr(e, "account", None), Account)
    } | dict.fromkeys(stolen)
    addresses = {
        each.machine.address(each.at): each.machine.name.lower()
        for each in happened
        if each.machine.leases
    } | {
        e.uplink.ip: "vpn"
        for e in happened
        if isinstance(e, events.Remote) and e.machine.role == "outside"
    }
    numbers = {f"{org.sid}-{each.number}".lower(): each.name for each in used}
    keys = {each.cloud_key.lower(): each.name for each in used if each.cloud_key}
    return (
        Scope(
            controlled=tuple(held_hosts),
            neutral=(*(each.name for each in touched if each.name not in held_hosts), *_SERVICES),
            aliases=addresses,
        ),
        Scope(
            controlled=tuple(held_accounts),
            neutral=tuple(
                each
                for each in dict.fromkeys([*(a.name for a in used), *named])
                if each not in held_accounts
            ),
            aliases=numbers | keys,
        ),
    )


def _clearances(firsts: dict[Deed, int], records: Sequence[Record]) -> str:
    """For each honest action: what it was, and a query for the record that shows as much."""
    wanted = {deed.clearance for deed in firsts if isinstance(deed.clearance, events.Event)}
    recorded: dict[events.Event, str] = {}
    for event_id, (_, name, _, event) in enumerate(records, start=1):
        if event in wanted:
            recorded.setdefault(event, f"{name} WHERE event_id = {event_id}")
    actions: defaultdict[tuple[str, object], list[int]] = defaultdict(list)
    for deed, first in firsts.items():
        if deed.intruder is None:
            actions[deed.story, deed.clearance].append(first)
    entries = [
        (story, _record(clearance, recorded), ids) for (story, clearance), ids in actions.items()
    ]
    return siem.pack(json.dumps(entries, separators=(",", ":")).encode())


def _record(clearance: object, recorded: dict[events.Event, str]) -> str:
    match clearance:
        case Ticket():
            return f"tickets WHERE ticket = '{clearance.number}'"
        case Software():
            return f"software WHERE name = '{clearance.name}'"
        case Account():
            return f"staff WHERE account = '{clearance.name}'"
        case Machine():
            return f"assets WHERE host = '{clearance.name}'"
        case events.Event() if clearance in recorded:
            return recorded[clearance]
        case events.Logon() | events.Remote():  # its own record was dropped
            return _record(clearance.account, recorded)
        case events.Event():
            return _record(clearance.machine, recorded)
    raise ValueError(f"nothing clears an honest deed: {clearance!r}")
