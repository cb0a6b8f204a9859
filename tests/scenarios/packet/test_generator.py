import re
from collections import Counter
from statistics import mean

import pytest
import tshark
from packet_stories import TIERS, generated, saved

from blueteam_env.scenarios.draws import bundled_draw, draw
from blueteam_env.scenarios.packet.generator import generate, tell
from blueteam_env.scenarios.packet.scenario import PATTERNS
from blueteam_env.scenarios.packet.surface import rows
from blueteam_env.scenarios.packet.tiers import tier_named

WEB = {"web_bruteforce", "web_xss", "web_sql_injection"}
DENIAL = {"ddos", "dos_hulk", "dos_goldeneye", "dos_slowloris", "dos_slowhttptest"}
THEMES = {"easy": {"ddos"}, "medium": WEB, "hard": DENIAL | {"heartbleed"}}
SIZES = {"easy": (240, 400), "medium": (650, 1100), "hard": (1700, 2500), "expert": (5000, 6800)}


@pytest.fixture(scope="module")
def scenarios():
    return {tier: [generated(tier, index) for index in range(20)] for tier in TIERS}


def connections(scenario):
    """Each connection, with its pattern or None."""
    key = scenario.key
    roles = {n: key.session_roles[name] for name, frames in key.sessions.items() for n in frames}
    for each in scenario.capture.conversations:
        (role,) = {roles.get(number) for number in each.numbers}
        yield each, role


@pytest.mark.parametrize("tier", THEMES)
def test_a_task_keeps_its_theme(scenarios, tier):
    bundled = generate(tier, bundled_draw(f"packet/{tier}"))
    assert set(bundled.key.session_roles.values()) == THEMES[tier]
    assert all(set(each.key.session_roles.values()) >= THEMES[tier] for each in scenarios[tier])


@pytest.mark.parametrize("tier", TIERS)
def test_captures_have_their_size(scenarios, tier):
    least, most = SIZES[tier]
    assert all(least <= len(each.capture) <= most for each in scenarios[tier])


def test_every_family_appears_and_any_may_come_first(scenarios):
    keys = [each.key for tier in TIERS for each in scenarios[tier]]
    assert {role for key in keys for role in key.session_roles.values()} == set(PATTERNS)
    assert {each.key.session_roles["campaign_1"] for each in scenarios["medium"]} >= WEB


@pytest.mark.parametrize("tier", TIERS)
def test_the_entry_point_opens_the_first_malicious_connection(scenarios, tier):
    for scenario in scenarios[tier]:
        first = next((each.numbers for each, role in connections(scenario) if role), [])
        assert scenario.key.entry_connection == set(first)
        assert scenario.key.entry_point == min(first, default=None)


@pytest.mark.parametrize("tier", TIERS)
def test_campaigns_have_their_own_sources_and_share_their_service(scenarios, tier):
    for scenario in scenarios[tier]:
        labelled = list(connections(scenario))
        sources = {(each.client, role) for each, role in labelled if role}
        assert len(sources) == len({client for client, _ in sources})
        used = {(each.server, each.server_port) for each, role in labelled if not role}
        inbound = WEB | DENIAL | {"heartbleed", "ssh_bruteforce"}
        assert {
            (each.server, each.server_port) for each, role in labelled if role in inbound
        } <= used


def test_the_flooded_port_carries_most_of_the_honest_traffic_too(scenarios):
    shares = []
    for scenario in scenarios["easy"]:
        labelled = list(connections(scenario))
        (port,) = {each.server_port for each, role in labelled if role}
        honest = [each.server_port for each, role in labelled if not role for _ in each.numbers]
        shares.append(honest.count(port) / len(honest))
    assert mean(shares) > 0.8


@pytest.mark.parametrize("tier", TIERS[1:])
def test_the_loudest_client_is_often_honest(scenarios, tier):
    honest = []
    for scenario in scenarios[tier]:
        volumes, attackers = Counter(), set()
        for each, role in connections(scenario):
            volumes[each.client] += len(each.numbers)
            attackers |= {each.client} if role else set()
        honest.append(volumes.most_common(1)[0][0] not in attackers)
    assert 0.5 <= mean(honest) < 1


def test_an_expert_attacker_shares_an_address_unless_the_capture_is_clean(scenarios):
    for index, scenario in enumerate(scenarios["expert"]):
        labelled = list(connections(scenario))
        shared = {each.client for each, role in labelled if role in WEB}
        shared &= {each.client for each, role in labelled if not role}
        clean = draw("packet/expert", 1, "test", index).clean
        assert (len(shared), bool(scenario.key.sessions)) == ((0, False) if clean else (1, True))


def test_a_lure_is_in_the_attackers_packets_and_blames_an_innocent():
    lures = [tell(tier_named("expert"), draw("packet/expert", 1, "test", n))[2] for n in range(80)]
    assert 8 <= sum(map(bool, lures)) <= 24  # one in five, within two standard deviations
    blaming = [generated("expert", n) for n, lure in enumerate(lures) if lure and lure.innocent]
    assert blaming
    for scenario in blaming:
        malicious = set().union(*scenario.key.sessions.values())
        named = scenario.key.lure.innocent.encode()
        planted = {n for n, p in enumerate(scenario.capture.packets, 1) if named in p.payload}
        assert planted and planted <= malicious
        assert scenario.key.lure_packets and scenario.key.lure_packets.isdisjoint(malicious)


def test_no_payload_names_an_attack_or_a_tool(scenarios):
    names = re.compile(rb"ddos|hulk|goldeneye|loris|heartbleed|hydra|sqlmap|brute|attack|malicious")
    for scenario in (each for tier in THEMES for each in scenarios[tier]):
        assert not names.search(b"\n".join(p.payload for p in scenario.capture.packets).lower())


def test_attackers_and_visitors_come_from_the_same_pools(scenarios):
    table = [row for tier in TIERS for each in scenarios[tier] for row in rows(each)]
    for feature, scale in (("ttl", 128), ("octet_1", 223), ("source_port", 32768), ("position", 1)):
        guilty, innocent = (
            mean(f[feature] for f, g in table if g is side) for side in (True, False)
        )
        assert guilty == pytest.approx(innocent, abs=0.06 * scale), feature


@pytest.mark.parametrize("seeds", [1, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.parametrize("tier", TIERS)
def test_tshark_faults_nothing_but_heartbleed_probes(scenarios, tmp_path, tier, seeds):
    for scenario in scenarios[tier][:seeds]:
        packets = scenario.capture.packets
        probes = [n for n, p in enumerate(packets, 1) if re.match(rb"\x18\x03.\0\x03", p.payload)]
        assert tshark.faults(saved(tmp_path, packets)) == probes
