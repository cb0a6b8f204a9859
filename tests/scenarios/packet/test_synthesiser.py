from email.utils import formatdate
from itertools import product

import pytest
import tshark
from hypothesis import given
from hypothesis import strategies as st
from packet_stories import START_US, row, saved

from blueteam_env.evidence.packets.record import TCP, UDP
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import device
from blueteam_env.scenarios.packet.dialogue import Dialogue, answer, ask
from blueteam_env.scenarios.packet.flow import BENIGN
from blueteam_env.scenarios.packet.scenario import PATTERNS
from blueteam_env.scenarios.packet.synthesiser import synthesise
from blueteam_env.scenarios.packet.transport import Link, tcp

SHAPES = [(1, 0), (2, 0), (1, 1), (3, 1), (5, 5), (15, 3), (41, 52), (2790, 2070)]
PORTS = {"heartbleed": 444, "ssh_bruteforce": 22, "dns_tunnel": 53}
OUT_OF_STEP = (
    "tcp.analysis.lost_segment or tcp.analysis.ack_lost_segment or tcp.analysis.out_of_order"
    " or (tcp.analysis.retransmission and tcp.flags.syn == 0)"
)


def packets_of(*rows, **options):
    return synthesise(rows, Dice(b"rows"), tier="easy", **options).capture.packets


def sides(packets, flow):
    """Each direction's packets, and its bytes."""
    ways = [[each for each in packets if each.src == end] for end in (flow.src, flow.dst)]
    return tuple(map(len, ways)), tuple(sum(len(each.payload) for each in way) for way in ways)


@pytest.mark.parametrize(
    ("label", "port", "counts", "sizes", "seconds"),
    [
        ("ddos", 80, (5, 4), (20, 964), 13.68),
        ("ddos", 80, (5, 5), (333, 935), 0.02),
        ("dos_hulk", 80, (5, 5), (428, 11595), 84.33),
        ("dos_goldeneye", 80, (8, 5), (480, 11632), 11.36),
        ("dos_slowloris", 80, (15, 3), (2530, 0), 108.38),
        ("dos_slowhttptest", 80, (7, 3), (712, 0), 63.11),
        ("web_sql_injection", 80, (5, 5), (599, 2021), 5.01),
        ("port_scan", 9009, (1, 1), (0, 0), 0.00005),
        (BENIGN, 443, (20, 25), (1301, 98601), 0.14),
        (BENIGN, 88, (9, 6), (3110, 3108), 0.001),
    ],
)
def test_a_row_keeps_its_ports_counts_sizes_and_timing(label, port, counts, sizes, seconds):
    flow = row(label, counts, sizes, port=port, seconds=seconds)
    packets = packets_of(flow)
    kept_counts, kept_sizes = sides(packets, flow)
    assert kept_counts == counts
    assert kept_sizes == pytest.approx(sizes, rel=0.01)
    assert (packets[0].src_port, packets[0].dst_port) == (40_000, port)
    assert packets[0].time_us == flow.start_us
    assert packets[-1].time_us - flow.start_us == pytest.approx(flow.duration_us, abs=1)


def test_a_long_row_is_scaled_to_the_cap():
    flow = row("web_bruteforce", (200, 100), (44_000, 72_000), seconds=34)
    packets = packets_of(flow, cap=60)
    counts, sizes = sides(packets, flow)
    assert counts == (40, 20)
    assert sizes == pytest.approx((8_800, 14_400), rel=0.02)
    assert packets[-1].time_us - packets[0].time_us == 34_000_000


