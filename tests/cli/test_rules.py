import json
import posixpath
import random
import re
from functools import partial
from urllib.parse import unquote

import pytest
from gateway_kit import REGEX_PIECES, TARGET_PIECES, refused, request
from gateway_servers import guarded
from servers import blueteam

from blueteam_env.baselines.agent import act
from blueteam_env.baselines.gateway import signatures
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import ActionError, InputError
from blueteam_env.evidence.gateway.export.formats import write
from blueteam_env.evidence.gateway.rules import (
    AddressBlock,
    AgentBlock,
    PatternBlock,
    RateLimit,
    parse_network,
)

both = pytest.mark.parametrize("target", ["express", "nginx"])


@pytest.fixture
def serve(tmp_path, pytestconfig):
    return partial(guarded, folder=tmp_path, cache=pytestconfig.cache)


@pytest.fixture(scope="module")
def expert_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    options = ("--tasks", "gateway/expert", "--split", "test", "-n", 1, "--out", folder)
    assert blueteam("eval", "--agent", "reference", *options).returncode == 0
    return folder / "episodes.jsonl"


def exported(target, *rules):
    return write({f"r{number}": rule for number, rule in enumerate(rules, 1)}, target)


def routed(each, target):
    """The request with the path that the server routes it by."""
    path = re.sub("%2[EeFf]", lambda found: unquote(found[0]), each.path)
    tidy = "/" + posixpath.normpath(path).lstrip("/")
    keeps_slash = target == "nginx" and tidy != "/" and path.endswith(("/", "/.", "/.."))
    return each._replace(path=tidy + "/" * keeps_slash)


def assert_agrees(serve, target, rules, requests):
    """A request is refused if the simulation refuses it as sent or as routed."""
    forms = (requests, [routed(each, target) for each in requests])
    expected = {position for rule in rules for form in forms for position in refused(rule, form)}
    with serve(target, exported(target, *rules)) as ask:
        differing = [each for n, each in enumerate(requests) if bool(ask(each)) != (n in expected)]
    assert differing == []
    assert 0 < len(expected) < len(requests)


@both
def test_an_agents_rules_give_the_hidden_set_the_same_verdicts(serve, expert_run, target):
    result = blueteam("rules", expert_run, "--format", target)
    assert "scored 1.000" in result.stderr
    key = Registry().find("gateway/expert").scenario(("test", 0)).key
    with serve(target, result.stdout) as ask:
        assert {n for n, each in enumerate(key.hidden_requests) if ask(each)} == key.malicious


@both
def test_a_firewalls_worth_of_signatures_fits_and_agrees(serve, target):
    rules = [PatternBlock("|".join(signatures.ALL.values())), PatternBlock(r"\bselect\b.*\(c")]
    key = Registry().find("gateway/hard").scenario(("test", 1)).key
    assert_agrees(serve, target, rules, key.hidden_requests[:300])


@both
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 30))]
)
def test_random_regexes_agree_on_awkward_targets(serve, target, seed):
    pick = random.Random(seed)
    rules, requests = [], []
    # Each regex is tied to a prefix of its own, so that no rule hides another's verdict.
    for number in range(90):
        source = "".join(pick.choices([each for each in REGEX_PIECES if each != r"\C"], k=3))
        try:
            PatternBlock(source)
            rules.append(PatternBlock(f"/n{number}/(?s:.*)(?:{source})"))
        except ActionError:
            continue
        for _ in range(12):
            path, query = (
                "".join(pick.choices(TARGET_PIECES, k=pick.randint(0, n))) for n in (2, 5)
            )
            # nginx answers 400, before any rule, to a broken escape in a path.
            path = re.sub(r"%(?![0-9A-Fa-f]{2})|\.\.", "", path.replace("?", ""))
            requests.append(request(f"/n{number}/{path}?{query}"))
    assert_agrees(serve, target, rules, requests)


