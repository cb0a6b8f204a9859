"""Captures for tests: awkward ones built by scapy, and plain ones for working values out by hand.

Every address is spelled out, so that scapy never asks the network for one.
"""

import gzip
import io
from pathlib import Path

from scapy.layers.dns import DNS, DNSQR, DNSRR
from scapy.layers.inet import ICMP, IP, TCP, UDP, fragment
from scapy.layers.inet6 import (
    ICMPv6DestUnreach,
    IPv6,
    IPv6ExtHdrFragment,
    IPv6ExtHdrHopByHop,
    fragment6,
)
from scapy.layers.l2 import ARP, Dot1AD, Dot1Q, Ether
from scapy.utils import RawPcapWriter

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.decoder import Decoder
from blueteam_env.evidence.packets.reader import read_frames

FILTERS = Path(__file__).with_name("display_filters.txt").read_text().splitlines()
BUNDLED = Path(__file__).parents[2] / "pcaps"
CLIENT, SERVER = "192.0.2.10", "10.1.2.3"
MAC = "02:00:00:00:00:01"


def ether():
    return Ether(src=MAC, dst="02:00:00:00:00:02")


def read(source):
    """The capture in a file, gzipped or not, or in bytes."""
    data = source if isinstance(source, bytes) else source.read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    return Capture(map(Decoder().decode, read_frames(io.BytesIO(data), "the file")))


def write(path, frames, link_type=1, **options):
    """Write scapy's packets, or bytes, 0.3 s apart."""
    with RawPcapWriter(str(path), **options) as writer:
        writer.linktype = link_type  # as an argument, 0 would mean none
        writer.write_header(None)
        for number, frame in enumerate(frames):
            seconds, tenths = divmod(number * 3, 10)
            writer.write_packet(bytes(frame), sec=1_700_000_000 + seconds, usec=tenths * 100_000)
    return path


class Connection:
    """Hands out the segments of one TCP connection, with the right sequence numbers."""

    def __init__(self, client_port, server_port=80, first_seq=1000):
        self.ends = {True: (CLIENT, client_port), False: (SERVER, server_port)}
        self.seq = {True: first_seq, False: 7 * first_seq}

    def send(self, from_client, data=b"", flags="PA"):
        (src, sport), (dst, dport) = self.ends[from_client], self.ends[not from_client]
        seq, ack = self.seq[from_client] % 2**32, self.seq[not from_client] % 2**32
        self.seq[from_client] += len(data) + ("S" in flags or "F" in flags)
        header = TCP(sport=sport, dport=dport, seq=seq, ack=ack * ("A" in flags), flags=flags)
        return ether() / IP(src=src, dst=dst) / header / data

    def open(self):
        return [
            self.send(True, flags="S"),
            self.send(False, flags="SA"),
            self.send(True, flags="A"),
        ]

    def talk(self, *turns):
        """The handshake, then a segment for each `(from_client, data)`."""
        return self.open() + [self.send(*turn) for turn in turns]


def awkward():
    """All that makes a filter's answer depend on more than the packet itself."""
    return [*_http(), *_disorder(), *_dns_and_fragments(), *_below_ip()]


def _http():
    get, ok = b"GET /a?q=%27 HTTP/1.1\r\nHost: shop.example\r\n\r\n", b"HTTP/1.1 200 OK\r\n"
    page = gzip.compress(b"<html><title>Hi</title></html>", mtime=0)
    form = b"POST / HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\n"
    yield from Connection(50001).talk(
        (True, get[:9]),
        (True, get[9:]),
        (False, ok + b"Transfer-Encoding: chunked\r\n\r\n7\r\n<title>\r\n"),
        (False, b"2\r\nhi\r\n0\r\n\r\n"),
        (True, get + get),
        (False, ok + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(page) + page),
        (False, b"HTTP/1.1 304 Not Modified\r\n\r\n"),
        (True, form + b"Content-Length: 17\r\nAuthorization: Bearer x\r\n\r\n"),
        (True, b"password=a+b%21&x"),
    )
    yield from Connection(50002).talk((True, get[:-2]), (True, b"X-a: b\r\n"))  # never finished
    yield from Connection(50003).talk(
        (True, form + b"Content-Length: 4096\r\n\r\nx="), (True, b"y")
    )
    closing = Connection(50004, server_port=7777)
    yield from closing.talk(
        (True, get), (False, b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>")
    )
    yield from [closing.send(False, b"more"), closing.send(False, flags="FA")]
    yield from Connection(50004, server_port=7777, first_seq=2**32 - 20).talk(
        (True, get), (True, get)
    )


def _disorder():
    link = Connection(50005)
    opening = link.talk((True, b"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n"))
    head = link.send(False, b"HTTP/1.1 200 OK\r\nContent-Length: 3000\r\n\r\n" + b"a" * 1000)
    yield from [*opening, opening[-1], head, link.send(False, b"b" * 1000), head]
    yield link.send(False, b"c" * 1000)
    link.send(True, b"GET /lost HTTP/1.1\r\n\r\n")
    yield link.send(True, b"GET /after HTTP/1.1\r\n\r\n")
    yield link.send(True, flags="RAEC")


def _dns_and_fragments():
    question = DNSQR(qname="www.example.com", qtype="TXT")
    query = IP(src=CLIENT, dst=SERVER) / UDP(sport=40000, dport=53) / DNS(id=40001, qd=question)
    records = [DNSRR(rrname="www.example.com", type="TXT", rdata="x" * 200)]
    records += [DNSRR(rrname="a.example.com", type="AAAA", rdata="2001:db8::9")]
    reply = UDP(sport=53, dport=40000) / DNS(id=40001, qr=1, qd=question, an=records)
    yield ether() / query
    yield ether() / IP(src=SERVER, dst=CLIENT) / ICMP(type=3, code=3) / bytes(query)
    first, *rest = fragment(IP(src=SERVER, dst=CLIENT, id=9) / reply, 16 * 6)
    yield from (ether() / piece for piece in [*rest, first])
    yield ether() / fragment(IP(src=SERVER, dst=CLIENT, id=11) / reply, 16)[1]
    six = IPv6(src="2001:db8::1", dst="2001:db8::2", hlim=9)
    yield from (ether() / piece for piece in fragment6(six / IPv6ExtHdrFragment(id=5) / reply, 200))
    yield ether() / six / IPv6ExtHdrHopByHop() / TCP(sport=50006, dport=22)
    yield ether() / six / ICMPv6DestUnreach() / bytes(six / UDP(sport=5, dport=123))
    refused = bytes(DNS(qr=1, rcode=3, qd=question))
    framed = len(refused).to_bytes(2) + refused
    yield from Connection(50007, server_port=53).talk((False, framed[:9]), (False, framed[9:]))


def _below_ip():
    echo = IP(src=CLIENT, dst=SERVER) / ICMP()
    yield ether() / Dot1AD(vlan=7) / Dot1Q(vlan=123) / echo
    yield ether() / ARP(op=2, hwsrc=MAC, hwdst=MAC, psrc="172.16.0.1", pdst="192.168.0.1")
    yield bytes(ether() / IP(src=CLIENT, dst=SERVER, options=b"\1\1\1\0") / UDP(sport=9, dport=9))