def test_each_response_is_dated_when_it_is_sent():
    packets = packets_of(row("web_xss", (25, 14), seconds=60))
    responses = [each for each in packets if each.payload.startswith(b"HTTP/")]
    assert len(responses) > 5
    for each in responses:
        assert formatdate(each.time_us // 10**6, usegmt=True).encode() in each.payload


def test_an_attack_row_without_payload_grows_just_enough_to_show_its_attack():
    packets = packets_of(row("dos_hulk", (2, 0), (0, 0)))
    assert [each.flag_names for each in packets] == [["SYN"], ["SYN", "ACK"], ["PSH", "ACK"]]
    assert packets[-1].payload.startswith(b"GET /")


@given(
    label=st.sampled_from([BENIGN, *PATTERNS]),
    port=st.sampled_from([0, 22, 53, 80, 123, 137, 443, 31337]),
    protocol=st.sampled_from([TCP, UDP]),
    counts=st.tuples(st.integers(0, 5000), st.integers(0, 5000)),
    sizes=st.tuples(*[st.none() | st.integers(-1, 10**9)] * 2),
    seconds=st.floats(-1, 120),
)
def test_any_row_gives_frames_that_fit_on_a_wire(label, port, protocol, counts, sizes, seconds):
    flow = row(label, counts, sizes, port=port, protocol=protocol, seconds=seconds)
    packets = packets_of(flow)
    assert 0 < len(packets) <= 70
    assert max(each.length for each in packets) <= 65_535
    assert {each.protocol for each in packets} == {protocol}


def test_rows_of_every_label_and_shape_dissect(tmp_path):
    services = [(label, PORTS.get(label, 80), TCP) for label in PATTERNS if label != "heartbleed"]
    services += [(BENIGN, port, TCP) for port in (21, 22, 53, 80, 88, 389, 443, 445, 3268, 3389)]
    services += [(BENIGN, port, UDP) for port in (53, 67, 123, 137, 138, 389, 443, 500, 3389)]
    services += [("ddos", 80, UDP), ("dns_tunnel", 53, UDP), ("port_scan", 161, UDP)]
    rows = [
        row(label, shape, sizes, port=port, protocol=protocol, client=client)
        for client, ((label, port, protocol), shape, known) in enumerate(
            product(services, SHAPES, (True, False))
        )
        for sizes in [(shape[0] * 90, shape[1] * 300) if known else (None, None)]
    ]
    path = saved(tmp_path, packets_of(*rows, cap=30))
    assert tshark.faults(path) == []
    assert tshark.frames(path, OUT_OF_STEP) == []


def test_rows_that_claim_the_same_ports_at_once_take_turns():
    scenario = synthesise([row("heartbleed", (30, 20), port=444)] * 2, Dice(b""), tier="hard")
    assert [each.numbers[0] for each in scenario.capture.conversations] == [1, 51]
    assert scenario.key.entry_connection == frozenset(range(1, 51))


def test_the_key_is_read_off_the_labels():
    rows = [
        row(BENIGN, (5, 5), client=1),
        row("dos_hulk", (5, 5), client=4),
        row("port_scan", (1, 1), client=2),
        row("dos_hulk", (5, 4), client=3),
    ]
    key = synthesise(rows, Dice(b""), tier="hard").key
    assert key.session_roles == {"campaign_1": "port_scan", "campaign_2": "dos_hulk"}
    assert key.sessions == {"campaign_1": {11, 12}, "campaign_2": set(range(13, 32))}
    assert (key.entry_point, key.entry_connection) == (11, {11, 12})
    assert key.techniques == ("T1046", "T1499.002", "T1595.001")


@pytest.mark.parametrize("system", ["windows", "macos"])
def test_a_scripted_download_comes_out_of_tshark_byte_for_byte(tmp_path, system):
    dice = Dice(b"script")
    client = device(dice, "10.0.0.2", hops=1, system=system)
    server = device(dice, "192.0.2.9", hops=9, system="linux")
    tool = dice.noise(20_000)
    reply = b"HTTP/1.1 200 OK\r\nContent-Length: 20000\r\n\r\n" + tool
    dialogue = Dialogue([ask(b"GET /tool HTTP/1.1\r\nHost: a\r\n\r\n"), answer(reply)])
    path = saved(tmp_path, tcp(dice, Link(client, 50_000, server, 80, START_US), dialogue))
    tshark.run(path, "-q", "--export-objects", f"http,{tmp_path}")
    assert (tmp_path / "tool").read_bytes() == tool
    # 31 is Wireshark's mark for a handshake, data and a close.
    assert tshark.fields(path, "tcp.completeness", options=["-2"])[0] == ["31"]