@both
def test_addresses_and_anchors_agree(serve, target):
    ranges = [AddressBlock(parse_network(each)) for each in ("192.0.2.64/26", "2001:db8::/32")]
    regexes = map(
        PatternBlock,
        (r"^/a$", r"(?m)^b$", "^27", r"c\+d", "e f", r"\B61", "=é$", r"g(\s|/\*.*?\*/)+h"),
    )
    clients = ("192.0.2.63", "192.0.2.64", "192.0.2.127", "2001:db8::9", "2001:db9::9")
    targets = "/a /a/ /%61 /?%0Ab%0a /?b /%27 /c+d /?c+d /?c%2Bd "
    targets += "/e+f /?e+f /%61x /?=%c3%89 /?=%c3 /?g/*x*/+h"
    requests = [*(request(ip=ip) for ip in clients), *map(request, targets.split())]
    assert_agrees(serve, target, [*ranges, *regexes], requests)


@both
def test_a_path_is_matched_as_the_server_routes_it(serve, target):
    sources = (
        "^/login$",
        r"^/find\?q=%27$",
        r"^/ask\?a b$",
        "^/my page$",
        "^/one/[^/]+/two$",
        "zz$",
    )
    refusals = "/login //login /a/../login /./login /a/%2e%2E/login /%2flogin /a//b/../../login "
    refusals += "/login#x http://example.test/login //find?q=%27 //find?q=%27#x //ask?a+b "
    refusals += "//my%20page /one/x/./two /%0a%09/zz/x/..//../zz"
    passes = "/ /logins //logins /a/login /login/x /login?x /?//login //find?q=1 //my%20pages"
    loose = ["/login/", "/login/?", "/one/../two/", r"/a\..\login#"]  # only Express reads these so
    refusals, passes = refusals.split(), passes.split()
    (refusals if target == "express" else passes).extend(loose)
    with serve(target, exported(target, *map(PatternBlock, sources))) as ask:
        assert [each for each in refusals + passes if ask(request(each))] == refusals


@pytest.mark.parametrize(
    ("target", "trust"), [("nginx", ""), ("express", "1"), ("express", '"127.0.0.0/8"')]
)
def test_a_forged_forwarded_for_does_not_pass_a_block(serve, target, trust, monkeypatch):
    monkeypatch.setenv("TRUST_PROXY", trust)
    with serve(target, exported(target, AddressBlock(parse_network("192.0.2.66")))) as ask:
        # A proxy adds the address that it saw after whatever the client sent.
        chains = ("198.51.100.1, 192.0.2.66", "127.0.0.1, 192.0.2.66", "192.0.2.66, 198.51.100.1")
        assert [ask(request(ip=each)) for each in chains] == [403, 403, None]


def test_express_warns_once_if_every_proxy_is_trusted(serve, monkeypatch, capfd):
    monkeypatch.setenv("TRUST_PROXY", "true")
    with serve("express", exported("express", AddressBlock(parse_network("192.0.2.66")))) as ask:
        assert [ask(request(ip="198.51.100.1, 192.0.2.66")) for _ in range(2)] == [None, None]
    assert capfd.readouterr().err.count("a forged X-Forwarded-For passes") == 1


@both
def test_padding_does_not_hide_a_payload(serve, target):
    rules = [PatternBlock(signatures.SQL["union"]), PatternBlock("'.*sleep")]
    padded = (f"/?q={'a' * 7000}+union+select", f"/?q=%27{'%20+' * 1700}sleep", f"/?{'a+' * 3500}")
    assert_agrees(serve, target, rules, [request(each) for each in padded])


@both
def test_a_rules_text_stays_data(serve, target):
    texts = [
        '"; } server { listen 1; } #',
        "$request_uri ${host} \\",
        "`${process.exit(1)}`'); */ /* rules */",
        "default",
        "~.*",
        "é\u2028",
        "",
    ]
    rules = [*map(AgentBlock, texts), AgentBlock("x\nlimit_req zone=a;\n}")]
    rules += [PatternBlock(rf"\Q{text}\E") for text in texts[:3]]
    escaped = ("".join(f"%{byte:02x}" for byte in text.encode()) for text in texts)
    requests = [
        *(request(agent=agent) for text in texts for agent in (text, f"{text}x")),
        *(request(f"/?{each}") for each in escaped),
    ]
    assert_agrees(serve, target, rules, requests)


