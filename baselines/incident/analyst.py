"""The reference analyst: from the shell on the host back to the first visit, then the defence."""

import posixpath
import re
from typing import Any

from blueteam_env.baselines.agent import Steps, act
from blueteam_env.baselines.gateway import signatures
from blueteam_env.baselines.gateway.analyst import block_floods, block_payloads
from blueteam_env.baselines.host.analyst import Suspect, write_up
from blueteam_env.baselines.host.desk import Desk
from blueteam_env.baselines.incident.campaigns import campaigns, download_filter
from blueteam_env.baselines.incident.case import Case
from blueteam_env.baselines.incident.shell import find_shells
from blueteam_env.baselines.incident.trail import follow_the_trail
from blueteam_env.baselines.packet import findings
from blueteam_env.baselines.packet.views import flows, packet_id
from blueteam_env.envs.models import Observation

_STEPS_FOR_THE_REST = 60  # once the host has been examined


def analyst(first: Observation) -> Steps[None]:
    case, desk = Case.of(first), Desk(first, reserve=_STEPS_FOR_THE_REST)
    shells = yield from find_shells(case, desk)
    trail = yield from follow_the_trail(case, shells)
    report: dict[str, Any] = {}
    if shells.intruder:
        report = yield from write_up(desk, shells.intruder)
        report["download_packet_id"] = yield from _download(shells.intruder)
    if trail.entry:
        report["entry_request_id"] = trail.entry.request_id
        report["initial_ip"] = report["initial_ip"] or trail.entry.ip
    if trail.first:
        report["first_attacker_ip"] = trail.first.ip

    yield from findings.report((yield from campaigns(shells, trail)))

    yield from block_payloads(signatures.ALL)
    yield from block_floods([], look_further=True)
    if shells.web_shell:
        name = re.escape(posixpath.basename(shells.web_shell))
        yield act("write_custom_middleware", regex_pattern=name)
    yield act("submit_report", report={name: value for name, value in report.items() if value})


def _download(intruder: Suspect) -> Steps[str | None]:
    """The last download before the backdoor was in place."""
    planted = intruder.binary.ctime if intruder.binary else float("inf")
    signs = [download_filter(each.line) for each in intruder.commands if each.time <= planted + 2]
    for sign in [each for each in signs if each][-1:]:
        for flow in (yield from flows(sign, limit=1)):
            return packet_id(flow.first)
    return None
