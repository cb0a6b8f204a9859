"""Finds a trail to each foothold, with the hunt's search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from blueteam_env.evidence.siem.query import run_query
from blueteam_env.graders.siem import Hop
from blueteam_env.scenarios.siem.contain.rounds import Round, in_rounds
from blueteam_env.scenarios.siem.contain.signs import Signs, reads_memory
from blueteam_env.scenarios.siem.generator import Logs
from blueteam_env.scenarios.siem.trails import expanded, filled, find_trail
from blueteam_env.scenarios.wordlists import table
from blueteam_env.world.actor import Step
from blueteam_env.world.entrenchment import Hold
from blueteam_env.world.events import Event
from blueteam_env.world.organisation import Account
from blueteam_env.world.sensors.log import timestamp
from blueteam_env.world.state import Deed

QUERIES = "siem/contain/data/trails.toml"
_QUERIES_A_STEP = 4  # more than ever fit, on average


@dataclass(frozen=True)
class Sighting:
    """Where a trail shows a foothold: the step that gave it, the hop, and the event."""

    step: Step
    hop: int | None  # None for the lead
    event_id: int


def find_footholds(
    database: Path, logs: Logs, signs: Signs, budget: int
) -> tuple[list[Hop], list[Round], dict[Hold, Sighting]]:
    """A trail, at most `budget` rounds in which to ask it, and the footholds that it shows."""
    # The search seeks deeds. So the signs of each foothold, and of each reading of a machine's
    # memory, pass for a deed of their own.
    goals: dict[Hold, Deed] = {}
    sought: dict[Event, tuple[Deed, Step]] = {}
    for hold, causes in signs.items():
        for step, shown in causes.items():
            goal = goals.setdefault(step if reads_memory(step) else hold, replace(step.deed))
            sought |= dict.fromkeys(shown, (goal, step))
    deeds = [
        sought[record[3]][0] if record[3] in sought else deed
        for record, deed in zip(logs.records, logs.deeds, strict=True)
    ]
    readings = [each for each in goals if isinstance(each, Step) and reads_memory(each)]
    room = budget - bool(readings)
    wanted = list(goals.values())
    trail = find_trail(
        database, deeds, logs.sample(), wanted, logs.lead, _QUERIES_A_STEP * room, QUERIES
    )
    rounds = in_rounds(database, trail.hops, room)
    hops = trail.hops[: sum(map(len, rounds))]
    seen = {
        hold: Sighting(sought[logs.records[event_id - 1][3]][1], hop, event_id)
        for hold, goal in goals.items()
        if goal in trail.shown_by
        for hop, event_id in [trail.shown_by[goal]]
        if hop < len(hops)
    }
    if read := [seen.pop(each) for each in readings if each in seen]:
        hop = _who_was_there(logs, read)
        rows = run_query(database, hop.sql).records()
        for hold in (each for each in signs if isinstance(each, Account) and each not in seen):
            for step in (each.step for each in read if each.step in signs[hold]):
                for row in rows:
                    if (row["host"], row["account"]) == (step.spot.machine.name, hold.name):
                        seen.setdefault(hold, Sighting(step, len(hops), row["event_id"]))
        rounds.append((len(hops),))
        hops.append(hop)
    return hops, rounds, seen


def confirmed_requests(account: str) -> str:
    """A query for the tickets asked for from afar in that name, with any reply that confirms."""
    return filled(expanded(table(QUERIES)["confirmations"]["sql"]), {"account": account})


def _who_was_there(logs: Logs, readings: Sequence[Sighting]) -> Hop:
    query, last = table(QUERIES)["memory"], max(each.hop or 0 for each in readings)
    records = (logs.records[each.event_id - 1] for each in readings)
    rows = [{"host": values[0], "time": timestamp(at)[:19]} for at, _, values, _ in records]
    tests = (" OR ".join(filled(test, row) for row in rows) for test in query["each"])
    return Hop(sql=query["sql"].format(*tests), why=query["why"], after=last)
