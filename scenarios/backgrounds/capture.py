"""Generates packet scenarios on a user's own capture."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from blueteam_env.errors import InputError
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.decoder import Decoder
from blueteam_env.evidence.packets.frameset import members
from blueteam_env.evidence.packets.record import TCP, UDP
from blueteam_env.graders.grade import Lure
from blueteam_env.scenarios.backgrounds.capture_network import Network
from blueteam_env.scenarios.backgrounds.capture_stage import RealStage, framed
from blueteam_env.scenarios.backgrounds.file import Background
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.files import FilePart
from blueteam_env.scenarios.importers.capture_key import parse_filter
from blueteam_env.scenarios.packet import story
from blueteam_env.scenarios.packet.activities import activities
from blueteam_env.scenarios.packet.dialogue import SECOND
from blueteam_env.scenarios.packet.file import capture_beside
from blueteam_env.scenarios.packet.flow import BENIGN, Flow
from blueteam_env.scenarios.packet.generator import blaming, campaigns
from blueteam_env.scenarios.packet.planner import expected_packets, plan
from blueteam_env.scenarios.packet.scenario import PacketScenario
from blueteam_env.scenarios.packet.synthesiser import Connection, Synthesiser, assemble
from blueteam_env.scenarios.packet.tiers import Tier, tier_named
from blueteam_env.scenarios.wordlists import table

SUFFIX = ".pcap"
_LONGEST_US = 2 * 3600 * SECOND
_ROOM_US = 150 * SECOND  # the slowest attack's connections fit in it
_MOST_OF_A_CAPTURE = 0.8  # so that a short capture's stretches differ too
_TWINS = 10  # connections, of each honest activity that speaks as an attack does
# The correlation with guilt that flagging all that was added may have. With one attack it earns
# the sessions and the tag too.
_GIVEN_AWAY, _GIVEN_AWAY_OF_ONE = 0.28, 0.18
_LISTED_STREAMS = 60


class Settings(FilePart):
    """The `background` object of a capture's file."""

    ignore: tuple[str, ...] = ()  # display filters


def network_of(capture: Capture, ignore: Sequence[str]) -> Network:
    """`ignore` holds display filters. Each takes in whole connections."""
    filters = [parse_filter("--ignore", text) for text in ignore]
    selected = {capture.conversation(n) for each in filters for n in members(each.select(capture))}
    return Network(capture, [number for each in selected for number in each.numbers])


def warnings(network: Network, tier: str) -> list[str]:
    rules, packets, notes = tier_named(tier), network.capture.packets, []
    if len(packets) < rules.packets[0]:
        notes.append(f"the capture has {len(packets)} packets, so most of each scenario is added")
    if network.times[-1] - network.times[0] < min(rules.seconds[0] * SECOND, _ROOM_US):
        notes.append("the capture is shorter than the attacks, so added traffic goes on after it")
    if any(each.frame and len(each.frame.data) < each.length for each in packets):
        notes.append("the snap length cut the capture's packets short, but added ones are whole")
    return notes


def real_network(background: Background) -> Network:
    return background.loaded(_read, SUFFIX)


def _read(background: Background) -> Network:
    ignore, capture = background.settings(Settings).ignore, capture_beside(background.path)
    try:
        return network_of(capture, ignore)
    except InputError as error:
        raise InputError(f"{background.path}: {error}") from None


def generate(tier: str, draw: Draw, background: Background) -> PacketScenario:
    return scenario_on(real_network(background), tier, draw)


def scenario_on(network: Network, tier_name: str, draw: Draw) -> PacketScenario:
    """A stretch of the capture, with attacks and honest traffic added."""
    tier = tier_named(tier_name)
    start_us, length_us, numbers = _stretch(draw.dice.fork("stretch"), network, tier)
    stage = RealStage(draw.dice.fork("story"), network, start_us, length_us)
    flows, lure = _tell(stage, tier, len(numbers))
    banners = {each.ip: each.said("ssh")[0] for each in network.inside if each.said("ssh")}
    added = Synthesiser(draw.dice.fork("wire"), stage.site, banners=banners).render(flows)
    real = [network.capture.packet(number) for number in numbers]
    merged, key = assemble([Connection(real), *added])

    ignored = {id(network.capture.packet(each)) for each in network.ignored.intersection(numbers)}
    frames = (each.frame or framed(each, network) for each in merged.packets)
    capture = Capture(map(Decoder().decode, frames))
    unknown = frozenset(n for n, each in enumerate(merged.packets, 1) if id(each) in ignored)
    return PacketScenario(
        tier=tier_name,
        key=blaming(replace(key, ignored=unknown), capture, lure),
        capture=capture,
        site=stage.describe() + _set_aside(capture, unknown),
    )


