"""Joins a labelled flow table to the connections of a capture."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.conversations import Conversation
from blueteam_env.scenarios.importers.flow_table import Census, Row
from blueteam_env.scenarios.packet.flow import BENIGN

COLUMNS = ("src", "src_port", "dst", "dst_port")

_Ends: TypeAlias = frozenset[tuple[str | None, int | None]]
# What CICFlowMeter writes for a flow that nobody has labelled, and a class's number.
_NOT_A_NAME = re.compile("no_label|needmanuallabel|[0-9_]*")
_MINUTE, _HOUR = 60 * 10**6, 3600 * 10**6


class _Claim(NamedTuple):
    pattern: str | None  # None where the row has no label
    protocol: int | None
    minute: int | None  # of the hour in which the row starts


class Joined(NamedTuple):
    roles: dict[int, str]  # the pattern of each malicious frame
    unknown: set[int]
    connections: Counter[str]  # how many met each fate


def join(capture: Capture, rows: Iterable[Row]) -> Joined:
    """Label every connection that rows name, whichever way round they name it."""
    claims: dict[_Ends, set[_Claim]] = {_ends(flow): set() for flow in capture.conversations}
    for row in rows:
        ends = frozenset([(row.src, row.src_port), (row.dst, row.dst_port)])
        if ends in claims:
            minute = row.timestamp[1] % _HOUR // _MINUTE if row.timestamp else None
            claims[ends].add(_Claim(row.pattern or _own_word(row.label), row.protocol, minute))
    joined = Joined({}, set(), Counter())
    for flow in capture.conversations:
        own = {each for each in claims[_ends(flow)] if each.protocol in (None, flow.protocol)}
        patterns = _attacks(capture, flow, own)
        if not patterns:
            joined.connections[BENIGN if own else "not in the table, so benign"] += 1
        elif len(patterns) == 1 and (pattern := patterns.pop()):
            joined.roles.update(dict.fromkeys(flow.numbers, pattern))
            joined.connections[pattern] += 1
        else:
            joined.unknown.update(flow.numbers)
            joined.connections["with no label or clashing ones, so ignored"] += 1
    return joined


def why_no_attack(joined: Joined, census: Census) -> str:
    """What became of the rows and the connections, when the table labels no packet."""
    fates = ", ".join(f"{count} {fate}" for fate, count in joined.connections.items())
    unread = f"{census.skipped.total()} rows are skipped: " * bool(census.skipped)
    causes = "".join(f"; {unread}{warning}" for warning in census.warnings()[:1])
    return f"--labels selects none of the packets. Of the connections, {fates}{causes}"


def _attacks(capture: Capture, flow: Conversation, claims: set[_Claim]) -> set[str | None]:
    """The attacks that rows claim for a connection.

    A benign row does not clear it: meters cut a connection into several rows, and often label only
    one. Ports are reused, so rows from the connection's own time count first. Only the minutes are
    compared, because a table gives neither its zone nor, at times, morning or afternoon.
    """
    first, last = (capture.packet(flow.numbers[end]).time_us // _MINUTE for end in (0, -1))
    timely = {
        each for each in claims
        if each.minute is not None and (each.minute - first + 1) % 60 <= last - first + 2
    }  # fmt: skip
    return {each.pattern for each in timely} - {BENIGN} or {each.pattern for each in claims} - {
        BENIGN
    }


def _ends(flow: Conversation) -> _Ends:
    return frozenset([(flow.client, flow.client_port), (flow.server, flow.server_port)])


def _own_word(label: str) -> str | None:
    """A capture needs no traffic model, so `FTP-Patator` becomes the pattern `ftp_patator`."""
    word = re.sub("[^a-z0-9]+", "_", label.lower()).strip("_")[:40]
    return None if _NOT_A_NAME.fullmatch(word) else word
