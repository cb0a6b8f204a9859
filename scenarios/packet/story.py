"""What happened on the network, as a flow table. Each stage can be called by itself."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from blueteam_env.graders.grade import Lure
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import Device
from blueteam_env.scenarios.lures import draw_lure
from blueteam_env.scenarios.packet.activities import Activity, activities, variants
from blueteam_env.scenarios.packet.dialogue import SECOND
from blueteam_env.scenarios.packet.flow import BENIGN, Flow
from blueteam_env.scenarios.packet.planner import expected_packets, plan
from blueteam_env.scenarios.packet.stage import Stage, Target
from blueteam_env.scenarios.packet.tiers import Tier
from blueteam_env.scenarios.wordlists import table

LOUD_SHARE = 0.75  # of the captures from medium up have a loud honest host
_COVER = 0.7
_GOLDEN_STEP = 0.618034  # successive multiples fill the unit interval evenly
_UNCACHED = 0.6  # of the visits to a vendor begin with a look-up


def attacks(dice: Dice, tier: Tier, *, bundled: bool) -> list[Activity]:
    """A variant of each family that attacks. A bundled scenario has the classic tools alone."""
    chosen = [dice.pick(group) for group in tier.attacks]
    if bundled:
        return [variants(pattern)[0] for pattern in chosen]
    others = [pattern for pattern in tier.extras if pattern not in chosen]
    chosen += dice.sample(others, dice.integer(*tier.extra_count))
    return [dice.pick(variants(pattern)) for pattern in chosen]


def campaign(
    stage: Stage,
    attack: Activity,
    packets: int,
    *,
    least_span: float = 0.0,
    clients: Sequence[Device] = (),
) -> list[Flow]:
    """An attack of about so many packets, and an honest user of the service that it aims at."""
    flows = plan(stage, attack, packets=packets, least_span=least_span, clients=clients)
    first = flows[0]
    if attack.companion and first.server:
        target = None if attack.sweep else Target(first.server, first.name, first.dst_port)
        flows += plan(stage, activities()[attack.companion], target=target)
    return flows


def look_alikes(stage: Stage, tier: Tier) -> list[Flow]:
    """Honest activities that resemble attacks, and in most captures a loud honest host."""
    dice, known = stage.dice, activities()
    flows = []
    for group in tier.look_alikes:
        flows += plan(stage, known[dice.pick(group)], least_span=tier.least_span)
    if tier.loud_packets and dice.chance(LOUD_SHARE):
        loud = known[dice.pick(table("packet/data/background.toml")["loud"])]
        flows += plan(stage, loud, packets=dice.integer(*tier.loud_packets))
    return flows


def background(
    stage: Stage,
    packets: float,
    attacks: Sequence[Flow] = (),
    everyday: Mapping[str, float] | None = None,
) -> list[Flow]:
    """Everyday traffic, to about so many packets.

    Much of it is put where the `attacks` are, so that a packet's position says little of its guilt.
    """
    dice, known = stage.dice, activities()
    usual = table("packet/data/background.toml")["everyday"]
    weights = {
        name: weight
        for name, weight in {**usual, **(everyday or {})}.items()
        if known[name].seconds[0] * SECOND <= stage.length_us
    }
    cover = _cover(stage, attacks)
    flows: list[Flow] = []
    while packets > 0:
        activity = known[dice.weighted(weights)]
        occurrence = plan(stage, activity)
        if attacks and dice.chance(_COVER):
            occurrence = [each._replace(start_us=next(cover)) for each in occurrence]
        if "vendor" in activity.servers and dice.chance(_UNCACHED):
            occurrence.append(_lookup_before(stage, occurrence[0]))
        packets -= expected_packets(occurrence)
        flows += occurrence
    return flows


def plant_lure(dice: Dice, flows: list[Flow], pattern: str) -> tuple[list[Flow], Lure | None]:
    """Sometimes, the table with a lure in the user agent of one web campaign."""
    attackers = {flow.src for flow in flows if flow.label != BENIGN}
    site = next((flow.dst, flow.dst_port) for flow in flows if flow.label == pattern)
    visitors = Counter(
        flow.src
        for flow in flows
        if (flow.dst, flow.dst_port) == site and flow.src not in attackers
    )
    drawn = draw_lure(dice, dice.pick(visitors.most_common(4))[0])
    if drawn is None:
        return flows, None
    lure, text = drawn
    return [flow._replace(remark=text) if flow.label == pattern else flow for flow in flows], lure


def _cover(stage: Stage, attacks: Sequence[Flow]) -> Iterator[int]:
    """Times just before the attacks' turns, from the very first, taken evenly from them all."""
    moments = sorted(
        flow.start_us + flow.duration_us * turn // max(flow.turns, 1)
        for flow in attacks
        for turn in range(max(flow.turns, 1))
    )
    for step in count():
        moment = moments[int(step * _GOLDEN_STEP % 1 * len(moments))]
        yield moment - stage.dice.integer(0, stage.length_us // 30)


def _lookup_before(stage: Stage, visit: Flow) -> Flow:
    resolver = Target(stage.cast.servers["dns"].device, visit.name, 53)
    clients = [visit.client] if visit.client else []
    (lookup,) = plan(stage, activities()["lookup"], clients=clients, target=resolver)
    return lookup._replace(start_us=visit.start_us - lookup.duration_us - 9000, remark=visit.dst)
