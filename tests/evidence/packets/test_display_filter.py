import re

import captures
import pytest
import tshark
from captures import BUNDLED, FILTERS
from hypothesis import given, settings
from hypothesis import strategies as st

from blueteam_env import make
from blueteam_env.errors import ActionError
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.filters.fields import FIELDS
from blueteam_env.evidence.packets.filters.parser import compile_filter
from blueteam_env.evidence.packets.frameset import frame_set, members
from blueteam_env.evidence.packets.record import Packet
from blueteam_env.evidence.packets.writer import pcap_bytes
from blueteam_env.scenarios.dice import Dice


def selected(capture, text):
    return members(compile_filter(text).select(capture))


def assert_same_as_tshark(capture, path):
    ours = {text: selected(capture, text) for text in FILTERS}
    theirs = tshark.frames_of_each(path, FILTERS)
    assert {text: frames for text, frames in ours.items() if frames != theirs[text]} == {}
    return {text for text, frames in ours.items() if 0 < len(frames) < len(capture)}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return captures.write(tmp_path_factory.mktemp("filter") / "awkward.pcap", captures.awkward())


@pytest.fixture(scope="module")
def capture(awkward):
    return captures.read(awkward)


@pytest.mark.parametrize("tier", ["easy", "medium", "hard"])
def test_the_bundled_captures_filter_as_in_tshark(tier):
    path = BUNDLED / f"{tier}_task.pcap"
    assert len(assert_same_as_tshark(captures.read(path), path)) >= 60


@pytest.mark.parametrize(
    ("tier", "seeds"), [("medium", 1), pytest.param("expert", 20, marks=pytest.mark.slow)]
)
def test_a_generated_capture_filters_as_its_export_does_in_tshark(tier, seeds, tmp_path):
    env, path = make(f"packet/{tier}"), tmp_path / "generated.pcap"
    for seed in range(seeds):
        env.reset(seed=seed, view="text")
        generated = env.run.episode.capture
        path.write_bytes(pcap_bytes(generated.packets))
        assert len(assert_same_as_tshark(generated, path)) >= 60


def test_reassembly_fragments_and_quoted_headers_filter_as_in_tshark(capture, awkward):
    assert len(assert_same_as_tshark(capture, awkward)) >= 100


@pytest.mark.parametrize("pattern", ["cse2018*", pytest.param("*", marks=pytest.mark.slow)])
def test_real_captures_filter_as_in_tshark(real_data, pattern):
    paths = sorted((real_data / "captures").glob(f"{pattern}.pcap*"))
    assert paths
    for path in paths:
        assert_same_as_tshark(captures.read(path), path)


def test_the_table_of_filters_names_every_field():
    words = {word for text in FILTERS for word in re.findall(r"[\w.-]+", text)}
    assert FIELDS.keys() - words == set()


@pytest.mark.parametrize(
    ("ours", "wiresharks"),
    [
        ("tcp.port in {53 7777}", "tcp.port in {53, 7777}"),
        ("tcp AND NOT http", "tcp and not http"),
        ("http.request.method == 'POST'", 'http.request.method == "POST"'),
        ('ip.src == "192.0.2.10"', "ip.src == 192.0.2.10"),
        (r'http.host matches "\w+\.example"', r'http.host matches r"\w+\.example"'),
    ],
)
def test_common_slips_mean_what_was_intended(capture, ours, wiresharks):
    assert selected(capture, ours) == selected(capture, wiresharks) != []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ip.scr == 10.0.0.1", "unknown field 'ip.scr'; fields include ip.src"),
        ("ip.src == 10.0.0.300", "IPv4 address"),
        ("ip.src == 2001:db8::1", "IPv4 address"),
        ("tcp.port == http", "whole number"),
        ("tcp.flags.syn == 2", "1 or 0"),
        ("frame.time_relative > soon", "seconds"),
        ("tcp.port = 80", "cannot be read from '= 80'"),
        ("(tcp and", "ends too soon"),
        ("tcp.port contains 8", "needs text or bytes"),
        ("http.host & 1", "numeric"),
        ("count(ip.addr) == 2", "unknown function"),
        ("frame[x] == 1", "no slice"),
        ("len(lower(upper(http.host)))", "at most 2"),
        ('frame matches "(?=a)"', "RE2"),
        ('frame matches ".{900}x"', "1250 instructions"),
        ("not " * 33 + "tcp", "nested deeper than the limit of 32"),
        ("!" * 4000 + "tcp", "nested deeper"),
        (" or ".join(["tcp"] * 129), "limit is 128 tests"),
        (" or ".join(['frame matches "a"'] * 5), "limit is 128 tests"),
        ("tcp" + " " * 4094, "limit is 4096"),
    ],
)
def test_a_bad_filter_is_refused_with_its_cause(text, cause):
    with pytest.raises(ActionError, match=cause):
        compile_filter(text)


