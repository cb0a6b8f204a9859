"""Searches are answered or refused by counted work, so always alike."""

import re

import pytest
from gateway_kit import regexes
from hypothesis import given, settings
from hypothesis import strategies as st

from blueteam_env import make
from blueteam_env.baselines.agent import act
from blueteam_env.errors import ActionError
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.filters.parser import compile_filter
from blueteam_env.evidence.packets.frameset import members
from blueteam_env.evidence.packets.record import Packet
from blueteam_env.evidence.regex import compile_regex
from blueteam_env.evidence.regex.automaton import Automaton
from blueteam_env.evidence.regex.dfa import Dfa
from blueteam_env.evidence.regex.search import Budget, Search
from blueteam_env.evidence.regex.syntax import parse
from blueteam_env.scenarios.dice import Dice


def selected(capture, text):
    return members(compile_filter(text).select(capture))


def datagrams(payloads):
    return Capture(Packet(0, "10.0.0.1", "10.0.0.2", 17, 9, 9, each, 64) for each in payloads)


@pytest.fixture(scope="module")
def expert():
    env = make("packet/expert")
    env.reset(seed=0, view="text")
    return env.run.episode.capture


@pytest.mark.parametrize(
    "pattern",
    [
        "[a-z].{10}=",
        "union.{1,20}select",
        r"(GET|POST) /.{1,100}\?",
        "[0-9a-f]{64}",
        "%[0-9a-f]{2}.{0,20}%[0-9a-f]{2}",
    ],
)
def test_ordinary_patterns_are_answered_on_the_largest_capture(expert, pattern):
    finds = re.compile(pattern.encode(), re.IGNORECASE).search
    expected = [n for n, each in enumerate(expert.packets, 1) if finds(each.payload)]
    payloads = (f'{name}.payload matches r"{pattern}"' for name in ("tcp", "udp"))
    assert selected(expert, " or ".join(payloads)) == expected


def test_a_filters_regexes_share_one_budget_whatever_was_asked_before():
    noise = Dice(b"ciphertext").noise
    capture = datagrams(noise(1000) for _ in range(90))
    first, second = (rf'udp.payload matches r"[a-m]\C{{50}}\d{{{n}}}"' for n in (30, 31))
    for _ in range(2):
        with pytest.raises(ActionError, match="units of work"):
            selected(capture, f"{first} or {second}")
        assert selected(capture, first) == selected(capture, second) == []


def test_a_regex_with_few_states_is_free_on_any_amount_of_evidence():
    capture = datagrams(b"%05d" % n * 12_000 for n in range(300))
    assert selected(capture, r'udp.payload matches r"[a-f]{64}|(00007){3}"') == [8, 71]


@pytest.mark.parametrize("pattern", [r"\n(\C*[ -m]\C{1000})*", r"[ -m][ -~]{400}[0-9]{9}"])
def test_a_costly_grep_is_a_mistake_and_is_answered_on_less(pattern):
    env = make("host/expert")
    env.reset(seed=0)
    assert "units of work" in env.step(act("grep", pattern=pattern, path="/")).action_error
    assert env.step(act("grep", pattern=pattern, path="/etc/passwd")).output == "No matches."


@settings(max_examples=150)
@given(regexes, st.lists(st.text("abKks1 /'=éÉ%-\u212a\n", max_size=6), max_size=8), st.booleans())
def test_a_search_finds_what_a_plain_one_does(source, texts, is_priced):
    try:
        regex = compile_regex(source + r"|never\C" * is_priced, ignore_case=True)
    except ActionError:
        return
    finds, encoded = Search(regex, Budget("less")).finds, [each.encode() for each in texts]
    assert list(filter(finds, encoded)) == list(filter(regex.search, encoded))


def test_the_model_has_as_many_states_as_theory_says():
    def states(source, text=None):
        dfa = Dfa(Automaton(parse(source)), 10**9)
        dfa.complete() if text is None else dfa.read(text)
        return len(set(dfa.values()))

    assert states("(?s)a.{6}") == 2**7  # which of the last seven characters were an a
    assert states("(?s).{7}") == 7  # how many have been read
    assert states(r"(?s)\b.{7}") > 2**7  # which of them were in a word
    assert states("(?s)a.{6}", b"a" * 99) == 7
