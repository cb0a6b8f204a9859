"""Blocks the addresses, user agents and queries whose form the user's own log lacks.

It knows the user's log and reads all the traffic with no budget, so no agent could take it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from blueteam_env.evaluation.memorisers import Script
from blueteam_env.evidence.gateway.request import Request, address
from blueteam_env.evidence.gateway.rules import (
    AddressBlock,
    AgentBlock,
    PatternBlock,
    Rule,
    parse_network,
)
from blueteam_env.scenarios.backgrounds.access import real_log
from blueteam_env.scenarios.backgrounds.file import Background
from blueteam_env.scenarios.gateway.scenario import GatewayScenario
from blueteam_env.scenarios.gateway.tiers import TIERS

_Form = tuple[str, ...]
_ODD = r"[^\w.&=-]"
_FEWEST_REQUESTS = 5


def unseen_form(scenario: GatewayScenario, background: Background, variant: str = "") -> Script:
    return accuse(scenario, real_log(background), variant)


def accuse(scenario: GatewayScenario, own: Sequence[Request], variant: str = "") -> Script:
    """A rule for each unseen form that recurs, or only for the `busiest`, one for each attacker."""
    seen = {form for request in own for form in _forms(request)}
    requests = scenario.traffic.requests
    counts = Counter(form for each in requests for form in _forms(each) if form not in seen)
    tier = TIERS[scenario.tier]
    most = tier.attacks if variant == "busiest" else tier.schedule.batches
    forms = [form for form, count in counts.most_common(most) if count >= _FEWEST_REQUESTS]
    return [*(_rule(form).action() for form in forms), {"action_type": "submit_report"}]


def _forms(request: Request) -> Iterator[_Form]:
    if address(request.ip):
        yield "address", request.ip
    yield "agent", request.user_agent
    for name, _, value in (each.partition("=") for each in request.query_string.split("&")):
        if re.fullmatch(r"[\w-]{1,40}", name) and len(request.path) < 200:
            yield "odd value" if re.search(_ODD, value) else "parameter", request.path, name


def _rule(form: _Form) -> Rule:
    kind, first, *name = form
    if kind == "address":
        return AddressBlock(parse_network(first))
    if kind == "agent":
        return AgentBlock(first)
    value = f"[^&]*{_ODD}" * (kind == "odd value")
    return PatternBlock(rf"^{re.escape(first)}\?(.*&)?{re.escape(name[0])}={value}")
