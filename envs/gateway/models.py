"""The gateway environment's action and observation."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from blueteam_env.envs.models import Action, Observation
from blueteam_env.evidence.gateway.expressions import Per
from blueteam_env.evidence.gateway.groups import GroupBy

Count = Annotated[int, Field(ge=0, le=1_000_000_000)]


class RequestRecord(TypedDict):
    """A request as a plain dictionary. `timestamp` is in seconds since the epoch."""

    request_id: str
    timestamp: float
    ip: str
    method: str
    path: str
    query_string: str
    user_agent: str
    status_code: int
    blocked_by: str | None


class TrafficGroup(TypedDict):
    """A row of `query_traffic`'s answer. The other numbers count distinct values."""

    key: str
    requests: int
    clients: int
    user_agents: int
    endpoints: int
    statuses: dict[str, int]
    example: RequestRecord


class TrafficQuery(TypedDict):
    """A page of `query_traffic`'s answer. Grouped by "request", each group is one request."""

    group_by: str
    matched: int
    offset: int
    total_groups: int
    groups: list[TrafficGroup]


class GatewayAction(Action):
    """Any gateway verb, with its arguments."""

    target_ip: str | None = None
    max_requests: Count | None = None
    target_user_agent: str | None = None
    regex_pattern: str | None = None
    rule_id: str | None = None
    group_by: GroupBy | None = None
    status_code: Count | None = None
    blocked: bool | None = None
    last: Count | None = None
    offset: Count | None = None
    expression: str | None = None
    action: Literal["block", "limit"] | None = None
    per: Per | None = None
    sql: str | None = None
    table: str | None = None


class GatewayObservation(Observation):
    """The gateway's log and rules."""

    recent_requests: list[RequestRecord] = Field([], description="The last 100, oldest first.")
    active_rules: list[str] = Field([], description="Each begins with the rule's id.")
    traffic_query: TrafficQuery | None = Field(None, description="The last query's answer.")
