import json
import struct
from pathlib import Path

import captures
import pytest
import tshark
from captures import CLIENT, FILTERS, SERVER, Connection, ether
from commands import command
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import ARP

from blueteam_env.errors import ActionError
from blueteam_env.evidence.packets.filters.operands import nearest_filters
from blueteam_env.evidence.packets.filters.parser import compile_filter
from blueteam_env.evidence.packets.frameset import members

CASES = Path(__file__).with_name("cases") / "captures"
OUTER = {"src": "198.51.100.1", "dst": "198.51.100.2"}
IN_TUNNELS = [
    f"ip.src == {CLIENT}", "ip.src == 198.51.100.1", "ip.src != 198.51.100.1", "http.request",
    "tcp.stream == 1", "udp.stream == 0", "udp.stream == 1", "dns.qry.name", "ipv6", "udp",
    "tcp.len > 30", "ip.proto == 6", "tcp.seq == 1", "frame.len > 120",
]  # fmt: skip


def selected(capture, text):
    return members(compile_filter(text).select(capture))


def assert_as_tshark(path, filters):
    capture = captures.read(path)
    theirs = tshark.frames_of_each(path, filters)
    assert {text: selected(capture, text) for text in filters} == theirs


def over_udp(port, header):
    return IP(**OUTER) / UDP(sport=50000, dport=port) / bytes.fromhex(header)


def over_ip(protocol, header=""):
    return IP(**OUTER, proto=protocol) / bytes.fromhex(header)


# Each tunnel's outer headers, and whether it carries Ethernet.
TUNNELS = {
    "ipip": (over_ip(4), False),
    "in ipv6": (IPv6(src="2001:db8::a", dst="2001:db8::b", nh=4), False),
    "gre": (over_ip(47, "3000 0800 00000001 00000002"), False),
    "nvgre": (over_ip(47, "2000 6558 00000100"), True),
    "erspan 1": (over_ip(47, "0000 88be"), True),
    "erspan 2": (over_ip(47, "1000 88be 00000001 10000001 00000000"), True),
    "erspan 3": (over_ip(47, "1000 22eb 00000001 20000001 00000000 00000000"), True),
    "etherip": (over_ip(97, "3000"), True),
    "vxlan": (over_udp(4789, "08000000 00000100"), True),
    "vxlan-gpe": (over_udp(4790, "0c000001 00000100"), False),
    "geneve": (over_udp(6081, "0200 6558 00000100 01080101 00000000"), True),
    "gtp": (over_udp(2152, "34ff 0000 00000001 000000 85 01 0001 00"), False),
}


def tunnelled(name):
    outer, has_ethernet = TUNNELS[name]
    for frame in list(captures.awkward())[:20]:
        inner = bytes(frame if has_ethernet else frame.payload)
        whole = ether() / outer / inner
        if name == "gtp":
            header = whole[UDP].payload
            header.load = header.load[:2] + (len(inner) + 8).to_bytes(2) + header.load[4:]
        yield whole


@pytest.mark.parametrize(
    ("name", "text", "frames"),
    [
        ("gtpu", "http.request", [4, 9]),
        ("ssdp", "http.request", [4, 6]),
        ("tls_gap", "tls.app_data", [4, 6]),
        ("vxlan", "ip.addr == 203.0.113.9", [6, 7, 8, 9, 10]),
        ("nflog", "ip.addr == 203.0.113.9", [6, 7, 8, 9, 10]),
    ],
)
def test_a_sample_selects_its_frames(name, text, frames):
    assert selected(captures.read(CASES / f"{name}.pcap"), text) == frames


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gtpu", "ssdp", "tls_gap", "vxlan", "nflog"])
def test_a_sample_filters_as_in_tshark(name):
    assert_as_tshark(CASES / f"{name}.pcap", FILTERS)


@pytest.mark.slow
def test_the_common_tunnels_filter_as_in_tshark(tmp_path):
    for name in TUNNELS:
        lookup = next(each for each in captures.awkward() if UDP in each)
        path = captures.write(tmp_path / f"{name}.pcap", [*tunnelled(name), lookup])
        assert_as_tshark(path, IN_TUNNELS)
        assert len(selected(captures.read(path), "http.request")) == 3


@pytest.mark.slow
def test_gaps_scales_and_clashing_claims_filter_as_in_tshark(tmp_path):
    secure, plain, ftp = Connection(50001, 443), Connection(50002), Connection(50003, 21)
    frames = secure.open() + plain.open()
    frames[0][TCP].options = frames[1][TCP].options = [("NOP", None), ("WScale", 7)]
    frames[3][TCP].options = [("WScale", 7)]
    record = b"\x17\3\3\1\x27" + bytes(295)
    post = b"POST / HTTP/1.1\r\nContent-Length: 262\r\n\r\n" + bytes(262)
    for link, message, after in (
        (secure, record, b"\x15\3\3\0\2\1\0"),
        (plain, post, b"GET /next HTTP/1.1\r\n\r\n"),
    ):
        parts = (message[:100], message[100:200], message[200:] + after, after)
        first, late, last, following = (link.send(True, part) for part in parts)
        frames += [first, last, late, following]
    frames += ftp.talk(
        (False, b"220-a\r\n220 b\r\n"), (True, b"USER ada\r\n"), (False, b"530 No\r\n")
    )
    for card in "1121":
        claim = {"hwsrc": f"02:00:00:00:00:0{card}", "hwdst": "02:00:00:00:00:09"}
        frames.append(ether() / ARP(op=2, psrc=CLIENT, pdst=SERVER, **claim))
    assert_as_tshark(captures.write(tmp_path / "a.pcap", frames), FILTERS)


def test_a_tunnel_that_stays_shut_gets_a_warning(tmp_path):
    frames = [over_udp(1701, "0002"), over_ip(50, "00" * 20), over_udp(2152, "34ff")]
    path = captures.write(tmp_path / "a.pcap", frames, 101)
    warnings = json.loads(command("import", "capture", path, "--dry-run", "--json"))["warnings"]
    assert [each.split()[6] for each in warnings] == ["(L2TP)", "(ESP)", "(GTP-U)"]


def test_one_impossible_time_costs_only_a_warning():
    path = CASES / "clock_before_1970.pcapng"
    summary = json.loads(command("import", "capture", path, "--dry-run", "--json"))
    assert summary["packets"] == 10
    assert summary["warnings"][0].startswith("1 frames have a time before 1970")
    assert [captures.read(path).seconds(number) for number in (2, 3, 4)] == [1, 1, 3]


def test_an_impossible_first_time_does_not_shift_the_rest():
    data = (CASES / "clock_before_1970.pcapng").read_bytes()
    first = struct.pack("<II", *divmod(1_740_996_000 * 10**6, 1 << 32))
    capture = captures.read(data.replace(first, b"\xff" * 8))
    assert [capture.seconds(number) for number in (1, 2, 4)] == [0, 0, 2]


def test_a_cheat_sheets_filter_works_or_names_one_that_does():
    refused = []
    for text in (CASES / "refused_filters.txt").read_text().splitlines():
        try:
            compile_filter(text)
        except ActionError as error:
            compile_filter(str(error).partition("the nearest filter is: ")[2])
            refused.append(text.split()[0])
    assert refused == [
        "tcp.analysis.retransmission", "tcp.analysis.flags", "tcp.completeness", "data.len", "dhcp",
        "bootp", "nbns", "smb", "kerberos.CNameString", "smtp", "telnet", "quic", "frame.protocols",
    ]  # fmt: skip
    for nearest in nearest_filters().values():
        compile_filter(nearest)
