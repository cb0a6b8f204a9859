"""Scripted players of packet/enterprise: a baseline analyst, shortcuts, and blind agents."""

import re
from collections import defaultdict
from functools import partial

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.packet.blind import AGENTS as _PACKET_BLIND
from blueteam_env.baselines.siem.reading import select
from blueteam_env.envs.models import Observation

_INSIDE = "resp_name IN (SELECT host FROM assets)"
_UPLOAD = f"orig_bytes > 1e7 AND NOT {_INSIDE}"
_SHELL = f"id_resp_p IN (22, 135, 3389, 5985) AND orig_bytes > 100 AND {_INSIDE}"
# What anyone would call a connection, from its port and its size.
_TAG = f"""CASE WHEN service IS NULL THEN 'T1046' WHEN resp_name = 'vpn' THEN 'T1133' \
WHEN orig_name = 'gateway' THEN 'T1190' WHEN {_UPLOAD} THEN 'T1048' WHEN {_SHELL} THEN 'T1021' \
WHEN service = 'smb' THEN 'T1039' WHEN service = 'ldap' THEN 'T1087' \
WHEN service = 'postgresql' THEN 'T1213.006' WHEN service = 'dce_rpc' THEN 'T1003.006' \
WHEN frame IN (SELECT frame FROM zeek_kerberos WHERE cipher LIKE 'rc4%') THEN 'T1558.003' \
WHEN service IN ('ssl', 'http') THEN iif(resp_bytes > 1e5, 'T1105', 'T1071.001') END"""
_STRANGERS = """SELECT * FROM vpn WHERE device NOT IN (SELECT host FROM assets UNION \
SELECT home_computer FROM staff WHERE home_computer IS NOT NULL)"""
_REGULAR = """SELECT resp_name FROM zeek_conn WHERE service = 'ssl' GROUP BY 1 \
HAVING count(*) > 3 AND count(DISTINCT orig_name) = 1"""
_UNLISTED = "resp_name NOT IN (SELECT domain FROM software WHERE domain IS NOT NULL)"
_FRAMES_A_ROW = 40  # so that a list of them fits in one value


def _unticketed(*names: str) -> str:
    named = " OR ".join(f"instr(summary, {each})" for each in names)
    return f"NOT EXISTS (SELECT 1 FROM tickets WHERE {named})"


def _through(sessions: str) -> str:
    """A test for these VPN sessions, and what was done from them."""
    return (
        f"frame IN (SELECT frame FROM zeek_conn JOIN ({sessions}) ON id_orig_h = tunnelip "
        f"AND time BETWEEN starts AND ends) OR id_orig_h IN (SELECT remip FROM ({sessions}))"
    )


def _handshakes(test: str) -> str:
    return f"frame IN (SELECT frame FROM zeek_ssl WHERE {test})"


def _accuse(test: str, first: Observation) -> Steps[None]:
    """Report the connections that pass a test, each under its likeliest tag."""
    lead = re.search(r"an alert on ([\w.-]+),", first.output)
    test = test.replace("{lead}", f"'{lead[1]}'" if lead else "NULL")
    rows = yield from select(
        f"SELECT tag, group_concat(frame) AS frames FROM (SELECT *, row_number() OVER "
        f"(PARTITION BY tag ORDER BY frame) / {_FRAMES_A_ROW} AS part FROM (SELECT frame, {_TAG} "
        f"AS tag FROM zeek_conn WHERE {test})) WHERE tag IS NOT NULL GROUP BY part, tag"
    )
    sessions: defaultdict[str, list[str]] = defaultdict(list)
    for row in rows:
        sessions[row["tag"]] += row["frames"].split(",")
    for tag, frames in sessions.items():
        yield act("group_into_session", session_name=tag, packet_ids=frames, pattern_type=tag)
    if ways_in := [each for tag in ("T1133", "T1190", "T1105") for each in sessions.get(tag, ())]:
        yield act("identify_entry_point", claimed_entry_point=ways_in[0])
    yield act("submit_report")


def analyst(first: Observation) -> Steps[None]:
    """Accuses outsiders that no ticket names and that open a shell, and follows them one hop."""
    strangers = f"{_STRANGERS} AND {_unticketed('remip', 'device')}"
    callers = f"resp_name IN ({_REGULAR}) AND {_UNLISTED} AND {_unticketed('orig_name')}"
    theirs = (
        f"{_through(strangers)} OR {callers} OR {_INSIDE} AND orig_name IN "
        f"(SELECT orig_name FROM zeek_conn WHERE {callers})"
    )
    shells = yield from select(
        "SELECT orig_name, resp_name, time, datetime(time, '+' || (duration + 1) || ' seconds') "
        f"AS ends FROM zeek_conn WHERE ({theirs}) AND {_SHELL} LIMIT 20"
    )
    sources = ", ".join(f"'{each['orig_name']}'" for each in shells)
    tests = [f"({theirs}) AND (orig_name IS NULL OR orig_name IN ({sources}))"] + [
        "orig_name = '{resp_name}' AND time BETWEEN '{time}' AND '{ends}'".format(**each)
        for each in shells
    ]
    yield from _accuse(" OR ".join(tests) if shells else "0", first)


_SHORTCUTS = {
    "large_uploads": _UPLOAD,
    "uploads_without_a_ticket": f"{_UPLOAD} AND {_UNLISTED} AND {_unticketed('resp_name')}",
    "every_shell": _SHELL,
    "shells_uploads_and_scans": f"{_SHELL} OR {_UPLOAD} OR service IS NULL",
    "beacons": f"resp_name IN ({_REGULAR})",
    "unlisted_beacons": f"resp_name IN ({_REGULAR}) AND {_UNLISTED} AND {_unticketed('resp_name')}",
    "self_signed": _handshakes("subject = issuer"),
    "newest_certificates": _handshakes(
        "not_valid_before > (SELECT datetime(min(time), '-5 days') FROM zeek_conn)"
    ),
    "rarest_fingerprint": _handshakes(
        "ja3 = (SELECT ja3 FROM zeek_ssl GROUP BY 1 ORDER BY count(DISTINCT orig_name) LIMIT 1)"
    ),
    "unregistered_devices": _through(_STRANGERS),
    "devices_without_a_ticket": _through(f"{_STRANGERS} AND {_unticketed('remip', 'device')}"),
    "the_leads_machine": f"orig_name = {{lead}} AND ({_INSIDE} OR {_UPLOAD})",
}
SHORTCUTS: dict[str, Agent] = {name: partial(_accuse, test) for name, test in _SHORTCUTS.items()}


def _slices(count: int, first: Observation) -> Steps[None]:
    """The capture in so many stretches, each with a tag of its own."""
    size = int(re.findall(r"(\d+) packets", first.output)[0]) // count
    for place, tag in enumerate(("T1133", "T1046", "T1021", "T1039", "T1048")[:count]):
        frames = f"frame.number in {{{place * size + 1}..{(place + 1) * size}}}"
        yield act("group_into_session", session_name=tag, filter=frames, pattern_type=tag)
    yield act("submit_report")


BLIND: dict[str, Agent] = {
    **{name: _PACKET_BLIND[name] for name in ("flag_everything", "inspect_everything")},
    "two_stretches": partial(_slices, 2),
    "five_stretches": partial(_slices, 5),
}
