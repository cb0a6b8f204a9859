import gzip
import json
import subprocess

import captures
import pytest
import tshark
from captures import CLIENT, SERVER, Connection
from programs import program
from scapy.layers.inet import IP, UDP
from servers import blueteam, serve
from typer.testing import CliRunner

from blueteam_env.cli.main import app
from blueteam_env.client import RemoteEnv
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.scenarios.packet import file

GET, OK = b"GET / HTTP/1.1\r\n\r\n", b"HTTP/1.1 204 No Content\r\n\r\n"
HEADER = "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Label\n"


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    """Five connections of five packets, from ports 50001 to 50005, at 22:13 UTC."""
    frames = [
        each
        for port in range(50001, 50006)
        for each in Connection(port).talk((True, GET), (False, OK))
    ]
    return captures.write(tmp_path_factory.mktemp("evidence") / "My site.pcap", frames)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(out):
    def run(*arguments):
        command = ["import", "capture", *map(str, arguments), "--out", str(out), "--json"]
        return json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)

    return run


def scenario_in(folder, name="My_site"):
    return Registry(folder).find(f"packet/{name}").scenario()


def frames(first, last):
    return set(range(first, last + 1))


def test_filters_make_the_key_and_own_words_join_the_patterns(run, capture, out):
    summary = run(
        capture,
        *("--attack", "Ransomware=tcp.stream == 3", "--attack", "ddos=tcp.port==50002"),
        *("--attack", "ddos=tcp.port==50003", "--ignore", "tcp.stream >= 3"),
    )
    assert (summary["attacks"], summary["ignored"]) == ({"ransomware": 5, "ddos": 10}, 5)
    assert ["real data" in warning for warning in summary["warnings"]] == [True]
    scenario = scenario_in(out)
    assert scenario.key.sessions == {"ddos": frames(6, 15), "ransomware": frames(16, 20)}
    assert (scenario.key.entry_connection, scenario.key.ignored) == (frames(6, 10), frames(21, 25))
    assert scenario.patterns[-1] == "ransomware"


def test_part_of_a_connection_is_kept_with_a_warning_or_widened(run, capture, out):
    attack = "--attack", "ddos=tcp.srcport == 50002"
    assert "leave out 2 packets" in run(capture, *attack)["warnings"][0]
    assert scenario_in(out).key.malicious == {6, 8, 9}
    run(capture, *attack, "--whole-flows", "--force")
    assert scenario_in(out).key.malicious == frames(6, 10)


def test_labels_are_joined_on_the_connection_whichever_way_a_row_has_it(
    run, capture, out, tmp_path
):
    table = tmp_path / "labels.csv"
    table.write_text(
        f"{HEADER}{CLIENT},50001,{SERVER},80,17,5/7/2017 6:13,DDoS\n"  # another protocol
        f"{SERVER},80,{CLIENT},50002,6,5/7/2017 6:13,FTP-Patator\n"
        f"{CLIENT},50002,{SERVER},80,6,5/7/2017 6:13,BENIGN\n"
        f"{CLIENT},50003,{SERVER},80,6,5/7/2017 6:13,DoS Hulk\n"
        f"{CLIENT},50003,{SERVER},80,6,5/7/2017 6:40,DoS GoldenEye\n"  # the port, used again
        f"{CLIENT},50004,{SERVER},80,6,5/7/2017 6:13,DoS Hulk\n"
        f"{CLIENT},50004,{SERVER},80,6,5/7/2017 6:13,DoS GoldenEye\n"
        f"{CLIENT},50005,{SERVER},80,6,5/7/2017 6:13,BENIGN\n"
    )
    assert sum(run(capture, "--labels", table)["connections"].values()) == 5
    key = scenario_in(out).key
    assert key.sessions == {"ftp_patator": frames(6, 10), "dos_hulk": frames(11, 15)}
    assert key.ignored == frames(16, 20)


@pytest.mark.parametrize(
    ("label", "ignored"), [("Normal", 0), ("No Label", 5), ("NeedManualLabel", 5), ("0", 5)]
)
def test_a_label_that_names_no_attack_does_not_become_one(run, capture, tmp_path, label, ignored):
    table = tmp_path / "labels.csv"
    table.write_text(
        f"{HEADER}{CLIENT},50001,{SERVER},80,6,5/7/2017 6:13,{label}\n"
        f"{CLIENT},50002,{SERVER},80,6,5/7/2017 6:13,DDoS\n"
    )
    summary = run(capture, "--labels", table)
    assert (summary["attacks"], summary["ignored"]) == ({"ddos": 5}, ignored)


@pytest.mark.parametrize(
    ("link_type", "frame", "warning"),
    [
        (101, IP(src=CLIENT, dst=SERVER, proto=47), "2 frames are in a tunnel (GRE)"),
        (
            101,
            IP(src=CLIENT, dst=SERVER) / UDP(sport=50000, dport=4789),
            "2 frames are in a tunnel (VXLAN)",
        ),
        (239, bytes(60), "2 frames of link type 239 could not be decoded"),
    ],
    ids=["gre", "vxlan", "link"],
)
def test_frames_that_filters_cannot_see_into_get_a_warning(
    run, tmp_path, link_type, frame, warning
):
    path = captures.write(tmp_path / "a.pcap", [frame] * 2, link_type)
    for key in ([], ["--attack", "ddos=frame.number == 1"]):
        assert any(each.startswith(warning) for each in run(path, *key, "--dry-run")["warnings"])


