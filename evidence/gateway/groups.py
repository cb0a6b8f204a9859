"""Counts requests by client, agent, endpoint and so on."""

from collections import Counter
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from blueteam_env.evidence.gateway.batch import index
from blueteam_env.evidence.gateway.request import Request, endpoint, network
from blueteam_env.evidence.gateway.rules import Rule

GroupBy = Literal[
    "ip",
    "network",
    "user_agent",
    "endpoint",
    "path",
    "query_string",
    "parameter",
    "method",
    "status_code",
    "request",
]
_PAGE_SIZE = 8
_KEYS: dict[GroupBy, Callable[[Request], str]] = {
    "ip": attrgetter("ip"),
    "network": lambda request: network(request.ip),
    "user_agent": attrgetter("user_agent"),
    "endpoint": lambda request: endpoint(request.path),
    "path": attrgetter("path"),
    "query_string": attrgetter("query_string"),
    "method": attrgetter("method"),
    "status_code": lambda request: str(request.status_code),
    "request": attrgetter("request_id"),
}


class Group(NamedTuple):
    """The requests that share a key."""

    key: str
    requests: int
    clients: int
    user_agents: int
    endpoints: int
    statuses: tuple[tuple[int, int], ...]  # code and count, commonest first
    example: Request  # the latest


class Page(NamedTuple):
    """Some of the groups, largest first."""

    group_by: GroupBy
    groups: tuple[Group, ...]
    offset: int
    total: int


class Look(NamedTuple):
    """The arguments of `query_traffic`. `filters` are rules that a request must all break."""

    group_by: GroupBy
    filters: Sequence[Rule]
    status_code: int | None
    blocked: bool | None
    last: int | None
    offset: int

    def at(self, requests: Sequence[Request]) -> tuple[Page, int]:
        """A page, and how many match, given the requests that `filters` and `last` leave."""
        if self.status_code is not None:
            requests = [each for each in requests if each.status_code == self.status_code]
        if self.blocked is not None:
            requests = [each for each in requests if bool(each.blocked_by) == self.blocked]
        return largest(requests, self.group_by, _PAGE_SIZE, self.offset), len(requests)


def largest(requests: Sequence[Request], group_by: GroupBy, count: int, offset: int = 0) -> Page:
    """A page of groups. Those of equal size come in order of first appearance."""
    members = _members(requests, group_by)
    ranked = sorted(members, key=lambda key: -len(members[key]))
    groups = tuple(
        _summary(key, [requests[position] for position in members[key]])
        for key in ranked[offset : offset + count]
    )
    return Page(group_by, groups, offset, len(ranked))


def _members(requests: Sequence[Request], group_by: GroupBy) -> dict[str, list[int]]:
    if group_by != "parameter":
        return index(map(_KEYS[group_by], requests))
    members: dict[str, list[int]] = {}
    for position, request in enumerate(requests):
        if request.query_string:
            for parameter in dict.fromkeys(request.query_string.split("&")):
                members.setdefault(parameter, []).append(position)
    return members


def _summary(key: str, requests: list[Request]) -> Group:
    return Group(
        key=key,
        requests=len(requests),
        clients=len({request.ip for request in requests}),
        user_agents=len({request.user_agent for request in requests}),
        endpoints=len(set(map(endpoint, {request.path for request in requests}))),
        statuses=tuple(Counter([request.status_code for request in requests]).most_common()),
        example=requests[-1],
    )
