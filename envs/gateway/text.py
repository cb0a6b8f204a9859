"""Traffic as text. What a client wrote is shown as a JSON string, so it cannot forge a row."""

import json
import time
from collections import Counter
from collections.abc import Sequence

from blueteam_env.evidence.gateway.groups import Group, GroupBy, Page
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.traffic import Traffic

_LONGEST_FIELD = 600
_LONGEST_EXAMPLE = 240
_SHOWN_STATUSES = 3
_COLUMNS = "requests clients agents endpoints statuses"


def overview(traffic: Traffic) -> str:
    """A first look at the backlog."""
    first, last = traffic.backlog[0], traffic.backlog[-1]
    lines = [f"{len(traffic.backlog)} requests so far, from {_time(first)} to {_time(last)}."]
    for page in traffic.overview:
        lines.append(f"Top {len(page.groups)} of {page.total} by {page.group_by}:")
        lines += _table(page, longest_example=60)
    return "\n".join(lines)


def groups(page: Page, matched: int) -> str:
    shown = _shown(page.offset, len(page.groups), page.total)
    heading = f"{matched} requests match. By {page.group_by}, {shown}"
    return "\n".join([heading, *_table(page, _LONGEST_EXAMPLE)])


def listing(page: Page) -> str:
    """A page whose groups are single requests."""
    heading = f"Requests, oldest first, {_shown(page.offset, len(page.groups), page.total)}"
    return "\n".join([heading, *(line(group.example) for group in page.groups)])


def line(request: Request) -> str:
    rule = f"({request.blocked_by})" if request.blocked_by else ""
    return (
        f"{request.request_id} {_time(request)} {request.ip} {request.status_code}{rule} "
        f"{request.method} {quoted(request.target)} {quoted(request.user_agent)}"
    )


def news(served: Sequence[Request]) -> str:
    """What became of the requests that arrived during a step."""
    if not served:
        return "No new requests."
    blocked = Counter([request.blocked_by for request in served if request.blocked_by])
    by_rule = ", ".join(f"{count} by {rule_id}" for rule_id, count in sorted(blocked.items()))
    return f"{len(served)} new requests; blocked: {by_rule or 'none'}."


def quoted(text: str, longest: int = _LONGEST_FIELD) -> str:
    """A JSON string in ASCII. Three dots after it mean that it was cut."""
    shown = text[:longest]
    # Escapes lengthen text up to twelvefold, and a page must stay within the cap on output.
    while len(literal := json.dumps(shown)) > longest + longest // 4:
        shown = shown[: len(shown) * 3 // 4]
    return literal if len(shown) == len(text) else f"{literal}..."


def _shown(offset: int, count: int, total: int) -> str:
    if not count:
        return f"none at offset {offset} of {total}." if total else "none."
    more = f" (more: offset={offset + count})" if offset + count < total else ""
    return f"{offset + 1}-{offset + count} of {total}{more}:"


def _table(page: Page, longest_example: int) -> list[str]:
    if not page.groups:
        return []
    rows = [_row(group, page.group_by, longest_example) for group in page.groups]
    return [f"{page.group_by} {_COLUMNS} latest", *rows]


def _row(group: Group, group_by: GroupBy, longest_example: int) -> str:
    statuses = ",".join(f"{code}x{count}" for code, count in group.statuses[:_SHOWN_STATUSES])
    key = group.key if group_by in ("ip", "network", "method", "status_code") else quoted(group.key)
    return (
        f"{key} {group.requests} {group.clients} {group.user_agents} {group.endpoints} {statuses} "
        f"{group.example.method} {quoted(group.example.target, longest_example)}"
    )


def _time(request: Request) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(request.timestamp))
