import gzip
import json
import re
import subprocess
import sys
from collections import Counter

import pytest
import tshark
from captures import BUNDLED
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from blueteam_env import make
from blueteam_env.cli.main import app
from blueteam_env.errors import InputError
from blueteam_env.scenarios.importers.flow_cells import pattern_of
from blueteam_env.scenarios.importers.flow_sample import Sample
from blueteam_env.scenarios.importers.flows import build
from blueteam_env.scenarios.packet.file import export
from blueteam_env.scenarios.packet.scenario import PATTERNS

SCRIPT = BUNDLED.parent / "scripts" / "build_task_pcaps.py"
HEADER = (
    "Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow Duration,"
    " Total Fwd Packets, Total Backward Packets,Total Length of Fwd Packets,"
    " Total Length of Bwd Packets,Flow Bytes/s, Label\n"
)
XSS = "Web Attack \x96 XSS"
ROWS = [
    *(
        f"10.0.0.{n},400{n},192.0.2.9,443,6,5/7/2017 14:30:{n},2500000,9,8,1400,5200,NaN,BENIGN\n"
        for n in range(10, 20)
    ),
    f"203.0.113.5,51000,10.0.0.80,80,6,5/7/2017 14:30:12,5006127,6,5,599,2021,Infinity,{XSS}\n",
    f"203.0.113.5,51002,10.0.0.80,80,6,5/7/2017 14:30:42,1234567,7,6,610,4150,1.5,{XSS}\n",
    "203.0.113.6,51004,10.0.0.21,21,6,5/7/2017 14:30:13,900,9,9,100,180,1.5,FTP-Patator\n",
]
TABLE = HEADER + "".join(ROWS)


@pytest.fixture(scope="module")
def sample_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def sample_of(content, packets=1000):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Sample([path], packets)

    return sample_of


def built(sample, packets=1000):
    return build(sample, sample.attacks, tier="hard", packets=packets)


def summary_of(*arguments):
    command = ["import", "flows", *map(str, arguments), "--json"]
    return json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)


def script(*arguments):
    return subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True)


def score_of_the_key(folder, name):
    env = make(f"packet/{name}", scenarios=folder)
    env.reset(view="text")
    return [env.step(action) for action in env.run.episode.solution()][-1].score


def test_rows_keep_their_ports_counts_sizes_and_timing(sample_of, tmp_path):
    scenario = built(sample_of(TABLE)).scenario
    path = tmp_path / "made.pcap"
    path.write_bytes(export(scenario)[".pcap"])
    assert tshark.faults(path) == []
    columns = "frame.number", "frame.time_relative", "tcp.srcport", "tcp.dstport", "tcp.len"
    seen = tshark.fields(path, *columns, where="ip.addr == 203.0.113.5")
    assert {int(row[0]) for row in seen} == scenario.key.malicious
    for port, start, duration, counts, sizes in [
        ("51000", 2, 5.006127, [6, 5], [599, 2021]),
        ("51002", 32, 1.234567, [7, 6], [610, 4150]),
    ]:
        sides = [[row for row in seen if row[end] == port] for end in (2, 3)]
        times = [float(row[1]) for side in sides for row in side]
        assert [len(side) for side in sides] == counts
        assert [sum(int(row[4]) for row in side) for side in sides] == pytest.approx(
            sizes, rel=0.05
        )
        assert (min(times), max(times) - min(times)) == pytest.approx((start, duration), abs=0.2)


def test_a_label_without_a_model_is_reported_and_left_out(sample_of):
    sample = sample_of(TABLE)
    assert sample.census.summary() == {
        "rows": 13,
        "labels": {"benign": 10, "web_xss": 2},
        "unmodelled_labels": {"FTP-Patator": 1},
        "skipped": {},
    }
    assert "FTP-Patator (1)" in sample.warnings()[0]
    assert "203.0.113.6" not in {packet.src for packet in built(sample).scenario.capture.packets}


@pytest.mark.parametrize("label", ["Web Attack - XSS - Attempted", "Infilteration", "CIC", "0", ""])
def test_an_unknown_label_is_never_benign(label):
    assert pattern_of(label) is None


def test_every_pattern_can_be_made_from_any_kind_of_row(sample_of):
    shapes = [
        "6,1:00,-5,1,0,0,0",
        "17,1:00,9,3,2,90,NaN",
        "6,2:00,999999999999,9000,7000,8299,7556917",
    ]
    rows = [
        f"10.0.{kind}.{n},5000{kind},10.9.9.9,{port},{shape},0,{label}\n"
        for n, label in enumerate([*PATTERNS, "benign"])
        for kind, (port, shape) in enumerate(zip((80, 53, 444), shapes, strict=True))
    ]
    result = built(sample_of(HEADER + "".join(rows)), 20_000)
    assert set(result.scenario.key.session_roles.values()) == set(PATTERNS)
    assert (
        max(
            len(flow.numbers)
            for flow in result.scenario.capture.conversations
            if flow.server == "10.9.9.9"
        )
        == 64
    )


