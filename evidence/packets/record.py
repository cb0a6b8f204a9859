"""One captured frame, cheap enough to make by the thousand."""

import re
from functools import lru_cache
from typing import NamedTuple

FIN, SYN, RST, PSH, ACK, URG, ECE, CWR = 1, 2, 4, 8, 16, 32, 64, 128
FLAG_NAMES = ("FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR")
ICMP, TCP, UDP, ICMPV6 = 1, 6, 17, 58
NO_TRANSPORT = -1  # not IP, a fragment of a datagram, or cut off before the ports
ETHERNET = 1  # the link type
IPV4, ARP, IPV6 = 0x0800, 0x0806, 0x86DD  # EtherTypes
DONT_FRAGMENT, MORE_FRAGMENTS, FRAGMENT_OFFSET = 0x4000, 0x2000, 0x1FFF
MIN_FRAME_LENGTH = 60
MAX_802_3_LENGTH = 1500  # a number up to this, in an EtherType's place, is a length

_ID = re.compile(r"(?:pkt_?)?([0-9]{1,9})", re.IGNORECASE)


class Frame(NamedTuple):
    """A record of a capture file."""

    time_ns: int
    link_type: int
    length: int  # on the wire; `data` is shorter if the snap length cut it
    data: bytes
    is_mistimed: bool = False  # its own time was impossible, so it has a neighbour's


class Headers(NamedTuple):
    """What a packet that was read from a file may have, and a generated one never varies."""

    ether_type: int
    vlans: tuple[int, ...] = ()
    ip_protocol: int = NO_TRANSPORT  # as the IP header gives it
    ip_length: int = 0
    fragment: int = 0  # IPv4's flags and fragment offset
    missing: int = 0  # bytes of the payload that were not captured
    ports_only: bool = False  # the rest of the TCP header was not
    quoted: "Packet | None" = None  # the packet that an ICMP error is about
    # Of a packet that came out of a tunnel: each layer as if captured alone, the outermost first.
    nested: "tuple[Packet, ...]" = ()


class Packet(NamedTuple):
    """A frame's decoded headers and its payload.

    A generated packet is Ethernet and IPv4, and its wire bytes follow from these fields. One that
    was read from a file also keeps the bytes that were captured.
    """

    time_us: int  # since the Unix epoch
    src: str
    dst: str
    protocol: int  # the IP protocol number
    src_port: int
    dst_port: int
    payload: bytes  # what follows the TCP or UDP header; for other protocols, the IP header
    ttl: int
    ip_id: int = 0
    flags: int = 0
    seq: int = 0
    ack: int = 0
    window: int = 0
    options: bytes = b""  # TCP options, padded to a multiple of four bytes
    read_headers: Headers | None = None
    frame: Frame | None = None

    @property
    def headers(self) -> Headers:
        if self.read_headers:
            return self.read_headers
        fragment = DONT_FRAGMENT if self.protocol == TCP else 0
        return Headers(IPV4, (), self.protocol, self._generated_ip_length, fragment)

    @property
    def time_ns(self) -> int:
        return self.frame.time_ns if self.frame else self.time_us * 1000

    @property
    def length(self) -> int:
        """The frame's length on the wire."""
        if self.frame:
            return self.frame.length
        return max(MIN_FRAME_LENGTH, 14 + self._generated_ip_length)

    @property
    def payload_size(self) -> int:
        """The payload's length on the wire."""
        return len(self.payload) + (self.read_headers.missing if self.read_headers else 0)

    @property
    def flag_names(self) -> list[str]:
        return [name for bit, name in enumerate(FLAG_NAMES) if self.flags >> bit & 1]

    @property
    def _generated_ip_length(self) -> int:
        transport = 20 + len(self.options) if self.protocol == TCP else 8 * (self.protocol == UDP)
        return 20 + transport + len(self.payload)


@lru_cache(maxsize=1 << 15)  # so that episodes share these strings, of which each holds thousands
def packet_id(number: int) -> str:
    """The id of a frame number, which counts from 1."""
    return f"pkt_{number:04d}"


def frame_number(text: str) -> int | None:
    """The frame number in an id such as `pkt_0008`, or written by itself."""
    match = _ID.fullmatch(text.strip())
    return int(match[1]) if match else None
