"""Reads the tables and request lists in a gateway's text output."""

import json
import re
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

from blueteam_env.baselines.agent import Steps, act

_STRING = r'"(?:[^"\\]|\\.)*"'
_HEADER = re.compile(r"(\w+) requests clients agents endpoints statuses latest")
_ROW = re.compile(
    rf"({_STRING}|\S+)(?:\.\.\.)? (\d+) (\d+) (\d+) (\d+) ([\dx,]+) \S+ ({_STRING})(?:\.\.\.)?"
)
_LINE = re.compile(
    rf"(\S+) (\d{{4}}-\S+Z) (\S+) (\d+)(?:\(\w+\))? (\S+) ({_STRING})(?:\.\.\.)? ({_STRING})\.*"
)


class Row(NamedTuple):
    """A group of requests."""

    key: str
    requests: int
    clients: int
    user_agents: int
    endpoints: int
    errors: int  # among the statuses shown
    example: str  # a target, as sent


class Line(NamedTuple):
    """One request."""

    request_id: str
    time: str
    ip: str
    status_code: int
    method: str
    target: str  # as sent
    user_agent: str

    @property
    def decoded_target(self) -> str:
        return unquote_plus(self.target)


def rows(output: str, group_by: str) -> list[Row]:
    """The rows of the table that is grouped in this way."""
    found, table = [], None
    for line in output.split("\n"):
        if header := _HEADER.fullmatch(line):
            table = header[1]
        elif table == group_by and (row := _ROW.fullmatch(line)):
            key, *counts, statuses, example = row.groups()
            requests, clients, user_agents, endpoints = map(int, counts)
            errors = sum(map(int, re.findall(r"\b[45]\d\dx(\d+)", statuses)))
            key = json.loads(key) if re.fullmatch(_STRING, key) else key
            found.append(
                Row(key, requests, clients, user_agents, endpoints, errors, json.loads(example))
            )
    return found


def lines(output: str) -> list[Line]:
    """The requests of a list."""
    return [
        Line(each[1], each[2], each[3], int(each[4]), each[5], *map(json.loads, each.group(6, 7)))
        for each in map(_LINE.fullmatch, output.split("\n"))
        if each
    ]


def group(group_by: str, **filters: Any) -> Steps[list[Row]]:
    """Ask for the largest groups."""
    observation = yield act("query_traffic", group_by=group_by, **filters)
    return rows(observation.output, group_by)


def list_requests(**filters: Any) -> Steps[list[Line]]:
    """Ask for the oldest requests that pass the filters."""
    observation = yield act("query_traffic", group_by="request", **filters)
    return lines(observation.output)
