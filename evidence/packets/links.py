"""Finds the network layer behind a frame's link-layer headers."""

import struct
from functools import cache
from typing import Any

from blueteam_env.evidence.packets.record import ARP, ETHERNET, IPV4, IPV6, MAX_802_3_LENGTH, Frame

_NULL, _LOOP, _COOKED, _COOKED_V2 = 0, 108, 113, 276
_ETHER_TYPE_AT = {
    ETHERNET: (12, 14),
    _COOKED: (14, 16),
    _COOKED_V2: (0, 20),
}  # and the header's end
_BARE_IP_AT = {_NULL: 4, _LOOP: 4, 12: 0, 14: 0, 101: 0, 228: 0, 229: 0}
_PFLOG, _NFLOG, _NFLOG_PAYLOAD = 117, 239, 9
_BY_VERSION = {4: IPV4, 6: IPV6}
_VLAN_TAGS = (0x8100, 0x88A8, 0x9100)
_MAX_VLANS = 8
_WRAPPERS = (0x8847, 0x8864)  # MPLS and PPPoE
_SNAP = b"\xaa\xaa\x03\0\0\0"  # follows an 802.3 length, and comes before the EtherType


def network_layer(frame: Frame) -> tuple[int, int, tuple[int, ...]]:
    """The EtherType (0 if there is none), the offset of what it names, and the VLAN ids."""
    data = frame.data
    if frame.link_type in _BARE_IP_AT or frame.link_type in (_PFLOG, _NFLOG):
        start = _bare_ip_at(frame)
        return _BY_VERSION.get(int.from_bytes(data[start : start + 1]) >> 4, 0), start, ()
    if frame.link_type not in _ETHER_TYPE_AT:
        return *_ask_scapy(frame, otherwise=(0, 0)), ()
    at, start = _ETHER_TYPE_AT[frame.link_type]
    ether_type = int.from_bytes(data[at : at + 2])
    if ether_type == IPV4:
        return ether_type, start, ()
    vlans: tuple[int, ...] = ()
    while ether_type in _VLAN_TAGS and len(vlans) < _MAX_VLANS:
        tag, ether_type = divmod(int.from_bytes(data[start : start + 4]), 1 << 16)
        vlans += (tag & 0xFFF,)
        start += 4
    if ether_type in _WRAPPERS:
        ether_type, start = _ask_scapy(frame, otherwise=(ether_type, start))
    elif ether_type <= MAX_802_3_LENGTH and data.startswith(_SNAP, start):
        ether_type, start = int.from_bytes(data[start + 6 : start + 8]), start + 8
    return ether_type, start, vlans


def mac_addresses(frame: Frame) -> tuple[str, str]:
    """The source and destination, as far as the link type records them."""
    data = frame.data
    src, dst = {
        ETHERNET: (data[6:12], data[:6]),
        _COOKED: (data[6:12], b""),
        _COOKED_V2: (data[12:18], b""),
    }.get(frame.link_type, (b"", b""))
    return src.hex(":") or "-", dst.hex(":") or "-"


def _bare_ip_at(frame: Frame) -> int:
    data, at = frame.data, 4
    if frame.link_type in _BARE_IP_AT:
        return _BARE_IP_AT[frame.link_type]
    if frame.link_type == _PFLOG:
        return int.from_bytes(data[:1]) + 3 & ~3
    while at + 4 <= len(data):
        # NFLOG's attributes are in their host's byte order, which their small types give away.
        length, kind = struct.unpack_from("<HH" if data[at + 2] & 0x3F else ">HH", data, at)
        if kind == _NFLOG_PAYLOAD:
            return at + 4
        at += max(4, length + 3 & ~3)
    return len(data)


def _ask_scapy(frame: Frame, otherwise: tuple[int, int]) -> tuple[int, int]:
    """The rarer links, such as 802.11, PPP and MPLS: right, but thirty times slower."""
    link_layers, ether_types = _scapy()
    if frame.link_type not in link_layers:
        return otherwise
    try:
        layers = list(link_layers[frame.link_type](frame.data).iterpayloads())
    except Exception:  # scapy raises whatever a short or damaged header runs into
        return otherwise
    for layer in layers:
        if type(layer) in ether_types:
            return ether_types[type(layer)], frame.data.find(layer.original)
    return otherwise


@cache
def _scapy() -> tuple[dict[int, Any], dict[Any, int]]:
    import scapy.contrib.mpls
    import scapy.layers.dot11
    import scapy.layers.ppp
    from scapy.layers import inet, inet6, l2

    return scapy.config.conf.l2types.num2layer, {inet.IP: IPV4, inet6.IPv6: IPV6, l2.ARP: ARP}
