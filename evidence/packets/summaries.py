"""A packet or a conversation in a few words, as in Wireshark's Protocol and Info columns."""

import re
from itertools import groupby
from typing import NamedTuple

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.conversations import Conversation
from blueteam_env.evidence.packets.protocols.pipe import Message
from blueteam_env.evidence.packets.record import (
    ACK,
    ARP,
    FIN,
    FRAGMENT_OFFSET,
    ICMP,
    ICMPV6,
    MORE_FRAGMENTS,
    NO_TRANSPORT,
    RST,
    SYN,
    TCP,
    UDP,
    Packet,
)
from blueteam_env.evidence.packets.text import escaped, preview

_PROTOCOL_NAMES = {
    TCP: "TCP",
    UDP: "UDP",
    ICMP: "ICMP",
    ICMPV6: "ICMPv6",
    2: "IGMP",
    47: "GRE",
    50: "ESP",
}
_ICMP_TYPES = {
    ICMP: {0: "echo reply", 3: "unreachable", 8: "echo request", 11: "time exceeded"},
    ICMPV6: {
        1: "unreachable", 3: "time exceeded", 128: "echo request", 129: "echo reply",
        133: "router solicitation", 134: "router advertisement", 135: "neighbour solicitation",
        136: "neighbour advertisement",
    },
}  # fmt: skip
_PREVIEW_LENGTH = 400
_USER_AGENT = re.compile(rb"\nuser-agent: *([^\r\n]*)", re.IGNORECASE)


class Exchange(NamedTuple):
    """What was said in a conversation."""

    application: str  # such as HTTP; the transport's name if none was recognised
    request: str  # the first thing that the client said
    reply: str  # and the server
    requests: int  # whole HTTP requests or DNS queries
    user_agent: str
    state: str  # how a TCP connection ended


def protocol_name(packet: Packet) -> str:
    if packet.protocol != NO_TRANSPORT:
        return _PROTOCOL_NAMES.get(packet.protocol) or f"IP-{packet.protocol}"
    if packet.headers.ip_protocol != NO_TRANSPORT:
        return "IP"
    return "ARP" if packet.headers.ether_type == ARP else "non-IP"


def endpoint(address: str, port: int) -> str:
    if not port:
        return address
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def info(capture: Capture, number: int) -> str:
    """What a packet is or says."""
    packet, messages = capture.packet(number), capture.messages(number)
    if packet.protocol in _ICMP_TYPES:
        return _icmp(packet)
    if packet.protocol == NO_TRANSPORT:
        return _below_transport(packet)
    if said := spoken(messages):
        closing = f" [{','.join(packet.flag_names)}]" if packet.flags & (FIN | RST) else ""
        return f"{messages[0].protocol.upper()} {said}{closing}"
    label = f"[{','.join(packet.flag_names)}]" if packet.protocol == TCP else protocol_name(packet)
    if messages and packet.protocol == UDP:
        label = messages[0].protocol.upper()
    if not packet.payload_size:
        return label
    return f"{label} len={packet.payload_size} {preview(packet.payload, _PREVIEW_LENGTH)}"


def spoken(messages: list[Message]) -> str:
    """The messages' summaries, without repeats."""
    return ", ".join(text for text, _ in groupby(each.summary for each in messages if each.summary))


def exchange(capture: Capture, conversation: Conversation) -> Exchange:
    by_frame = capture.messages_in(conversation)
    messages = [message for completed in by_frame.values() for message in completed]
    fields = [field for message in messages for field in message.fields]
    first = capture.packet(conversation.numbers[0])
    return Exchange(
        application=messages[0].protocol.upper() if messages else protocol_name(first),
        request=_first_words(capture, conversation, from_client=True),
        reply=_first_words(capture, conversation, from_client=False),
        requests=fields.count(("http.request", 1)) + fields.count(("dns.flags.response", 0)),
        user_agent=_user_agent(capture, conversation),
        state=_state(capture, conversation) if conversation.protocol == TCP else "",
    )


def _first_words(capture: Capture, conversation: Conversation, *, from_client: bool) -> str:
    """One side's first whole message, or else the start of what it sent."""
    for number, messages in capture.messages_in(conversation).items():
        if conversation.from_client(capture.packet(number)) == from_client and spoken(messages):
            return spoken(messages)
    for number in conversation.numbers:
        packet = capture.packet(number)
        if conversation.from_client(packet) != from_client or not packet.payload:
            continue
        if packet.protocol in (TCP, UDP):
            return preview(packet.payload, _PREVIEW_LENGTH)
        return info(capture, number)
    return ""


def _user_agent(capture: Capture, conversation: Conversation) -> str:
    """Read off the first segment, so that a request that is never finished has one too."""
    packets = map(capture.packet, conversation.numbers)
    opening = next((each.payload for each in packets if each.payload), b"")
    found = _USER_AGENT.search(opening)
    return escaped(found[1], _PREVIEW_LENGTH) if found else ""


def _state(capture: Capture, conversation: Conversation) -> str:
    flags = {True: 0, False: 0}
    for number in conversation.numbers:
        packet = capture.packet(number)
        flags[conversation.from_client(packet)] |= packet.flags
    client, server = flags[True], flags[False]
    if client & SYN and not server & SYN and not conversation.received:
        return "refused" if server & RST else "unanswered"
    if client & SYN and not client & ACK:
        return "half-open"
    if (client | server) & FIN:
        return "closed"
    return "reset" if (client | server) & RST else "open"


def _icmp(packet: Packet) -> str:
    kind, code = packet.payload[:2].ljust(2, b"\0")
    words = _ICMP_TYPES[packet.protocol].get(kind) or f"type {kind}"
    text = f"{protocol_name(packet)} {words}" + (f" (code {code})" if code else "")
    if quoted := packet.headers.quoted:
        return f"{text} for {protocol_name(quoted)} to {endpoint(quoted.dst, quoted.dst_port)}"
    return text


def _below_transport(packet: Packet) -> str:
    headers, body = packet.headers, packet.payload
    if headers.fragment & (MORE_FRAGMENTS | FRAGMENT_OFFSET):
        return f"IP fragment id={packet.ip_id} offset={(headers.fragment & FRAGMENT_OFFSET) * 8}"
    if headers.ether_type != ARP or len(body) < 28:
        return protocol_name(packet)
    sender, target = (".".join(map(str, body[at : at + 4])) for at in (14, 24))
    if body[7] == 1:
        return f"ARP who has {target}? tell {sender}"
    return f"ARP {sender} is at {body[8:14].hex(':')}"