def test_too_few_benign_rows_are_made_up_for_and_the_user_is_told(sample_of):
    assert built(sample_of(TABLE)).warnings == []
    result = built(sample_of(HEADER + "".join(ROWS[10:])))
    assert "simulated benign flows were added" in result.warnings[0]
    assert len(result.scenario.key.malicious) < len(result.scenario.capture) / 2


def test_an_attack_from_another_day_is_laid_over_the_benign_rows(sample_of):
    table = HEADER + "".join(ROWS[:10]) + "".join(ROWS[10:]).replace("5/7/2017 14", "6/7/2017 9")
    scenario = built(sample_of(table)).scenario
    assert 1 < scenario.key.entry_point < len(scenario.capture) / 2
    assert scenario.capture.seconds(len(scenario.capture)) < 60


def test_rows_that_cannot_be_used_are_counted_by_reason(sample_of):
    extra = [
        "198.51.100.9,443,10.0.0.1,50000,6,1:00,3,2,0,12,0,0,BENIGN\n",
        "8.6.0.1,0,8.0.6.4,0,0,1:00,3,2,0,0,0,0,BENIGN\n",
        "fe80::1,546,ff02::1:2,547,17,1:00,3,2,0,0,0,0,BENIGN\n",
        "10.0.0.1,50000,10.0.0.2,70000,6,1:00,3,2,0,0,0,0,BENIGN\n",
        "Total,13\n",
    ]
    sample = sample_of(TABLE + "".join(extra))
    assert list(sample.census.skipped.values()) == [1] * 5
    assert "line 18: '70000' under Destination Port" in sample.warnings()[0]


@pytest.mark.parametrize("spoilt", ["30:12.5", "05:12.5", "42921.6043"])
def test_a_time_that_a_spreadsheet_spoilt_costs_no_row(sample_of, spoilt):
    sample = sample_of(re.sub("5/7/2017 14:30:..", spoilt, TABLE))
    assert [row.timestamp for row in sample.choose(["web_xss"], 1000)["web_xss"]] == [None, None]
    assert f"line 2: '{spoilt}'" in sample.warnings()[0]


def test_a_scaled_count_is_not_rounded_but_a_duration_is(sample_of):
    sample = sample_of(TABLE.replace("5006127,6,", "5006127,0.6123,").replace("34567,", "34567.4,"))
    assert sample.census.skipped == {"unreadable Total Fwd Packets": 1}
    assert [row.duration_us for row in sample.choose(["web_xss"], 1000)["web_xss"]] == [1234567]


def semicolons(text):
    return re.sub(r";(\d)(\d{3})(\d{3});", r";\1.\2.\3;", text.replace(",", ";")).replace(
        ";80;", ";80,0;"
    )


