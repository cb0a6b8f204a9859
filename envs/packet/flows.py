"""Conversations as the agent sees them: the table, its roll-ups, and the opening overview."""

from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import median

from blueteam_env.envs.packet.models import FlowGroup, FlowRecord, FlowTable
from blueteam_env.envs.packet.packets import stream_label
from blueteam_env.envs.packet.paging import fitting, page
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.conversations import Conversation
from blueteam_env.evidence.packets.record import packet_id
from blueteam_env.evidence.packets.statistics import Group, roll_up, talkers, time_span
from blueteam_env.evidence.packets.summaries import endpoint, exchange
from blueteam_env.evidence.packets.text import shortened

FLOW_COLUMNS = (
    "first packet, stream, start+duration in seconds, client > server, packets, "
    "payload bytes sent/received, end, first request => reply"
)
_GROUP_COLUMNS = (
    "name, flows, packets, payload bytes sent/received, active from-to in seconds, "
    "median duration, and the first flow's first packet and request"
)
_REQUEST_LENGTH, _REPLY_LENGTH, _EXAMPLE_LENGTH = 120, 40, 70
_OVERVIEW_ROWS = 8


def flow_record(capture: Capture, flow: Conversation) -> FlowRecord:
    said, start = capture.derived(exchange, flow), capture.seconds(flow.numbers[0])
    return FlowRecord(
        first_packet_id=packet_id(flow.numbers[0]),
        filter="" if flow.stream is None else stream_label(flow).replace(":", ".stream == "),
        application=said.application,
        client=endpoint(flow.client, flow.client_port),
        server=endpoint(flow.server, flow.server_port),
        start=start,
        duration=round(_duration(capture, flow), 6),
        packets=len(flow.numbers),
        sent=flow.sent,
        received=flow.received,
        state=said.state,
        requests=said.requests,
        request=shortened(said.request, _REQUEST_LENGTH),
        reply=shortened(said.reply, _REPLY_LENGTH),
    )


def flow_row(flow: FlowRecord) -> str:
    stream = flow.filter.replace(".stream == ", ":") or "-"
    count = f" ({flow.requests} requests)" if flow.requests > 1 else ""
    reply = f" => {flow.reply}" if flow.reply else ""
    return (
        f"{flow.first_packet_id} {stream} {flow.start:.1f}+{flow.duration:.1f} "
        f"{flow.client} > {flow.server} {flow.packets}p {flow.sent}/{flow.received}B "
        f"{flow.state or '-'}{count} {flow.request}{reply}"
    ).rstrip()


def flow_page(capture: Capture, table: FlowTable, groups: Sequence[Group]) -> str:
    """Fill an empty table with as many of these groups as fit, and return it as text."""
    if not groups:
        return "No flow matches."
    if table.group_by:
        rolled = [_flow_group(capture, group) for group in groups]
        rows = fitting(map(_group_row, rolled))
        table.groups = rolled[: len(rows)]
        heading = f"{table.matched} groups by {table.group_by}: {_GROUP_COLUMNS}"
    else:
        flows = [flow_record(capture, group.flows[0]) for group in groups]
        rows = fitting(map(flow_row, flows))
        table.flows = flows[: len(rows)]
        heading = f"{table.matched} flows: {FLOW_COLUMNS}"
    return page([heading], rows, table.offset, table.matched)


def overview(capture: Capture) -> str:
    """The size of the capture, and its busiest services."""
    start, end = capture.derived(time_span)
    services = roll_up(capture, capture.conversations, "service", "packets")
    lines = [
        f"Capture: {len(capture)} packets in {len(capture.conversations)} flows between "
        f"{len(capture.derived(talkers))} hosts, over {(end - start) / 1e6:.1f} s from "
        f"{datetime.fromtimestamp(start // 10**6, UTC):%Y-%m-%d %H:%M:%S} UTC.",
        f"Busiest of {len(services)} services:",
        *(
            f"{each.name} clients={len({flow.client for flow in each.flows})} "
            f"flows={len(each.flows)} packets={each.packets}"
            for each in services[:_OVERVIEW_ROWS]
        ),
        "list_flows with group_by surveys all of it.",
    ]
    return "\n".join(lines)


def _flow_group(capture: Capture, group: Group) -> FlowGroup:
    return FlowGroup(
        name=group.name,
        flows=len(group.flows),
        clients=len({flow.client for flow in group.flows}),
        services=len({(flow.server, flow.server_port, flow.protocol) for flow in group.flows}),
        packets=group.packets,
        sent=group.sent,
        received=group.received,
        start=capture.seconds(group.first),
        end=capture.seconds(group.last),
        median_duration=round(median(_duration(capture, flow) for flow in group.flows), 6),
        first_flow=flow_record(capture, group.flows[0]),
    )


def _group_row(group: FlowGroup) -> str:
    counts = {"clients": group.clients, "services": group.services}
    spread = "".join(f" {name}={count}" for name, count in counts.items() if count > 1)
    first = group.first_flow
    return (
        f"{group.name} flows={group.flows}{spread} {group.packets}p {group.sent}/{group.received}B "
        f"{group.start:.0f}-{group.end:.0f} ~{group.median_duration:.1f} {first.first_packet_id} "
        f"{shortened(first.request, _EXAMPLE_LENGTH) or first.state}"
    ).rstrip()


def _duration(capture: Capture, flow: Conversation) -> float:
    return capture.seconds(flow.numbers[-1]) - capture.seconds(flow.numbers[0])
