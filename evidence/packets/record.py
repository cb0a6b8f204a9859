"""One captured frame, cheap enough to make by the thousand."""

from typing import NamedTuple

FIN, SYN, RST, PSH, ACK, URG = 1, 2, 4, 8, 16, 32
ICMP, TCP, UDP = 1, 6, 17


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
