"""The packet environment's action and observation."""

from typing import Any

from pydantic import Field

from blueteam_env.envs.models import Action, Model, Observation


class PacketAction(Action):
    """Any of the packet verbs. Each verb checks its own arguments."""

    packet_id: str | None = None
    packet_ids: list[str] | str | None = None
    session_name: str | None = None
    pattern_type: str | None = None
    claimed_entry_point: str | None = None
    filter: str | None = None
    whole_flows: bool | None = None
    offset: int | None = None
    limit: int | None = None
    group_by: str | None = None
    sort_by: str | None = None
    sql: str | None = None
    table: str | None = None


class PacketRecord(Model):
    """One frame. A frame that is not IP has MAC addresses, and 0 for its ports and TTL."""

    packet_id: str
    timestamp: float = Field(description="Seconds since the Unix epoch.")
    src_ip: str
    dst_ip: str
    src_port: int
    dst_port: int
    protocol: str
    payload_size: int
    ttl: int
    flags: list[str] = Field(default=[])
    is_revealed: bool = False
    payload_preview: str = ""
    full_payload: str | None = Field(None, description="Given once the packet is inspected.")
    length: int = Field(0, description="Of the whole frame, on the wire.")
    stream: int | None = Field(None, description="Wireshark's tcp.stream or udp.stream.")
    info: str = ""


class PacketListing(Model):
    """Where the visible packets lie among those that the filter selects."""

    filter: str = ""
    offset: int = 0
    matched: int = 0


class FlowRecord(Model):
    """One conversation. Times are seconds since the capture's first packet."""

    first_packet_id: str
    filter: str = Field(description="A display filter for it; empty unless it is TCP or UDP.")
    application: str
    client: str
    server: str
    start: float
    duration: float
    packets: int
    sent: int = Field(description="Bytes of payload from the client.")
    received: int
    state: str
    requests: int
    request: str
    reply: str


class FlowGroup(Model):
    """Conversations rolled up by `group_by`."""

    name: str
    flows: int
    clients: int
    services: int
    packets: int
    sent: int
    received: int
    start: float
    end: float
    median_duration: float
    first_flow: FlowRecord


class FlowTable(Model):
    """A page of `list_flows`: `groups` if it rolled them up, and otherwise `flows`."""

    filter: str = ""
    group_by: str | None = None
    sort_by: str = "start"
    offset: int = 0
    matched: int = 0
    flows: list[FlowRecord] = Field(default=[])
    groups: list[FlowGroup] = Field(default=[])


class StreamTurn(Model):
    """One packet's part in a dialogue."""

    packet_id: str
    from_client: bool
    time: float = Field(description="Seconds since the conversation began.")
    size: int
    text: str


class FollowedStream(Model):
    """A page of `follow_stream`."""

    flow: FlowRecord
    offset: int = 0
    total_turns: int = 0
    turns: list[StreamTurn] = Field(default=[])


class PacketObservation(Observation):
    step_number: int = 0
    total_packets: int = 0
    visible_packets: list[PacketRecord] = Field(default=[])
    flagged_packet_ids: list[str] = Field(default=[])
    grouped_sessions: dict[str, list[str]] = Field(default={})
    tagged_patterns: dict[str, str] = Field(default={})
    claimed_entry_point: str | None = None
    connection_graph_summary: dict[str, Any] = Field(default={})
    current_score_estimate: float = Field(
        0.0, description="How complete the report is, right or wrong; once done, the score."
    )
    pattern_types: list[str] = Field(default=[])
    packet_listing: PacketListing | None = None
    inspected_packet: PacketRecord | None = None
    flow_table: FlowTable | None = None
    followed_stream: FollowedStream | None = None
