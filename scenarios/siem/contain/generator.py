"""Cuts an intrusion to contain from a simulated world: its tables, its lead, and its footholds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.database import write_database
from blueteam_env.graders import siem_contain
from blueteam_env.graders.siem_contain import ContainKey, Foothold, Plan
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.contain.costs import costs_in
from blueteam_env.scenarios.siem.contain.levels import Level
from blueteam_env.scenarios.siem.contain.scenario import Handover, Incident
from blueteam_env.scenarios.siem.contain.signs import Signs, reads_memory, signs_of
from blueteam_env.scenarios.siem.contain.trails import Sighting, find_footholds
from blueteam_env.scenarios.siem.generator import Logs, no_collections, observe, plant_lure
from blueteam_env.scenarios.siem.keys import honest_work
from blueteam_env.world import events
from blueteam_env.world.actor import Step
from blueteam_env.world.dice import Dice
from blueteam_env.world.entrenchment import FEWEST_HOLDS, Entrencher, Hold
from blueteam_env.world.organisation import Account, Machine
from blueteam_env.world.sensors.alerts import facts, most_telling
from blueteam_env.world.sensors.log import Record
from blueteam_env.world.service_desk import cite_numbers, take_requests
from blueteam_env.world.simulation import History, simulate
from blueteam_env.world.state import Deed

_WORLDS = 8  # that are tried. Now and then an intruder gets nowhere, and leaves nothing to grade.


@dataclass(frozen=True)
class Scene:
    """A recorded intrusion. `named` is the hold that its lead names, if an alert can name any."""

    logs: Logs
    signs: Signs
    named: Hold | None


def build(level: Level, draw: Draw, database: Path) -> Incident:
    """Write a scenario's tables to a new file, and return the rest of it."""
    for number in range(_WORLDS):
        with no_collections():
            incident = cut(record(level, draw.dice.fork(f"world {number}")), level, database)
        if incident:
            return incident
        database.unlink()
    raise InputError(
        f"this level's intruders leave fewer than {FEWEST_HOLDS} footholds that can be found in "
        f"{level.max_steps} steps; raise max_steps, hops or days, or lower gaps and loss"
    )


