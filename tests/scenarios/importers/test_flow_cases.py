import json
import shutil
from pathlib import Path

import pytest
from commands import command

from blueteam_env import make
from blueteam_env.errors import InputError
from blueteam_env.scenarios.importers.flow_table import Census, read_rows

CASES = Path(__file__).with_name("cases")
HEADER = "flow_duration;flow_pkts_s;flow_byts_s;tot_fwd_pkts;totlen_fwd_pkts;label\n"


def durations(path):
    census = Census()
    return [row.duration_us for row in read_rows(path, census, ())], census.warnings()


def labelled(table):
    words = ("import", "capture", CASES / "captures/plain.pcap", "--labels", table)
    return json.loads(command(*words, "--dry-run", "--json"))


@pytest.mark.parametrize("name", ["duration_in_seconds", "control_microseconds"])
def test_a_duration_is_the_same_in_either_unit(name):
    assert durations(CASES / f"flows/{name}.csv") == ([12_500_000] * 4 + [90_250_000] * 3, [])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["0;0;0;1;0", "90,25;0,1108;;10;0", "1,250;Infinity;;1;0"], [0, 90_250_000, 1_250_000]),
        (["12,5;NaN;;10;0", "90,25;0,1108;;10;0"], [12_500_000, 90_250_000]),
        (["12.500;0.8;;10;0"], [12_500_000]),
        (["12.500;800;;10;0"], [12_500]),
        (["2000;1.000;;2;0"], [2000]),
        (["12500;0.8;;10;0"], [12_500_000]),
        (["2.5e-05;;4000000;2;100"], [25]),
    ],
)
def test_the_rates_tell_the_unit(tmp_path, rows, expected):
    (tmp_path / "a.csv").write_text(HEADER + "".join(f"{row};BENIGN\n" for row in rows))
    assert durations(tmp_path / "a.csv") == (expected, [])


def test_a_spreadsheets_unicode_text_reads_alike(tmp_path):
    table = CASES / "flows/duration_in_seconds.csv"
    (tmp_path / "a.txt").write_text(table.read_text().replace(",", "\t"), "utf-16")
    assert durations(tmp_path / "a.txt") == durations(table)


def test_a_fraction_with_no_rate_gets_a_warning(tmp_path):
    (tmp_path / "a.csv").write_text("flow_duration,label\n90.25,BENIGN\n")
    assert "taken for microseconds" in durations(tmp_path / "a.csv")[1][0]


def test_an_ether_type_in_the_protocols_place_still_labels_a_capture():
    assert labelled(CASES / "flows/protocol_2048.csv")["attacks"] == {"dos_slowloris": 5}


def test_labels_that_cannot_be_read_say_so(tmp_path):
    table = (CASES / "flows/protocol_2048.csv").read_text().replace("2048", "999")
    (tmp_path / "a.csv").write_text(table)
    with pytest.raises(InputError, match=r"7 rows are skipped.*line 2: '999' under protocol"):
        labelled(tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["plain", "renamed"])
def test_a_key_with_notes_loads_and_shows_none_of_them(tmp_path, name):
    shutil.copy(CASES / "keys/plain.pcap", tmp_path)
    shutil.copy(CASES / "keys/plain.json", tmp_path / f"{name}.json")
    env = make(f"packet/{name}", scenarios=tmp_path)
    assert "One flood" not in str(env.reset())
    assert env.run.episode.scenario.key.sessions == {"ddos_session_01": {1, 2, 3, 4, 5}}
