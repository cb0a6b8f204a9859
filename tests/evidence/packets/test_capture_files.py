import struct
import subprocess

import captures
import pytest
import tshark
from captures import CLIENT, MAC, SERVER, ether
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import program
from scapy.contrib.mpls import MPLS
from scapy.layers.dot11 import Dot11, RadioTap
from scapy.layers.inet import IP, TCP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment, fragment6
from scapy.layers.ipsec import AH
from scapy.layers.l2 import ARP, LLC, SNAP, CookedLinux, CookedLinuxV2, Dot1AD, Dot1Q, Dot3
from scapy.layers.ppp import PPP, PPPoE

from blueteam_env.errors import InputError
from blueteam_env.evidence.packets import record
from blueteam_env.evidence.packets.filters.parser import compile_filter
from blueteam_env.evidence.packets.record import Packet
from blueteam_env.evidence.packets.summaries import exchange, info
from blueteam_env.evidence.packets.writer import pcap_bytes

SEGMENT = IP(src=CLIENT, dst=SERVER, ttl=33) / TCP(sport=50000, dport=80) / b"hello"
COMPARED = ("frame.time_epoch", "frame.len", "frame.cap_len", "ip.src", "tcp.srcport")


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return captures.write(tmp_path_factory.mktemp("files") / "awkward.pcap", captures.awkward())


def as_tshark_prints(packet):
    seconds, nanoseconds = divmod(packet.time_ns, 10**9)
    return [f"{seconds}.{nanoseconds:09d}", str(packet.length), str(len(packet.frame.data))]


def test_generated_packets_have_right_checksums_and_padding(tmp_path):
    packets = [
        Packet(size, CLIENT, SERVER, protocol, 40000 + size, 9, b"\xff" * size, 64, seq=2**32 + 5)
        for protocol in (record.TCP, record.UDP)
        for size in (0, 1, 5, 6, 7, 18, 19, 1401)
    ]
    packets.append(Packet(2 * 10**15, CLIENT, SERVER, record.ICMP, 0, 0, b"\x08\0\0\0abcde", 64))
    path = tmp_path / "generated.pcap"
    path.write_bytes(pcap_bytes(packets))
    ip, *carried = (f"{name}.checksum.status == 1" for name in ("ip", "tcp", "udp", "icmp"))
    good = f"{ip} and ({' or '.join(carried)})"
    rows = tshark.fields(path, "frame.len", where=good, options=tshark.CHECKSUMS)
    lengths = [60, 60, 60, 60, 61, 72, 73, 1455, 60, 60, 60, 60, 60, 60, 61, 1443, 60]
    assert [int(length) for (length,) in rows] == [each.length for each in packets] == lengths
    assert [each[:7] for each in captures.read(path).packets[:-1]] == [p[:7] for p in packets[:-1]]


def test_the_check_for_faults_finds_a_bad_checksum(tmp_path):
    broken = IP(src=CLIENT, dst=SERVER) / TCP(chksum=1)
    assert tshark.faults(captures.write(tmp_path / "a.pcap", [SEGMENT, broken], 101)) == [2]


@pytest.mark.parametrize(
    ("link_type", "frame"),
    [
        (1, ether() / Dot1AD() / Dot1Q() / SEGMENT),
        (1, ether() / MPLS(label=99) / SEGMENT),
        (1, ether() / PPPoE() / PPP() / SEGMENT),
        (1, Dot3(src=MAC, dst=MAC) / LLC() / SNAP() / SEGMENT),
        (113, CookedLinux() / SEGMENT),
        (276, CookedLinuxV2() / SEGMENT),
        (0, b"\2\0\0\0" + bytes(SEGMENT)),
        (108, b"\0\0\0\2" + bytes(SEGMENT)),
        (101, SEGMENT),
        (228, SEGMENT),
        (
            127,
            RadioTap() / Dot11(type=2, addr1=MAC, addr2=MAC, addr3=MAC) / LLC() / SNAP() / SEGMENT,
        ),
    ],
    ids=["qinq", "mpls", "pppoe", "snap", "sll", "sll2", "null", "loop", "raw", "ipv4", "radiotap"],
)
def test_the_segment_is_found_behind_each_link_layer(tmp_path, link_type, frame):
    (packet,) = captures.read(captures.write(tmp_path / "a.pcap", [frame], link_type)).packets
    assert packet[1:8] == (CLIENT, SERVER, 6, 50000, 80, b"hello", 33)


def test_arp_is_found_behind_a_wireless_header(tmp_path):
    frame = Dot11(type=2, addr1=MAC, addr2=MAC, addr3=MAC) / LLC() / SNAP()
    frame /= ARP(hwsrc=MAC, psrc=CLIENT, pdst=SERVER)
    capture = captures.read(captures.write(tmp_path / "a.pcap", [frame], 105))
    assert compile_filter(f"arp.dst.proto_ipv4 == {SERVER}").select(capture)


def test_the_segment_is_found_behind_authentication_and_fragmented_options(tmp_path):
    segment = TCP(sport=50000, dport=9) / (b"a" * 2000)
    signed = IP(src=CLIENT, dst=SERVER) / AH(nh=6, payloadlen=4, icv=bytes(12)) / segment
    split = IPv6(src="2001:db8::1", dst="2001:db8::2") / IPv6ExtHdrFragment(id=1)
    frames = [signed, *fragment6(split / IPv6ExtHdrDestOpt() / segment, 1280)]
    path = captures.write(tmp_path / "a.pcap", frames, 101)
    assert tshark.frames(path, "tcp.len == 2000") == [1, 3]
    found = [(each.dst_port, each.payload) for each in captures.read(path).packets]
    assert found[::2] == [(9, b"a" * 2000)] * 2


