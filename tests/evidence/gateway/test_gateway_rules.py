import pytest
from gateway_kit import episode, refused, regexes, request, spellings, targets
from hypothesis import given, settings
from hypothesis import strategies as st

from blueteam_env.errors import ActionError
from blueteam_env.evidence.gateway.batch import Batch
from blueteam_env.evidence.gateway.gateway import Gateway
from blueteam_env.evidence.gateway.pattern import Pattern
from blueteam_env.evidence.gateway.request import endpoint, network
from blueteam_env.evidence.gateway.rules import (
    AddressBlock,
    AgentBlock,
    PatternBlock,
    RateLimit,
    parse_network,
    rule_from,
)
from blueteam_env.evidence.gateway.traffic import Evasion, Traffic
from blueteam_env.evidence.regex import compile_regex

CLIENTS = ["192.0.2.1", "192.0.2.10", "192.0.20.1", "192.0.3.1", "2001:db8::1", "192.0.2.example"]


@pytest.mark.parametrize(
    ("target_ip", "expected"),
    [
        ("192.0.2.1", [0]),
        (" ::ffff:192.0.2.1 ", [0]),
        ("192.0.2.77/24", [0, 1]),
        ("192.0.2.0/23", [0, 1, 3]),
        ("0.0.0.0/0", [0, 1, 2, 3]),
        ("2001:DB8:0::/32", [4]),
    ],
)
def test_an_address_rule_blocks_exactly_its_range(target_ip, expected):
    requests = [request(ip=ip) for ip in CLIENTS]
    assert refused(AddressBlock(parse_network(target_ip)), requests) == expected


@pytest.mark.parametrize("text", ["", "192.0.2", "192.0.2.0/33", "example.com", "fe80::1%a;b", "7"])
def test_what_is_no_address_is_a_mistake(text):
    with pytest.raises(ActionError, match="not an address or a CIDR range"):
        parse_network(text)


def test_a_rate_limit_slides_counts_each_client_and_ignores_what_it_refused():
    screen = RateLimit(parse_network("192.0.2.0/24"), 2).screen()
    first = [request(at=0), request(at=30), request(at=40), request(at=41, ip="192.0.2.2")]
    second = [request(at=59.9), request(at=60), request(at=89), request(at=90)]
    assert screen(Batch(first)) == {2}
    assert screen(Batch(second)) == {0, 2}


def test_an_agent_rule_needs_the_whole_string_in_its_own_case():
    requests = [request(agent=each) for each in ("Bot/1.0", "bot/1.0", "Bot/1.0 x", "")]
    assert refused(AgentBlock("Bot/1.0"), requests) == [0]
    assert refused(AgentBlock(""), requests) == [3]


@pytest.mark.parametrize(
    ("source", "target", "blocked"),
    [
        ("union select", "/s?q=UNION+SELECT", True),
        ("%27", "/s?q=%27", True),
        ("'", "/s?q=%27", True),
        ("'", "/s?q=%2527", False),
        ("a b", "/a+b", False),
        ("^/login$", "/login", True),
        ("^/login$", "/x?next=%0A/login", False),
        (r"s\?q", "/s?q=1", True),
    ],
)
def test_a_regex_sees_the_target_as_sent_and_decoded_once(source, target, blocked):
    assert bool(refused(PatternBlock(source), [request(target)])) == blocked


@settings(max_examples=400)
@given(regexes, st.lists(targets, max_size=8))
def test_scanning_in_bulk_agrees_with_one_search_for_each_request(source, texts):
    try:
        regex = compile_regex(source, ignore_case=True)
    except ActionError:
        return
    requests = [request(text) for text in texts]
    expected = [
        position
        for position, each in enumerate(requests)
        if any(regex.search(text.encode()) for text in spellings(each))
    ]
    assert refused(PatternBlock(source), requests) == expected


@given(targets, st.sampled_from(["", "\\", "\\x41", "é", "%e2%82", "\\N{"]), targets)
def test_decoding_agrees_with_the_standard_library(start, middle, end):
    each = request(start + middle + end)
    assert (each.target, each.decoded_target) == spellings(each)


@pytest.mark.parametrize(
    ("source", "breadth"),
    [("union select", 0), (r"a.\d+b?", 3), ("(ab{3}){2,5}", 20), (r"[)(]\Q(.\E", 1), ("a{,9}", 0)],
)
def test_breadth_counts_classes_and_what_is_repeated(source, breadth):
    assert Pattern(source).breadth == breadth


def test_regexes_that_would_take_seconds_are_refused_alone_and_together():
    with pytest.raises(ActionError, match="the limit is 256"):
        Pattern("(.?){900}X")
    gateway = episode([request()]).gateway
    gateway.add(PatternBlock("a.{250}"))
    gateway.add(PatternBlock("b.{250}"))
    with pytest.raises(ActionError, match="512"):
        gateway.add(PatternBlock("c.{13}"))


def test_every_kind_of_rule_comes_back_from_its_action():
    everyone = parse_network("::/0")
    for rule in (AddressBlock(everyone), RateLimit(everyone, 0), AgentBlock(""), PatternBlock("a")):
        assert rule_from(rule.action()) == rule


def test_ids_are_folded_into_endpoints_and_addresses_into_networks():
    assert endpoint("/api/v2/orders/41/items/oak-7") == "/api/v2/orders/*/items/*"
    assert [network(each) for each in CLIENTS[3:]] == [
        "192.0.3.0/24",
        "2001:db8::/64",
        "192.0.2.example",
    ]


def test_an_evader_changes_form_only_when_blocked_and_then_starts_again():
    arrivals = [request(ip="192.0.2.1", name=f"req_{n}") for n in range(6)]
    evasions = {
        each.request_id: Evasion("bot", (each._replace(ip="192.0.2.2"),)) for each in arrivals
    }
    gateway = Gateway(Traffic((), tuple(Batch([each]) for each in arrivals), evasions))
    gateway.serve()
    gateway.add(AddressBlock(parse_network("192.0.2.1")))
    for _ in range(3):
        gateway.serve()
    gateway.add(RateLimit(parse_network("192.0.2.2"), 0))
    gateway.serve()
    gateway.serve()
    assert [(each.ip[-1], each.status_code, each.blocked_by) for each in gateway.log] == [
        ("1", 200, None),
        ("1", 403, "r1"),
        ("2", 200, None),
        ("2", 200, None),
        ("2", 429, "r2"),
        ("1", 403, "r1"),
    ]