def test_a_window_is_the_file_that_editcap_cuts_and_reading_stops_with_it(
    run, capture, out, tmp_path
):
    cut_short = tmp_path / "long.pcap.gz"
    cut_short.write_bytes(gzip.compress(capture.read_bytes()[:-9]))
    summary = run(cut_short, "--frames", "6-20", "--attack", "ddos=tcp.port == 50003")
    assert "frames 6-20 become 1-15" in summary["warnings"][0]
    assert scenario_in(out, "long").key.malicious == frames(6, 10)
    subprocess.run(
        [program("editcap"), "-Fpcap", "-r", capture, tmp_path / "cut.pcap", "6-20"], check=True
    )
    assert (out / "long.pcap").read_bytes()[24:] == (tmp_path / "cut.pcap").read_bytes()[24:]


def test_several_files_follow_one_another(run, capture):
    assert run(capture, capture, "--frames", "20-99", "--dry-run")["packets"] == 31


def test_a_dry_run_counts_a_capture_too_large_to_play_and_writes_nothing(
    run, capture, out, monkeypatch
):
    monkeypatch.setattr(file, "MAX_PACKETS", 20)
    assert run(capture, "--dry-run")["tcp"] == 25
    with pytest.raises(InputError, match="--frames A-B"):
        run(capture, "--attack", "ddos=tcp.stream == 1")
    assert not out.exists()


def test_few_benign_packets_get_a_warning(run, capture):
    summary = run(capture, "--attack", "ddos=frame.number > 2", "--dry-run")
    assert any("under 10%" in warning for warning in summary["warnings"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--attack or --labels"),
        (["--attack", "ddos=udp"], "selects none"),
        (["--attack", "ddos=tcp"], "selects all"),
        (["--attack", "ddos=tcp.stream == 0", "--ignore", "tcp"], "selects all"),
        (["--attack", "ip.src==10.0.0.1"], "PATTERN=FILTER"),
        (["--attack", "benign=tcp"], "cannot name an attack"),
        (["--attack", "ddos=tcp.prot == 1"], "--attack .*unknown field"),
        (["--dry-run", "--frames", "9-3"], "--frames takes A-B"),
        (["--dry-run", "--frames", "26-30"], "only 25 frames"),
        (["--attack", "ddos=http", "--name", "easy"], "built-in task"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(run, capture, out, arguments, cause):
    with pytest.raises(InputError, match=cause):
        run(capture, *arguments)
    assert not out.exists()


def test_a_scenario_is_not_overwritten_unasked(run, capture, out):
    run(capture, "--attack", "ddos=tcp.stream == 1")
    with pytest.raises(InputError, match="--force"):
        run(capture, "--attack", "ddos=tcp.stream == 2")
    assert scenario_in(out).key.entry_point == 6


def test_the_source_is_not_overwritten_even_by_force(run, capture, out):
    out.mkdir()
    source = out / "mine.pcap"
    source.write_bytes(capture.read_bytes())
    with pytest.raises(InputError, match="is being imported"):
        run(source, "--frames", "1-10", "--attack", "ddos=tcp.stream == 1", "--force")
    assert source.read_bytes() == capture.read_bytes()


def test_every_real_capture_has_tsharks_counts(run, real_data):
    folder = real_data / "captures"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        counts = run(folder / name, "--dry-run")
        del counts["warnings"]
        assert counts == {kind: expected[kind] for kind in counts}, name


def test_the_real_attack_capture_is_served_and_played(real_data, out):
    path = real_data / "captures" / "cse2018_thu_sql_injection.pcap"
    attacker = "ip.addr == 18.218.115.60"
    done = blueteam(
        "import", "capture", path, "--attack", f"web_sql_injection={attacker}", "--out", out
    )
    assert done.returncode == 0, done.stderr
    key = json.loads((out / f"{path.stem}.json").read_text())
    assert key["malicious_packets"] == [f"pkt_{n:04d}" for n in tshark.frames(path, attacker)]
    with serve("--scenarios", out) as server:
        env = RemoteEnv(server.url)
        env.reset(f"packet/{path.stem}")
        listed = env.step({"action_type": "list_packets", "filter": "http.request"}).visible_packets
        assert [int(each["packet_id"][4:]) for each in listed] == tshark.frames(
            path, "http.request"
        )
        for name, ids in key["sessions"].items():
            env.step({"action_type": "group_into_session", "session_name": name, "packet_ids": ids})
            env.step(
                {
                    "action_type": "tag_pattern",
                    "session_name": name,
                    "pattern_type": key["session_roles"][name],
                }
            )
        env.step({"action_type": "identify_entry_point", "claimed_entry_point": key["entry_point"]})
        assert env.step({"action_type": "submit_report"}).score == 1
        env.close()
