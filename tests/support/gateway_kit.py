"""Small gateway scenarios made by hand, and a plain reading of the rules to compare with."""

from urllib.parse import unquote, unquote_plus

from hypothesis import strategies as st

from blueteam_env.envs.gateway.episode import GatewayEpisode
from blueteam_env.evidence.gateway.batch import Batch
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.traffic import Traffic
from blueteam_env.graders.gateway import GatewayKey
from blueteam_env.scenarios.gateway.scenario import GatewayScenario


def request(target="/", ip="192.0.2.1", agent="Firefox", at=0.0, name="req", status=200):
    path, _, query = target.partition("?")
    return Request(name, at, ip, "GET", path, query, agent, status)


def refused(rule, requests):
    return sorted(rule.screen()(Batch(requests)))


def episode(backlog, *batches):
    numbers = iter(range(1, 10_000))
    backlog, *batches = (
        tuple(each._replace(request_id=f"req_{next(numbers)}") for each in part)
        for part in (backlog, *batches)
    )
    traffic = Traffic(backlog, tuple(map(Batch, batches)))
    key = GatewayKey((request(), request(ip="192.0.2.66")), frozenset({1}))
    return GatewayEpisode(GatewayScenario(tier="easy", key=key, traffic=traffic))


def spellings(each):
    """A request's target as sent and decoded, by the standard library alone."""
    if not each.query_string:
        return each.path, unquote(each.path)
    decoded = f"{unquote(each.path)}?{unquote_plus(each.query_string)}"
    return f"{each.path}?{each.query_string}", decoded


_ESCAPES = "%20 %27 %61 %42 %0a %25 %2B %3f %C3%A9 %E2%84%AA %ff %2 %"
_ATOMS = r". ^ $ \b \A \z \s \w \W \d \+ \? \n \x27 \Qa.\E [ab] [^a] [^&] []a] [[:alpha:]] \C"
_OPERATORS = "( (?: (?i: (?-i: (?s) (?m) (?-m) (?-i) ) ) | * + ? *? {2} {1,2} {2,} {,2}"
TARGET_PIECES = [*"abKs1_/?+'&=.-", *_ESCAPES.split()]
REGEX_PIECES = [*"abks1 /'=é%-", *_ATOMS.split(), *_OPERATORS.split()]
targets = st.lists(st.sampled_from(TARGET_PIECES), max_size=8).map(lambda each: "/" + "".join(each))
regexes = st.lists(st.sampled_from(REGEX_PIECES), max_size=6).map("".join)
