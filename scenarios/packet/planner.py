"""Turns an activity into rows of the flow table: who, when, how often and how much."""

from collections.abc import Sequence
from dataclasses import replace

from blueteam_env.evidence.packets.record import TCP, UDP
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import Device
from blueteam_env.scenarios.packet.activities import Activity, activities
from blueteam_env.scenarios.packet.attacks.port_scan import DOWN, OPEN
from blueteam_env.scenarios.packet.dialogue import SECOND
from blueteam_env.scenarios.packet.flow import BENIGN, Flow
from blueteam_env.scenarios.packet.stage import Stage, Target
from blueteam_env.scenarios.packet.transport import MSS
from blueteam_env.scenarios.wordlists import table

_WAVES = 5
_LULL_US = 4 * SECOND  # a capture too short for this between waves holds only one


def plan(
    stage: Stage,
    activity: Activity,
    *,
    packets: int | None = None,
    least_span: float = 0.0,
    clients: Sequence[Device] = (),
    target: Target | None = None,
) -> list[Flow]:
    """One occurrence of an activity, in order of time.

    Args:
        packets: About how many it should take, as far as its range of connections allows.
        least_span: The share of the capture over which to spread it, unless it is a burst.
        clients: Who does it, in place of parties drawn from the stage.
        target: Whom it is done to, likewise.
    """
    dice = stage.dice
    kind = dice.pick(activity.clients)
    clients = clients or [stage.client(kind) for _ in range(dice.integer(*activity.sources))]
    target = target or stage.target(dice.pick(activity.servers), dice.pick(activity.ports or (0,)))
    turns = dice.integer(*activity.turns)
    sent = int(dice.skewed(*activity.sent)) if activity.sent else None
    received = int(dice.skewed(*activity.received)) if activity.received else None
    patience = 0.15 if activity.pattern == BENIGN else 0.75  # as a share of the capture
    seconds = min(dice.skewed(*activity.seconds), stage.length_us / SECOND * patience)
    fewest, most = activity.connections
    if packets is None:
        count = dice.integer(fewest, most)
    else:
        count = min(max(round(packets / _weight(activity, turns, sent, received)), fewest), most)

    # A tool gets the same page every time; people's pages, and their patience, vary.
    spread = 0.3 if activity.pattern == BENIGN or activity.turns[1] > 1 else 0.03
    flows = []
    for number, start_us in enumerate(_starts(stage, activity, count, seconds, least_span)):
        client = clients[number % len(clients)]
        these = _within(activity.turns, turns * dice.uniform(1 - spread, 1 + spread))
        flows.append(
            Flow(
                label=activity.pattern,
                start_us=start_us,
                duration_us=int(seconds * dice.uniform(0.9, 1.1) * SECOND),
                src=client.ip,
                src_port=stage.port_for(client),
                dst=target.server.ip,
                dst_port=target.port,
                protocol=UDP if activity.udp else TCP,
                forward_packets=0,
                backward_packets=0,
                forward_bytes=_total(dice, activity.sent, sent, these, spread),
                backward_bytes=_total(dice, activity.received, received, these, spread),
                activity=activity.name,
                turns=these,
                client=client,
                server=target.server,
                name=target.name,
            )
        )
    return _swept(stage, activity, flows) if activity.sweep else flows


def expected_packets(flows: Sequence[Flow]) -> float:
    """About how many packets these simulated rows will take."""
    total = 0.0
    for flow in flows:
        turns = max(flow.turns, 1)
        sent, received = (flow.forward_bytes or 0) // turns, (flow.backward_bytes or 0) // turns
        total += _weight(activities()[flow.activity], flow.turns, sent, received)
    return total


def _weight(activity: Activity, turns: int, sent: int | None, received: int | None) -> float:
    if activity.udp:
        return turns * (1 if sent and not received else 2)
    further_segments = (sent or 0) // MSS + (received or 0) // MSS
    return activity.overhead + turns * ((3 if received else 2.4) + 1.2 * further_segments)


def _within(limits: tuple[int, int], value: float) -> int:
    return min(max(round(value), limits[0]), limits[1])


def _total(
    dice: Dice, limits: tuple[int, int] | None, typical: int | None, turns: int, spread: float
) -> int | None:
    if limits is None or typical is None:
        return None
    return turns * _within(limits, typical * dice.uniform(1 - spread, 1 + spread))


def _starts(
    stage: Stage, activity: Activity, count: int, seconds: float, least_span: float
) -> list[int]:
    """When each connection begins. The capture runs on until the last has ended."""
    dice = stage.dice
    room = stage.length_us - (seconds * SECOND if activity.rhythm == "burst" else 0)
    pace = dice.skewed(*activity.rate) if activity.rate else None
    span = count / pace * SECOND if pace else room * dice.uniform(0.5, 1)
    if activity.rhythm == "waves" and room > _WAVES * _LULL_US:
        span = min(span, room) / _WAVES
        crests = [(wave + dice.random()) / _WAVES * (room - span) for wave in range(_WAVES)]
        offsets = [crests[number % _WAVES] + dice.uniform(0, span) for number in range(count)]
    elif activity.rhythm == "steady":
        span, jitter = max(span, room * least_span), dice.uniform(0.01, 0.25)
        first = dice.uniform(0, room - span)
        offsets = [first + span * (n + dice.uniform(0, jitter)) / count for n in range(count)]
    else:
        span = min(span if activity.rhythm == "burst" else max(span, room * least_span), room)
        # Honest traffic wraps round, so that it is as thick at the capture's edges as elsewhere.
        first = dice.uniform(0, room if activity.pattern == BENIGN else room - span)
        offsets = [(first + dice.uniform(0, span)) % room for _ in range(count)]
    return sorted([int(stage.start_us + offset) for offset in offsets])


def _swept(stage: Stage, activity: Activity, flows: list[Flow]) -> list[Flow]:
    """The rows of a scan: each goes to another port, or to another address."""
    dice, cast, first = stage.dice, stage.cast, flows[0]
    if activity.sweep == "ports":
        ports = dice.sample(table("packet/data/tools.toml")["common_ports"], len(flows))
        flows = [flow._replace(dst_port=port) for flow, port in zip(flows, ports, strict=True)]
    else:
        lowest = dice.integer(2, 254 - len(flows))
        addresses = [f"{cast.server_prefix}.{lowest + number}" for number in range(len(flows))]
        flows = [
            flow._replace(dst=address, server=flow.server and replace(flow.server, ip=address))
            for flow, address in zip(flows, addresses, strict=True)
        ]
    listening = {(server.ip, port) for server in cast.servers.values() for port in server.ports}
    present = {server.ip for server in cast.servers.values()}

    def state(flow: Flow) -> str:
        return (
            OPEN if (flow.dst, flow.dst_port) in listening else "" if flow.dst in present else DOWN
        )

    return [
        flow._replace(
            src_port=first.src_port if activity.one_port else flow.src_port,
            remark=state(flow),
        )
        for flow in flows
    ]
