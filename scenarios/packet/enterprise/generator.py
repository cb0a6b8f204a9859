"""Cuts a capture from a simulated world: its packets, its tables, and a key that can be found."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from blueteam_env.errors import InputError
from blueteam_env.evidence.packets.tables import schema
from blueteam_env.evidence.packets.writer import pcap_bytes
from blueteam_env.evidence.siem.database import write_database
from blueteam_env.graders.grade import Lure
from blueteam_env.graders.packet_enterprise import EnterpriseKey
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.lures import draw_lure
from blueteam_env.scenarios.packet.enterprise.keys import count_tags, origin_of, write_key
from blueteam_env.scenarios.packet.enterprise.levels import Level
from blueteam_env.scenarios.packet.enterprise.scenario import Case
from blueteam_env.scenarios.packet.enterprise.trail import find_trail
from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Connection
from blueteam_env.world.sensors.log import timestamp
from blueteam_env.world.sensors.tap.recorder import Recording, Stream, record
from blueteam_env.world.sensors.tap.records import records
from blueteam_env.world.state import World
from blueteam_env.world.tickets import file_from_outside
from blueteam_env.world.traffic import Traffic, simulate_traffic

_TRIES = 5


@dataclass(frozen=True)
class Tapped:
    traffic: Traffic
    recording: Recording
    lure: Lure | None


def tap(level: Level, dice: Dice, *, has_intruder: bool) -> Tapped:
    traffic = simulate_traffic(dice.fork("world"), level, has_intruder=has_intruder)
    world, lure = traffic.history.world, _plant_lure(dice.fork("lure"), traffic)
    happened = traffic.conclude(dice.fork("numbers"))
    recording = record(dice.fork("tap"), world.org, (world.start, world.end), happened, level.loss)
    recording.rows.update(records(world, happened))
    return Tapped(traffic, recording, lure)


def build(level: Level, draw: Draw, path: Path) -> tuple[Case, EnterpriseKey]:
    """Write a scenario's `.pcap` and `.sqlite` at a path, and return the rest of it."""
    database = path.with_suffix(".sqlite")
    for turn in range(_TRIES):
        dice = draw.dice.fork(f"turn {turn}")
        tapped = tap(level, dice, has_intruder=not draw.clean)
        traffic, streams = tapped.traffic, tapped.recording.streams
        write_database(database, tapped.recording.rows, schema())
        hostile = [origin_of(each) for each in traffic.faults]
        reporting = count_tags(traffic, streams) + 2  # with the entry, and submitting
        trail = find_trail(
            database, traffic.history.world.org.uplink.ip, hostile, level.max_steps - reporting
        )
        key = write_key(traffic, streams, trail)
        if key.campaigns or draw.clean:
            break
        database.unlink()  # the intruder did nothing that the rules forbid
    else:
        raise InputError("at this level no intruder gets far enough to be found; give it more hops")
    path.with_suffix(".pcap").write_bytes(pcap_bytes(tapped.recording.packets))
    case = Case(
        about=_about(traffic.history.world),
        rows={name: len(tapped.recording.rows.get(name, ())) for name in schema()},
        lead=_lead(dice.fork("lead"), level, key, streams),
    )
    innocent = tapped.lure and tapped.lure.innocent
    blamed = tuple(s.frame for s in streams if innocent and s.exchange.client_name == innocent)
    return case, key.model_copy(update={"lure": tapped.lure, "lure_connections": blamed})


def _plant_lure(dice: Dice, traffic: Traffic) -> Lure | None:
    """It comes by mail to the service desk. In an intruder's traffic it would give that away."""
    world = traffic.history.world
    involved = {event.machine for visit in traffic.faults for event in visit.events}
    innocents = [each.name for each in world.org.roles["workstation"] if each not in involved]
    drawn = draw_lure(dice, dice.pick(innocents))
    if drawn:
        file_from_outside(world, dice, drawn[1])
    return drawn[0] if drawn else None


def _lead(dice: Dice, level: Level, key: EnterpriseKey, streams: Sequence[Stream]) -> str:
    if level.lead == "none":
        return "There is no lead."
    inside = [s for s in streams if isinstance(e := s.exchange.event, Connection) and e.peer]
    shells = [each for each in inside if each.exchange.port in (22, 135, 3389, 5985)]
    true = [each for each in shells if each.frame in key.malicious]
    true = true or [each for each in streams if each.frame in key.malicious]
    false = [each for each in shells or streams if each.frame not in key.malicious]
    is_true = true and (level.lead == "true" or dice.chance(0.5))
    made = dice.pick(true if is_true else false or streams).exchange
    trust = "It is true, unless the capture is clean" if level.lead == "true" else "It may be false"
    return (
        f"The lead is an alert on {made.client_name or made.client}, for unusual connections "
        f"at about {timestamp(made.event.at)[:16]}. {trust}."
    )


def _about(world: World) -> str:
    org = world.org
    first, last = (timestamp(each)[:16] for each in (world.start, world.end))
    return (
        f"The organisation is {org.domain}, with {len(org.people)} staff and {len(org.machines)} "
        f"machines in {org.network}.0.0/16. Its office is in {org.uplink.country} "
        f"(UTC{org.utc_offset:+}), and it and its guest Wi-Fi are at {org.uplink.ip}. "
        f"The tap ran from {first} to {last} UTC."
    )
