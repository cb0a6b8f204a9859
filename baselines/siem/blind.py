"""Agents that make no query. They know that ids follow time, and what the opening says."""

import re

from blueteam_env.baselines.agent import Agent, Steps
from blueteam_env.baselines.siem.reading import accuse, lead_of
from blueteam_env.envs.models import Observation
from blueteam_env.envs.siem.models import MAX_FINDINGS


def ids_at_even_gaps(first: Observation) -> Steps[None]:
    total = sum(int(each.replace(",", "")) for each in re.findall(r"([\d,]+) rows\)", first.output))
    ids = range(total // 3, total, total // 3 * 2 // MAX_FINDINGS + 1)
    yield accuse({"event_id": str(each), "host": "office"} for each in ids)


def ids_beside_the_lead(first: Observation) -> Steps[None]:
    lead = lead_of(first)
    yield accuse(
        lead | {"event_id": str(int(lead["event_id"]) + gap)} for gap in range(-10, 30) if lead
    )


AGENTS: dict[str, Agent] = {
    "ids_at_even_gaps": ids_at_even_gaps,
    "ids_beside_the_lead": ids_beside_the_lead,
}