@pytest.mark.parametrize(
    "options",
    [
        ["-Fpcapng"],
        ["-Fnsecpcap", "-t0.000000007"],
        ["-Fmodpcap"],
        ["-Fpcapng", "-s60", "-a3:note"],
    ],
    ids=["pcapng", "nanoseconds", "modified", "snapped"],
)
def test_each_file_format_is_read_and_written_back_as_tshark_sees_it(awkward, tmp_path, options):
    converted, saved = tmp_path / "converted", tmp_path / "saved"
    subprocess.run([program("editcap"), *options, awkward, converted], check=True)
    packets = captures.read(converted).packets
    rows = tshark.fields(converted, *COMPARED)
    assert [as_tshark_prints(each) for each in packets] == [row[:3] for row in rows]
    saved.write_bytes(pcap_bytes(packets))
    assert captures.read(saved).packets == packets


def test_a_big_endian_file_reads_as_a_little_endian_one(awkward, tmp_path):
    swapped = captures.write(tmp_path / "big.pcap", captures.awkward(), endianness=">")
    assert swapped.read_bytes()[:4] == b"\xa1\xb2\xc3\xd4"
    assert captures.read(swapped).packets == captures.read(awkward).packets


def test_several_link_types_and_sections_survive_saving(awkward, tmp_path):
    raw = captures.write(tmp_path / "raw.pcap", [SEGMENT] * 3, 101)
    merged, saved = tmp_path / "merged", tmp_path / "saved"
    subprocess.run([program("mergecap"), "-w", merged, awkward, raw], check=True)
    merged.write_bytes(merged.read_bytes() * 2)
    saved.write_bytes(pcap_bytes(captures.read(merged).packets))
    assert tshark.fields(saved, *COMPARED) == tshark.fields(merged, *COMPARED)


def block(kind, body):
    body += bytes(-len(body) % 4)
    return struct.pack(">II", kind, len(body) + 12) + body + struct.pack(">I", len(body) + 12)


def test_the_padding_of_a_snapped_simple_block_is_no_payload():
    data = bytes(SEGMENT)
    (packet,) = captures.read(
        block(0x0A0D0D0A, struct.pack(">IHHq", 0x1A2B3C4D, 1, 0, -1))
        + block(1, struct.pack(">HHI", 101, 0, 42))
        + block(3, struct.pack(">I", len(data)) + data[:42])
    ).packets
    assert (packet.payload, packet.payload_size) == (b"he", 5)


def test_a_big_endian_pcapng_with_a_binary_clock_and_old_blocks(tmp_path):
    data, clock = bytes(SEGMENT), struct.pack(">HHB3xHHq4x", 9, 1, 0x80 | 10, 14, 8, 1000)
    path = tmp_path / "old.pcapng"
    path.write_bytes(
        block(0x0A0D0D0A, struct.pack(">IHHq", 0x1A2B3C4D, 1, 0, -1))
        + block(1, struct.pack(">HHI", 101, 0, 0) + clock)
        + block(2, struct.pack(">HH4I", 0, 0, 0, 1536, len(data), len(data)) + data)
        + block(3, struct.pack(">I", len(data)) + data)
    )
    packets = captures.read(path).packets
    assert [(each.time_us, each.payload) for each in packets] == [(1_001_500_000, b"hello")] * 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: b"Flow ID,Label\n", "not a pcap or pcapng"),
        (lambda data: data[:10], "cut short before any frame"),
        (lambda data: data[: 24 + 2 * 70 + 30], "cut short after frame 2; frames 1-2 are whole"),
        (lambda data: data[:32] + b"\xff" * 99, "impossible length"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(awkward, change, cause):
    with pytest.raises(InputError, match=cause):
        captures.read(change(awkward.read_bytes()))


@pytest.fixture(scope="module")
def originals(awkward):
    subprocess.run(
        [program("editcap"), "-Fpcapng", awkward, awkward.with_suffix(".ng")], check=True
    )
    secure = [
        each
        for each in captures.read(captures.BUNDLED / "hard_task.pcap").packets
        if {22, 443} & set(each[4:6])
    ]
    return [awkward.read_bytes(), awkward.with_suffix(".ng").read_bytes(), pcap_bytes(secure[:60])]


EVERY_LAYER = compile_filter(
    "tcp.ack > 1 or tcp contains a or udp contains a or udp.stream or http or vlan.id"
)


@settings(max_examples=150)
@given(which=st.integers(0, 2), random=st.randoms(use_true_random=True), count=st.integers(1, 40))
def test_a_corrupted_file_is_refused_or_can_be_dissected(originals, which, random, count):
    data = bytearray(originals[which])
    for _ in range(count):
        data[random.randrange(len(data))] = random.choice([0, 255, random.randrange(256)])
    try:
        capture = captures.read(bytes(data))
    except InputError:
        return
    EVERY_LAYER.select(capture)
    texts = [info(capture, number + 1) for number in range(len(capture))]
    texts += [exchange(capture, flow).request for flow in capture.conversations]
    assert all(text.isascii() and text.isprintable() for text in texts)
