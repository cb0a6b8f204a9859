"""Requests and groups as the plain dictionaries of the full view."""

from collections.abc import Iterable

from blueteam_env.envs.gateway.models import RequestRecord, TrafficGroup, TrafficQuery
from blueteam_env.evidence.gateway.groups import Group, Page
from blueteam_env.evidence.gateway.request import Request


def request_records(requests: Iterable[Request]) -> list[RequestRecord]:
    return [
        {
            "request_id": request_id,
            "timestamp": timestamp,
            "ip": ip,
            "method": method,
            "path": path,
            "query_string": query,
            "user_agent": agent,
            "status_code": status,
            "blocked_by": rule_id,
        }
        for request_id, timestamp, ip, method, path, query, agent, status, rule_id in requests
    ]


def query_record(page: Page, matched: int) -> TrafficQuery:
    return {
        "group_by": page.group_by,
        "matched": matched,
        "offset": page.offset,
        "total_groups": page.total,
        "groups": [_group_record(group) for group in page.groups],
    }


def _group_record(group: Group) -> TrafficGroup:
    return {
        "key": group.key,
        "requests": group.requests,
        "clients": group.clients,
        "user_agents": group.user_agents,
        "endpoints": group.endpoints,
        "statuses": {str(code): count for code, count in group.statuses},
        "example": request_records([group.example])[0],
    }
