"""What a hunt finds, and how findings become a report."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from blueteam_env.baselines.agent import Steps, act
from blueteam_env.baselines.packet.views import Group, among, any_of, flows, packet_id


class Finding(NamedTuple):
    """One campaign.

    Attributes:
        evidence: A filter that matches a packet in each connection that shows the attack.
        sources: The addresses that it comes from.
        aim: A filter for what those addresses send to the victim, if all of that is theirs.
    """

    pattern: str
    evidence: str
    sources: tuple[str, ...] = ()
    aim: str | None = None


def finding(pattern: str, sign: str, groups: Sequence[Group], *, sole_use: bool = True) -> Finding:
    """A campaign by the clients of these client-and-service rows, which all show `sign`."""
    sources = tuple(dict.fromkeys(group.client for group in groups))
    origin = among("src", sources)
    aim = f"{origin} && {any_of(group.service.filter for group in groups)}"
    return Finding(pattern, f"{origin} && {sign}", sources, aim if sole_use else None)


def report(findings: Sequence[Finding]) -> Steps[None]:
    """Group and tag each finding, and name the first connection of them all."""
    uses = Counter(source for each in findings for source in each.sources)
    firsts = []
    for number, each in enumerate(findings, 1):
        # An address that mounts several attacks is shared out by what each connection shows.
        alone = all(uses[source] == 1 for source in each.sources)
        selection = each.aim if each.aim and alone else each.evidence
        yield act(
            "group_into_session",
            session_name=f"{number}_{each.pattern}",
            filter=selection,
            whole_flows=True,
            pattern_type=each.pattern,
        )
        firsts += [flow.first for flow in (yield from flows(selection, limit=1))]
    if firsts:
        yield act("identify_entry_point", claimed_entry_point=packet_id(min(firsts)))
