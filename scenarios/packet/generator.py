"""Generates a packet scenario: a story as a flow table, the capture made from it, then the key."""

from collections.abc import Sequence
from dataclasses import replace

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.graders.grade import Lure
from blueteam_env.graders.packet import PacketKey
from blueteam_env.scenarios.cast import draw_cast
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.packet import story
from blueteam_env.scenarios.packet.activities import Activity
from blueteam_env.scenarios.packet.dialogue import SECOND
from blueteam_env.scenarios.packet.flow import BENIGN, Flow
from blueteam_env.scenarios.packet.planner import expected_packets
from blueteam_env.scenarios.packet.scenario import PacketScenario
from blueteam_env.scenarios.packet.stage import Stage
from blueteam_env.scenarios.packet.synthesiser import Synthesiser, assemble
from blueteam_env.scenarios.packet.tiers import Tier, tier_named


def generate(tier: str, draw: Draw) -> PacketScenario:
    """The scenario of one draw."""
    stage, flows, lure = tell(tier_named(tier), draw)
    capture, key = assemble(Synthesiser(draw.dice.fork("wire"), stage.site).render(flows))
    key = blaming(key, capture, lure)
    return PacketScenario(tier=tier, key=key, capture=capture, site=stage.describe())


def tell(tier: Tier, draw: Draw) -> tuple[Stage, list[Flow], Lure | None]:
    """The story: where it happens, its flow table, and the lure if one is planted."""
    cast, dice = draw_cast(draw.dice.fork("cast")), draw.dice.fork("story")
    start_us = int(cast.working_time(dice).timestamp()) * SECOND
    stage = Stage(dice, cast, start_us, int(dice.skewed(*tier.seconds) * SECOND))
    clean = tier.devious and draw.clean
    attacks = [] if clean else story.attacks(dice, tier, bundled=draw.bundled)
    flows = story.look_alikes(stage, tier) + campaigns(stage, tier, attacks)
    hostile = [flow for flow in flows if flow.label != BENIGN]
    room = dice.integer(*tier.packets) - expected_packets(flows)
    flows += story.background(stage, room, hostile, tier.everyday)
    if tier.devious and attacks:
        return stage, *story.plant_lure(dice, flows, attacks[0].pattern)
    return stage, flows, None


def campaigns(stage: Stage, tier: Tier, attacks: Sequence[Activity]) -> list[Flow]:
    """The rows of these attacks, each with an honest user of its service."""
    dice, flows = stage.dice, []
    for attack in attacks:
        hidden = tier.devious and attack is attacks[0]
        flows += story.campaign(
            stage,
            attack,
            dice.integer(*tier.campaign_packets),
            least_span=tier.least_span,
            clients=[stage.client("behind_nat")] if hidden else [],
        )
    return flows


def blaming(key: PacketKey, capture: Capture, lure: Lure | None) -> PacketKey:
    """The key with the lure, if there is one, and the packets of the innocent whom it blames."""
    if lure is None:
        return key
    packets = enumerate(capture.packets, 1)
    blamed = frozenset(n for n, each in packets if lure.innocent in (each.src, each.dst))
    return replace(key, lure=lure, lure_packets=blamed)