RESAVED = {
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "old mac": lambda text: text.replace("\n", "\r"),
    "latin-1": lambda text: text.encode("latin-1"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "continental": semicolons,
    "tabs": lambda text: text.replace(",", "\t"),
    "quoted": lambda text: "".join(
        '"' + line.replace(",", '","') + '"\n' for line in text.splitlines()
    ),
    "lower case": lambda text: text.lower().replace("ftp-patator", "FTP-Patator"),
    "title": lambda text: f"Wednesday's flows, by label\n\n{text}",
    "header again": lambda text: text.replace(ROWS[5], HEADER + ROWS[5]),
    "other header": lambda text: text.replace(ROWS[12], f"id,{HEADER}7,{ROWS[12]}"),
    "empty rows": lambda text: text.replace(ROWS[5], f"\n{',' * 12}\n{ROWS[5]}") + "\n\n",
    "nameless last column": lambda text: text.replace("\n", ",7\n").replace(",7\n", ",\n", 1),
    "no last newline": str.rstrip,
    "floats": lambda text: text.replace(",6,5/7", ",6.0,5/7").replace("2500000", "2.5E+06"),
    "thousands": lambda text: text.replace("5006127", '"5,006,127"'),
    "iso dates": lambda text: text.replace("5/7/2017 ", "2017-07-05T"),
    "american dates": lambda text: re.sub(r"5/7/2017 14(:30:..)", r"07/05/17 2\1 PM", text),
    "dashes": lambda text: text.replace("\x96", "\N{EN DASH}"),
}


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
def test_a_resaved_table_gives_the_same_files(sample_of, resave):
    assert resave(TABLE) != TABLE
    original, resaved = sample_of(TABLE), sample_of(resave(TABLE))
    assert resaved.census.summary() == original.census.summary()
    assert export(built(resaved).scenario) == export(built(original).scenario)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (HEADER + f"1,{ROWS[0]}", "line 2: 14 cells, not 13"),
        (TABLE[:-40], "line 14 is cut short"),
        (HEADER + ROWS[0] + ROWS[1][:-4], "line 3 is cut short"),
        (gzip.compress(TABLE.encode())[:-30], "cut short"),
        (TABLE.encode("utf-16-le"), "not a CIC flow table"),
        ((BUNDLED / "easy_task.pcap").read_bytes(), "not a CIC flow table"),
        (TABLE.replace(" Label", " Class"), "no Label column"),
        (TABLE.replace("Flow Duration", "Length"), "no column for duration"),
        (semicolons(TABLE).replace(";900;", ";9.000;"), "line 14: 9.000 could be 9 or 9000"),
        (TABLE + "x" * 100_000, "line 15 is too long"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_a_bad_table_is_refused_with_its_cause(sample_of, content, cause):
    with pytest.raises(InputError, match=cause):
        sample_of(content)


CELLS = st.sampled_from(
    ["", "0", "-1", "1", "53", "1e400", "9" * 5000, "65535", "²", '"', "\0", "::1", "25:61", "DDoS"]
)


@given(st.lists(st.tuples(st.integers(0, 13), st.integers(0, 12), CELLS), min_size=1, max_size=12))
def test_any_damage_to_a_table_gives_a_capture_or_a_message(sample_of, changes):
    grid = [line.split(",") for line in TABLE.split("\n")[:-1]]
    for row, column, cell in changes:
        grid[row][column] = cell
    try:
        sample = sample_of("".join(",".join(row) + "\n" for row in grid))
    except InputError:
        return
    if sample.attacks:
        scenario = built(sample).scenario
        assert 0 < len(scenario.key.malicious) < len(scenario.capture)
        assert export(scenario)[".pcap"]


def test_a_table_with_no_attack_is_refused_but_can_be_counted(tmp_path):
    path = tmp_path / "monday.csv"
    path.write_text(HEADER + "".join(ROWS[:10]))
    assert summary_of(path, "--dry-run")["labels"] == {"benign": 10}
    with pytest.raises(InputError, match="the labels are 'benign' 10"):
        summary_of(path, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_every_real_table_has_the_expected_counts(real_data):
    folder = real_data / "flows"
    unmodelled = Counter()
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        summary = summary_of(folder / name, "--dry-run")
        counts = Counter()
        for label, count in expected["labels"].items():
            counts[pattern_of(label) or label] += count
        assert summary["rows"] == expected["rows"]
        assert summary["labels"] | summary["unmodelled_labels"] == counts
        assert not any("unreadable" in reason for reason in summary["skipped"])
        unmodelled.update(summary["unmodelled_labels"])
    assert unmodelled == {"CIC": 53, "Infilteration": 10, "FTP-BruteForce": 10}


def test_all_real_tables_together_make_one_playable_task(real_data, tmp_path):
    summary = summary_of(
        *sorted(real_data.glob("flows/*.csv")),
        "--out",
        tmp_path,
        "--name",
        "week",
        "--packets",
        3000,
    )
    assert summary["rows_used"].keys() == summary["labels"].keys()
    assert 3000 <= summary["packets"] < 3600
    assert score_of_the_key(tmp_path, "week") == 1


def test_the_script_rewrites_the_bundled_captures_byte_for_byte(tmp_path):
    assert script("--out", tmp_path).returncode == 0
    written = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert written == {path.name: path.read_bytes() for path in BUNDLED.glob("*_task.*")}


def test_the_script_builds_only_the_tasks_that_the_tables_have_attacks_for(tmp_path):
    path, out = tmp_path / "table.csv", tmp_path / "out"
    path.write_text(TABLE.replace("FTP-Patator", "DDoS"))
    assert "needs --out" in script("--flows", path).stderr
    assert script("--flows", path, "--out", out).returncode == 0
    assert sorted(each.stem for each in out.glob("*.json")) == ["easy_task", "medium_task"]


def test_the_script_builds_the_three_tasks_from_real_rows(real_data, tmp_path):
    done = script("--flows", *sorted(real_data.glob("flows/cic2017*.csv")), "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    for name, families in {"easy_task": 1, "medium_task": 3, "hard_task": 5}.items():
        assert len(json.loads((tmp_path / f"{name}.json").read_text())["sessions"]) == families
        assert score_of_the_key(tmp_path, name) == 1