@both
def test_a_limit_lets_a_burst_through_for_each_client_in_its_range(serve, target):
    with serve(target, exported(target, RateLimit(parse_network("192.0.2.0/24"), 2))) as ask:
        for ip, third in (("192.0.2.1", 429), ("192.0.2.2", 429), ("192.0.3.1", None)):
            assert [ask(request(ip=ip)) for _ in range(3)] == [None, None, third]


def test_a_request_on_which_pcre_gives_up_is_refused(serve):
    with serve("nginx", exported("nginx", PatternBlock("(a|.)+;"))) as ask:
        assert [ask(request(f"/{'a' * count}")) for count in (5, 60)] == [None, 403]


def test_a_regex_that_hangs_a_backtracking_engine_does_not_hang_express(serve):
    with serve("express", exported("express", PatternBlock("(.*)*X$"))) as ask:
        assert [ask(request(f"/{'a' * 5000}{end}")) for end in "!x"] == [None, 403]


@pytest.mark.parametrize(
    ("target", "rule", "reason"),
    [
        ("express", PatternBlock(r"a\C"), "part of a character"),
        ("express", PatternBlock("(" * 300 + "a" + ")" * 300), "nested"),
        ("nginx", PatternBlock(r"\pL"), "non-ASCII"),
        ("nginx", PatternBlock("(.*)*X$"), "exponential"),
        ("nginx", PatternBlock(r"(a|\w+\s?)+X"), "exponential"),
        ("nginx", AgentBlock("-" * 2000), "longer than"),
        ("nginx", RateLimit(parse_network("::/0"), 0), "rate of zero"),
    ],
)
def test_what_a_server_cannot_express_is_refused_by_name(target, rule, reason):
    with pytest.raises(InputError, match=rf"{target} cannot express r2 \(.*{reason}"):
        exported(target, AgentBlock("fine"), rule)


def test_only_the_rules_in_place_at_the_end_are_written(tmp_path):
    def line(task_id, *steps):
        actions, errors = zip(*steps, strict=True)
        columns = {"outputs": [""] * len(steps), "rewards": [0] * len(steps)}
        record = {"format_version": 1, "task_id": task_id, "agent": {"name": "llm"}, "score": 0.5}
        return json.dumps(record | columns | {"actions": actions, "action_errors": errors}) + "\n"

    path = tmp_path / "episodes.jsonl"
    path.write_text(
        line(
            "gateway/my_log",
            (act("block_ip", target_ip="192.0.2.1"), None),
            (act("block_ip", target_ip="nonsense"), "not an address"),
            (act("add_rate_limit", target_ip="192.0.2.2", max_requests="9"), None),
            (act("block_user_agent", target_user_agent="Bot", target_ip=None), None),
            (act("remove_rule", rule_id="r1"), None),
            (None, None),
        )
        + line("gateway/easy", (act("submit_report"), None))
        + line("host/t1_login", (act("submit_report", initial_ip="192.0.2.1"), None))
    )
    chosen = blueteam("rules", path, "--format", "nginx", "--task", "my_log", "--skip", "r3")
    assert re.findall(r"^# r\d.*", chosen.stdout, re.MULTILINE) == [
        "# r2: limit 192.0.2.2 to 9 requests a minute per client"
    ]
    assert "leaky bucket" in chosen.stderr
    assert "the last of 2" in blueteam("rules", path, "--format", "express").stderr
    none = blueteam("rules", path, "--format", "express", "--episode", 3)
    assert (none.returncode, none.stdout) == (2, "")
    assert "no finished gateway episode" in none.stderr


@both
def test_no_rules_block_nothing(serve, target):
    with serve(target, exported(target)) as ask:
        assert ask(request()) is None
