import gzip
import json
import shutil

import pytest
from captures import BUNDLED
from hypothesis import given
from hypothesis import strategies as st

from blueteam_env import make
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.scenarios.files import write_files
from blueteam_env.scenarios.packet import file
from blueteam_env.scenarios.packet.scenario import PATTERNS

BARE = {
    "malicious_packets": ["pkt_0002", "pkt_0003"],
    "packet_roles": {"pkt_0002": "ddos", "pkt_0003": "ddos"},
    "sessions": {"flood": ["pkt_0002", "pkt_0003"]},
    "session_roles": {"flood": "ddos"},
    "entry_point": "pkt_0002",
}
CLEAN = BARE | {"malicious_packets": [], "packet_roles": {}, "sessions": {}, "entry_point": None}


@pytest.fixture(scope="module")
def key_path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    shutil.copy(BUNDLED / "easy_task.pcap", folder / "own.pcap")
    return folder / "own.json"


def test_an_exported_scenario_loads_as_it_was_generated(tmp_path):
    task = Registry().find("packet/expert")
    scenario = next(s for n in range(60) if (s := task.scenario(("train", n))).key.lure_packets)
    *_, path = write_files(tmp_path, "again", file.export(scenario))
    loaded = file.load(json.loads(path.read_text()), path)
    assert (loaded.key, loaded.tier, loaded.site) == (scenario.key, "expert", scenario.site)
    assert [each[:9] for each in loaded.capture.packets if each.protocol != 1] == [
        each[:9] for each in scenario.capture.packets if each.protocol != 1
    ]


def test_a_bare_key_loads_beside_a_gzipped_capture(tmp_path):
    capture = (BUNDLED / "easy_task.pcap").read_bytes()
    (tmp_path / "day.1.pcap.gz").write_bytes(gzip.compress(capture))
    scenario = file.load(BARE, tmp_path / "day.1.json")
    assert (scenario.key.malicious, scenario.patterns) == ({2, 3}, PATTERNS)


def test_a_bare_key_may_be_clean_and_the_brief_does_not_tell(key_path):
    played = []
    for key in (BARE, CLEAN):
        key_path.write_text(json.dumps(key))
        env = make("own", scenarios=key_path.parent)
        played.append((env.reset(), env.step({"action_type": "submit_report"}).score))
    (first, attacked), (again, clean) = played
    assert (first, attacked, clean) == (again, 0, 1)


def test_packets_in_no_session_are_grouped_by_their_role(key_path):
    roles = {"pkt_0001": "BENIGN", "pkt_0002": "ddos", "pkt_0003": "Ransomware"}
    scenario = file.load(BARE | {"sessions": {}, "packet_roles": roles}, key_path)
    assert scenario.key.campaigns == {"ddos": 1 << 2, "ransomware": 1 << 3}
    assert scenario.patterns == (*PATTERNS, "ransomware")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            {"malicious_packets": ["pkt_0002", "pkt_0003", "pkt_9999"]},
            "pkt_9999 is past the capture",
        ),
        ({"malicious_packets": ["pkt_0002", "three"]}, "malicious_packets.1: not a packet id"),
        ({"malicious_packets": ["pkt_0002"]}, "pkt_0003 is in packet_roles but not"),
        ({"malicious_packets": ["2", "3", "4"]}, "pkt_0004 is in neither"),
        ({"sessions": {"flood": ["pkt_0009"]}}, "pkt_0009 is in sessions but not"),
        ({"session_roles": {}}, "no pattern for the session 'flood'"),
        ({"session_roles": {"flood": "web_xss"}}, "two patterns"),
        ({"session_roles": {"flood": "a\nb"}, "packet_roles": {}}, "cannot name an attack pattern"),
        ({"session_roles": {"flood": None}, "packet_roles": {}}, "session_roles.flood"),
        ({"entry_point": "pkt_0001"}, "is the entry_point but"),
        ({"entry_point": None}, "entry_point: give"),
        ({"ignored_packets": ["pkt_0003"]}, "in both"),
        ({"ignored": ["pkt_0009"]}, "ignored: Extra inputs"),
        (CLEAN | {"tier": "hard"}, "only the tier expert"),
    ],
)
def test_an_unsound_key_is_refused_with_its_file_and_cause(key_path, change, cause):
    with pytest.raises(InputError, match=f"own.json: .*{cause}"):
        file.load(BARE | change, key_path)


def test_a_key_without_its_capture_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"lonely\.pcap, is not beside it"):
        file.load(BARE, tmp_path / "lonely.json")


def test_a_capture_too_large_to_play_is_refused(key_path, monkeypatch):
    monkeypatch.setattr(file, "MAX_PACKETS", 100)
    with pytest.raises(InputError, match="at most 100 packets"):
        file.load(BARE, key_path)


JSON = st.recursive(
    st.none()
    | st.integers(-1, 400)
    | st.floats()
    | st.sampled_from(["pkt_0002", "ddos", "", "stop"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["flood", "2", "demand"]), inner)
    ),
    max_leaves=4,
)


@given(st.sampled_from([*BARE, "tier", "site", "patterns", "lure", "ignored_packets"]), JSON)
def test_any_value_in_any_field_loads_or_is_refused(key_path, field, value):
    try:
        assert file.load(BARE | {field: value}, key_path).key.malicious == {2, 3}
    except InputError as error:
        assert "own.json" in str(error)