def record(level: Level, dice: Dice) -> Scene:
    breed = partial(Entrencher, backdoors=level.backdoors, spares=level.spares)
    history = simulate(dice.fork("world"), level, breed=breed, others=level.others)
    extensions = take_requests(history, dice.fork("requests"), level.cover)
    lure, signs = plant_lure(dice.fork("lure"), history), signs_of(history)
    leads = _leads(signs)
    later = list(leads)[len(leads) // 3 :]
    named = None
    if leads:
        named = next(iter(leads)) if level.lead == "first" else dice.fork("lead").pick(later)

    def pick_lead(_: Sequence[Record]) -> events.Event | None:
        cite_numbers(extensions)  # the tickets have their numbers by now
        return leads[named] if named else None

    logs = observe(dice, level, history, pick_lead)
    return Scene(replace(logs, lure=lure), signs, named)


def _leads(signs: Signs) -> dict[Hold, events.Event]:
    """The first intruder's machines and accounts that an alert could name, each with the event."""
    leads: dict[Hold, events.Event] = {}
    for hold, causes in signs.items():
        for step, shown in causes.items():
            if isinstance(hold, Step) or step.deed.intruder or step.technique.steals:
                continue
            if naming := [each for each in shown if hold.name in (facts(each) or ())[1:3]]:
                leads.setdefault(hold, most_telling(naming))
    return leads


def cut(scene: Scene, level: Level, database: Path) -> Incident | None:
    """None if there is too little to contain."""
    logs, named = scene.logs, scene.named
    write_database(database, logs.rows)
    if named is None or logs.lead is None:
        return None
    others = {hold: causes for hold, causes in scene.signs.items() if hold is not named}
    trail, rounds, seen = find_footholds(database, logs, others, level.max_steps - 1)
    owned: defaultdict[Deed, list[int]] = defaultdict(list)
    for event_id, deed in enumerate(logs.deeds, start=1):
        if deed.intruder is not None:
            owned[deed].append(event_id)
    lead_id = logs.lead["event_id"]
    alerted = next(s for s in scene.signs[named] if s.deed is logs.deeds[lead_id - 1])
    sightings = {named: Sighting(alerted, None, lead_id)} | seen
    footholds = [
        _foothold(hold, sightings[hold], owned, logs.records)
        for hold in scene.signs
        if hold in sightings
    ]
    held = _held_machines(logs.history)
    honest = honest_work(logs.records, logs.deeds)
    used = {each.step.technique.key for each in seen.values()}
    honest["twins"] = [each for each in honest["twins"] if logs.deeds[each - 1].technique in used]
    key = ContainKey(
        footholds=tuple(footholds),
        held_hosts=tuple(each.name for each in held),
        free_resets=_used_on(held, logs.history),
        intruder_event_ids=tuple(sorted(each for ids in owned.values() for each in ids)),
        trail=tuple(trail),
        rounds=tuple(rounds),
        lure=logs.lure,
        **honest,
    )
    costs = costs_in(database)
    right = Plan(**siem_contain.right_report(key, costs))
    if len(footholds) < FEWEST_HOLDS or not siem_contain.bill(right, key, costs).paid:
        return None
    unseen = [each for each in scene.signs if each not in sightings]
    handover = Handover(named=_plan([named], {}), done=_plan(unseen, _makers(logs, scene.signs)))
    return Incident(case=logs.case(), handover=handover, costs=costs, key=key)


def _plan(holds: Sequence[Hold], makers: dict[Hold, int]) -> Plan:
    return Plan(
        rebuild=tuple(sorted(each.name for each in holds if isinstance(each, Machine))),
        reset=tuple(sorted(each.name for each in holds if isinstance(each, Account))),
        revoke=tuple(sorted(makers[each] for each in holds if each in makers)),
    )


def _makers(logs: Logs, signs: Signs) -> dict[Hold, int]:
    """For each grant, a record of what made it, unless the sensors dropped them all."""
    grants = {e: hold for hold in signs if isinstance(hold, Step) for e in signs[hold][hold]}
    return {
        grants[event]: event_id
        for event_id, (_, table, _, event) in enumerate(logs.records, start=1)
        if event in grants and table != "alerts"
    }


def _foothold(
    hold: Hold, sighting: Sighting, owned: dict[Deed, list[int]], records: Sequence[Record]
) -> Foothold:
    step, how = sighting.step, sighting.step.technique.name
    if isinstance(hold, Step):
        ids = owned[step.deed]
        changes = (records[each - 1][3] for each in ids)
        # A new password for an account that the intruder made shuts it out as well.
        made = {each.subject: None for each in changes if isinstance(each, events.AccountChange)}
        name = f"What {step.spot.account.name} made: {how}"
        remedies = Plan(reset=tuple(made), revoke=tuple(dict.fromkeys([sighting.event_id, *ids])))
    else:
        kind = "machine" if isinstance(hold, Machine) else "account"
        name = f"The {kind} {hold.name}: {how}" + f" on {step.spot.host}" * reads_memory(step)
        remedies = _plan([hold], {})
    return Foothold(
        name=name,
        techniques=step.technique.attack,
        event_ids=tuple(owned[step.deed]),
        hop=sighting.hop,
        shown=sighting.event_id,
        remedies=remedies,
        is_lead=sighting.hop is None,
    )


def _held_machines(history: History) -> dict[Machine, None]:
    places = (place for each in history.intrusions for place in each.places)
    return {each.machine: None for each in places if each.machine.role != "outside"}


def _used_on(machines: dict[Machine, None], history: History) -> tuple[str, ...]:
    """Opening a machine's shares is no use of it."""
    used = {
        event.account.name
        for event in history.world.provenance
        if event.machine in machines
        and event.at < history.world.end
        and (
            isinstance(event, events.Process)
            or (isinstance(event, events.Logon) and event.kind != "network" and not event.failure)
        )
    }
    return tuple(sorted(used))