def _stretch(dice: Dice, network: Network, tier: Tier) -> tuple[int, int, list[int]]:
    """When it begins, how long it lasts, and the real frames in it.

    A quiet capture gives a longer one, and a busy capture only some of its connections.
    """
    times, wanted = network.times, dice.integer(*tier.packets)
    drawn = int(dice.skewed(*tier.seconds) * SECOND)
    most = int((times[-1] - times[0]) * _MOST_OF_A_CAPTURE)
    enough = (times[-1] - times[0]) * wanted // len(times)
    length = max(min(max(drawn, enough), most, _LONGEST_US), min(drawn, _ROOM_US))
    start = times[dice.integer(0, max(bisect_left(times, times[-1] - length) - 1, 0))]

    capture, chosen = network.capture, list[int]()
    for conversation in dice.shuffled(capture.conversations):
        numbers = [
            n for n in conversation.numbers if 0 <= capture.packet(n).time_us - start <= length
        ]
        # No one transfer takes all of the room; it is cut short, as if it had been broken off.
        chosen += numbers[: wanted // 2]
        if len(chosen) >= wanted:
            break
    return start, length, sorted(chosen)


def _tell(stage: RealStage, tier: Tier, real: int) -> tuple[list[Flow], Lure | None]:
    """The added rows: attacks, their twins, and enough everyday traffic to cover them."""
    dice = stage.dice
    attacks = story.attacks(dice, tier, bundled=False)
    flows = story.look_alikes(stage, tier) + campaigns(stage, tier, attacks)
    hostile = [flow for flow in flows if flow.label != BENIGN]
    known = table("backgrounds/data/capture.toml")["twins"]
    for name in dict.fromkeys(name for attack in attacks for name in known[attack.pattern]):
        while sum(flow.activity == name for flow in flows) < _TWINS:
            flows += plan(stage, activities()[name], least_span=tier.least_span)
    guilty = expected_packets(hostile)
    honest = _cover(guilty, real, _GIVEN_AWAY if len(attacks) > 1 else _GIVEN_AWAY_OF_ONE)
    room = max(honest + guilty - expected_packets(flows), guilty)
    flows += story.background(stage, room, hostile, tier.everyday)
    return story.plant_lure(dice, flows, attacks[0].pattern) if tier.devious else (flows, None)


def _cover(guilty: float, real: int, correlation: float) -> float:
    """How many honest packets must be added for all that is added to correlate so with guilt."""
    # The Matthews correlation is sqrt(guilty * real / ((guilty + honest) * (real + honest))).
    product = guilty * real / correlation**2
    return (math.sqrt((guilty - real) ** 2 + 4 * product) - guilty - real) / 2


def _set_aside(capture: Capture, ignored: frozenset[int]) -> str:
    """Tells the agent, who could otherwise take a real attack for the entry point."""
    if not ignored:
        return ""
    conversations = list(dict.fromkeys(map(capture.conversation, sorted(ignored))))
    filters = [
        f"{name}.stream in {{{', '.join(streams)}}}"
        for protocol, name in ((TCP, "tcp"), (UDP, "udp"))
        if (
            streams := [
                str(each.stream)
                for each in conversations[:_LISTED_STREAMS]
                if each.protocol == protocol and each.stream is not None
            ]
        )
    ]
    is_all = len(conversations) <= _LISTED_STREAMS and all(
        e.stream is not None for e in conversations
    )
    listed = " or ".join(filters) + " and the like" * (not is_all)
    return f" Already known, and no part of this case: {listed}." if filters else ""
