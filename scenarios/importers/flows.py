"""Turns the rows of real flow tables into a packet scenario, through the one synthesiser."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from blueteam_env.errors import InputError
from blueteam_env.evidence.packets.record import TCP, UDP
from blueteam_env.scenarios.cast import draw_cast
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.importers.flow_sample import Sample, weight
from blueteam_env.scenarios.importers.flow_table import Row
from blueteam_env.scenarios.importers.flow_timeline import Timed, arrange
from blueteam_env.scenarios.internet import Device, device
from blueteam_env.scenarios.packet import story
from blueteam_env.scenarios.packet.activities import variants
from blueteam_env.scenarios.packet.dialogue import SECOND
from blueteam_env.scenarios.packet.flow import BENIGN, Flow
from blueteam_env.scenarios.packet.scenario import PacketScenario
from blueteam_env.scenarios.packet.stage import Stage, Target
from blueteam_env.scenarios.packet.synthesiser import Synthesiser, assemble
from blueteam_env.scenarios.packet.tiers import tier_named

MAX_DURATION = 600 * SECOND
_UDP_PORTS = (53, 67, 68, 123, 137, 138, 161, 500, 1900, 5353, 5355)  # for tables with no Protocol
_WEB_PORTS = (80, 8080)
_LEAST_BENIGN_PACKETS = 100
TASK_TIERS = ("easy", "medium", "hard")


class Built(NamedTuple):
    scenario: PacketScenario
    summary: dict[str, Any]
    warnings: list[str]


def build(
    sample: Sample, patterns: Collection[str], *, tier: str, packets: int, seed: int = 0
) -> Built:
    """A capture of about so many packets at most, with these attacks in it."""
    dice = Dice(f"flows {tier} {seed}".encode())
    chosen = sample.choose(patterns, packets)
    timed = arrange(chosen, dice.fork("timeline"))
    stage = _stage(dice.fork("stage"), timed)
    parties = _Parties(stage)
    flows = [parties.flow(start, row) for start, row in timed]

    weights = {pattern: sum(map(weight, rows)) for pattern, rows in chosen.items()}
    honest = weights.pop(BENIGN)
    lacking = max(sum(weights.values()), _LEAST_BENIGN_PACKETS) - honest
    simulated = story.background(stage, lacking) if lacking > honest else []
    capture, key = assemble(Synthesiser(dice.fork("wire"), stage.site).render(flows + simulated))

    warnings = []
    if simulated:
        warnings.append(
            f"the tables have too few benign rows ({len(chosen[BENIGN])} usable), "
            f"so {len(simulated)} simulated benign flows were added"
        )
    if unaddressed := sum(not (row.src and row.dst) for _, row in timed):
        warnings.append(f"{unaddressed} rows have no addresses, so they were given simulated ones")
    summary = {
        "rows_used": {pattern: len(rows) for pattern, rows in chosen.items()},
        "simulated_benign_flows": len(simulated),
        "packets": len(capture),
    }
    return Built(PacketScenario(tier=tier, key=key, capture=capture), summary, warnings)


def tasks_for(sample: Sample) -> Iterator[tuple[str, list[str], int]]:
    """Each bundled tier that the sample has attacks for, with those attacks and its size."""
    spoken_for: set[str] = set()
    for name in TASK_TIERS:
        tier = tier_named(name)
        families = {family for group in tier.attacks for family in group} - spoken_for
        spoken_for |= families
        if patterns := [each for each in sample.attacks if each in families]:
            yield name, patterns, sum(tier.packets) // 2


def nothing_to_find(sample: Sample, wanted: str = "that has a traffic model") -> InputError:
    census = sample.census
    held = ", ".join(
        f"{label!a} {count}" for label, count in (census.labels + census.unmodelled).most_common(12)
    )
    notes = "".join(f"; {warning}" for warning in census.warnings())
    return InputError(f"no usable row is of an attack {wanted}; the labels are {held}{notes}")


def _stage(dice: Dice, timed: Timed) -> Stage:
    """A simulated organisation whose website is the web server that the rows attack most."""
    cast = draw_cast(dice.fork("cast"))
    start_us = int(cast.working_time(dice).timestamp()) * SECOND
    stage = Stage(dice, cast, start_us, max(start for start, _ in timed) + SECOND)
    victims = Counter(
        (row.dst, row.dst_port)
        for _, row in timed
        if row.pattern != BENIGN and row.dst and row.dst_port in _WEB_PORTS
    )
    stage.website = stage.website._replace(port=_WEB_PORTS[0])
    for (address, port), _ in victims.most_common(1):
        stage.website = Target(device(dice, address, hops=0, system="linux"), stage.site.host, port)
    return stage


class _Parties:
    """Makes rows into flows, and casts those that name no addresses."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._campaigns: dict[str, tuple[list[Device], Device]] = {}

    def flow(self, start: int, row: Row) -> Flow:
        stage, label, port = self._stage, row.pattern or BENIGN, row.dst_port or 0
        client = server = None
        if not (row.src and row.dst):
            client, server = self._honest(port) if label == BENIGN else self._attack(label)
        src, dst = (client.ip, server.ip) if client and server else (str(row.src), str(row.dst))
        is_website = dst == stage.website.server.ip
        is_datagram = port in _UDP_PORTS and label in (BENIGN, "dns_tunnel")
        return Flow(
            label=label,
            start_us=stage.start_us + start,
            duration_us=min(row.duration_us or 0, MAX_DURATION),
            src=src,
            src_port=row.src_port or stage.port_for(client or device(stage.dice, src, hops=1)),
            dst=dst,
            dst_port=port,
            protocol=row.protocol or (UDP if is_datagram else TCP),
            forward_packets=row.forward_packets or 0,
            backward_packets=row.backward_packets or 0,
            forward_bytes=row.forward_bytes,
            backward_bytes=row.backward_bytes,
            client=client,
            server=stage.website.server if is_website else server,
            name=stage.website.name if is_website and port != 53 else "",
        )

    def _honest(self, port: int) -> tuple[Device, Device]:
        stage = self._stage
        if port in _WEB_PORTS and stage.dice.chance(0.7):
            return stage.client("stranger"), stage.website.server
        return stage.client("staff"), stage.target("dns" if port == 53 else "vendor", port).server

    def _attack(self, pattern: str) -> tuple[Device, Device]:
        stage = self._stage
        if pattern not in self._campaigns:
            usual = variants(pattern)[0]
            clients = [stage.client(usual.clients[0]) for _ in range(usual.sources[1])]
            is_inbound = usual.clients[0] == "stranger"
            target = stage.website if is_inbound else stage.target(usual.servers[0], 80)
            self._campaigns[pattern] = clients, target.server
        clients, server = self._campaigns[pattern]
        return stage.dice.pick(clients), server