def test_a_regex_that_overflows_the_dfa_is_stopped_and_a_long_plain_one_is_not():
    noise = Dice(b"ciphertext").noise
    capture = Capture(
        Packet(n, "10.0.0.1", "10.0.0.2", 17, 9, 9, noise(1400), 64) for n in range(400)
    )
    with pytest.raises(ActionError, match="units of work"):
        selected(capture, 'udp.payload matches "(?s)[^a-m].{50}[0-9]{9}"')
    assert selected(capture, 'udp.payload matches "[0-9a-f]{64}|(union|select).*from"') == []


def test_remembered_tests_are_told_apart_by_operand_and_capture(capture):
    other = Capture(capture.packets[3:])
    assert selected(capture, "tcp.payload[0] == 47")[0] == 4
    assert selected(capture, "tcp.payload[1] == 47") == []
    assert selected(other, "tcp.payload[0] == 47")[0] == 1


def test_brackets_alone_cost_nothing(capture):
    assert selected(capture, "(" * 2000 + "arp" + ")" * 2000) == selected(capture, "arp")


LITERALS = [
    "0",
    "80",
    "-1",
    "0x1f",
    "1.5",
    "10.0.0.0/8",
    "::1",
    '"a"',
    '""',
    r'"\xff\777"',
    "aa:bb",
    "'é'",
]
SYMBOLS = [
    *("==", "!=", "===", "!==", "<", ">=", "&", "contains", "matches", "in", "not", "and", "or"),
    *("(", ")", "{", "}", ",", "..", "[0]", "[-9:2]", "[3-1]", "len("),
]


@settings(max_examples=400)
@given(
    st.one_of(
        st.text(max_size=30),
        st.lists(st.sampled_from([*LITERALS, *SYMBOLS, "tcp", "frame", "ip.ttl"]), max_size=8).map(
            " ".join
        ),
        st.tuples(*map(st.sampled_from, (sorted(FIELDS), SYMBOLS, LITERALS))).map(" ".join),
    )
)
def test_any_text_selects_frames_of_the_capture_or_is_refused(capture, text):
    try:
        frames = selected(capture, text)
    except ActionError:
        return
    assert sorted(frames + selected(capture, f"not ({text})")) == list(range(1, len(capture) + 1))


@given(st.sets(st.integers(1, 300)), st.integers(0, 20), st.integers(0, 20))
def test_a_frame_set_gives_back_its_members_in_order(numbers, start, limit):
    assert members(frame_set(numbers), start, limit) == sorted(numbers)[start : start + limit]


def test_the_manual_lists_every_field():
    page = (BUNDLED.parent / "docs" / "display-filters.md").read_text()
    rows = re.findall(r"^\| (`.*) \| (.*) \|$", page.partition("## Fields")[2], re.MULTILINE)
    listed = set()
    for protocols, fields in ([re.findall("`(.*?)`", cell) for cell in row] for row in rows):
        listed.update(protocols)
        listed.update(name * (field[0] == ".") + field for name in protocols for field in fields)
    assert listed == FIELDS.keys()
