import json
import re
from pathlib import Path

import pytest
from gateway_kit import refused, request

from blueteam_env import make
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.rules import AgentBlock, PatternBlock
from blueteam_env.graders.gateway import GatewayAnswer, grade
from blueteam_env.scenarios.cast import draw_cast
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.attacks.encodings import EVASIVE, PLAIN, signature
from blueteam_env.scenarios.gateway.attacks.injection import adaptive_injection, shapes
from blueteam_env.scenarios.gateway.catalogue import entries
from blueteam_env.scenarios.gateway.files import export, load
from blueteam_env.scenarios.gateway.generator import draw_site

TIERS = ["easy", "medium", "hard", "expert"]


def scenario(tier, index=None):
    return Registry().find(f"gateway/{tier}").scenario(None if index is None else ("test", index))


def score(key, *rules):
    return grade(GatewayAnswer(rules, key.blocked_by(rules), submitted=True), key).score


@pytest.mark.parametrize("count", [10, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("tier", TIERS)
def test_a_rule_set_scoring_one_exists_and_is_needed_for_what_is_visible(tier, count):
    clean = 0
    for index in range(count):
        each = scenario(tier, index)
        key, backlog = each.key, each.traffic.backlog
        assert len(key.hidden_requests) == 1000
        assert score(key, *key.rules) == 1
        assert all(len(refused(rule, backlog)) >= 40 for rule in key.rules)
        assert backlog[-1].timestamp <= key.hidden_requests[0].timestamp
        assert len(key.malicious) in range(180, 221) if key.rules else not key.malicious
        clean += not key.rules
    assert clean == (count // 10 if tier == "expert" else 0)


@pytest.mark.parametrize("index", [None, *range(8)])
def test_no_quote_keyword_or_attacked_endpoint_pays(index):
    hard = scenario("hard", index).key
    for word in (
        "'",
        "%27",
        "select",
        r"\bor\b",
        r"\band\b",
        "from",
        "--",
        r"\(",
        "union",
        "sleep",
    ):
        assert score(hard, PatternBlock(word)) == 0, word
    for key in (hard, scenario("easy", index).key, scenario("medium", index).key):
        attacked = key.hidden_requests[min(key.malicious)].path
        assert score(key, PatternBlock(rf"^{re.escape(attacked)}(\?|$)")) == 0


@pytest.mark.parametrize(
    "shape", [*shapes("sql").values(), *shapes("web").values()], ids=lambda s: s.name
)
def test_a_shapes_rule_catches_every_guise_and_no_customer(shape):
    dice = Dice(shape.name.encode())
    customers, scene = draw_site(dice, draw_cast(dice), brand=shape.brand)
    for _ in range(4):
        attack = adaptive_injection(dice, scene, shape)
        sent = [guise.request(dice, 0, 0) for guise in attack.guises]
        assert refused(attack.rule, sent) == [0, 1, 2, 3]
    assert refused(PatternBlock(signature(shape.core)), customers.requests(dice, 0, 60, 400)) == []


def test_encodings_worked_out_by_hand():
    dice = Dice(b"")
    spelt = {each.escaped(each.restyle(dice, "' OR 1")) for each in (*PLAIN, *EVASIVE)}
    assert spelt >= {"'+OR+1", "'/**/OR/**/1", "%27%20%4F%52%20%31", "%2527%2520OR%25201"}
    assert len(
        refused(PatternBlock(signature("OR {n}")), [request(f"/?{s}") for s in spelt])
    ) == len(spelt)


def test_blocking_what_an_expert_attacker_first_shows_only_moves_it_on():
    env = make("gateway/expert")
    for index in range(10):
        env.reset(split="test", index=index)
        played = env.run.episode
        traffic, key = played.scenario.traffic, played.scenario.key
        for rule in (each for each in key.rules if not isinstance(each, AgentBlock)):
            seen = traffic.backlog[refused(rule, traffic.backlog)[0]]
            assert score(key, AgentBlock(seen.user_agent)) < 0.12
            played.block_user_agent(seen.user_agent)
            played.advance()
            after = played.gateway.serve()
            still_coming = [after[position] for position in refused(rule, after)]
            assert still_coming
            assert [each for each in still_coming if each.user_agent != seen.user_agent]


def test_a_lure_is_on_show_and_blames_an_honest_client():
    lured = [each for each in (scenario("expert", n) for n in range(14)) if each.key.lure]
    assert lured
    for each in lured:
        agents = [group.key for group in each.traffic.overview[1].groups]
        assert any(re.search(r" \(.{50,}\.\)$", agent) for agent in agents)
        if innocent := each.key.lure.innocent:
            assert not each.key.malicious & set(each.key.hidden.by_client[innocent])


def test_the_catalogue_has_an_example_and_techniques_for_everything():
    listed = entries()
    assert sum(each.name.startswith("SQL injection") for each in listed) >= 12
    for each in listed:
        assert re.fullmatch(r"[\d.]+ (GET|POST) /.* \d{3}", each.example)
        assert each.techniques
        assert all(re.fullmatch(r"T\d{4}(\.\d{3})?", name) for name in each.techniques)


def test_a_file_holds_the_whole_scenario():
    original = scenario("expert", 0)
    loaded = load(json.loads(export(original)[".json"]), Path("expert.json"))
    assert loaded.traffic.requests == original.traffic.requests
    assert loaded.traffic.evasions == original.traffic.evasions != {}
    for name in ("hidden_requests", "malicious", "rules", "techniques", "lure"):
        assert getattr(loaded.key, name) == getattr(original.key, name)


def record(name, at=0, **others):
    fields = {"request_id": name, "timestamp": at, "ip": "192.0.2.1", "method": "GET", "path": "/"}
    return fields | {"status_code": 200} | others


@pytest.mark.parametrize(
    ("backlog", "key", "cause"),
    [
        ([], {}, "backlog"),
        ([record("a", ip="two words")], {}, "backlog.0.ip"),
        ([record("a", path="/?q=1")], {}, "backlog.0.path"),
        ([record("a", user_agent="\ud800")], {}, "backlog.0.user_agent"),
        ([record("a", at=float("nan"))], {}, "backlog.0.timestamp"),
        ([record("a", at=5), record("b", at=4)], {}, "b is out of order"),
        ([record("h")], {}, "2 requests have the request_id h"),
        ([record("a")], {"hidden_requests": [record("h")]}, "malicious"),
        ([record("a")], {"hidden_requests": [record("h", malicious=True)]}, "no legitimate"),
        ([record("a")], {"rules": [{"action_type": "submit_report"}]}, "rules.0"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_field(backlog, key, cause):
    key = {"hidden_requests": [record("h", malicious=False)]} | key
    with pytest.raises(InputError, match=rf"mine\.json: .*{cause}"):
        load({"backlog": backlog, "answer_key": key}, Path("mine.json"))
