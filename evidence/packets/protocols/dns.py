"""DNS, and its multicast kin, which Wireshark gives the same fields."""

import struct
from contextlib import suppress
from ipaddress import ip_address

from blueteam_env.evidence.packets.protocols.pipe import Fields, Message, Pipe, Reading
from blueteam_env.evidence.packets.text import escaped

_TYPES = {
    1: "A", 2: "NS", 5: "CNAME", 6: "SOA", 10: "NULL", 12: "PTR", 15: "MX", 16: "TXT", 28: "AAAA",
    33: "SRV", 65: "HTTPS", 252: "AXFR", 255: "ANY",
}  # fmt: skip
_ERRORS = {1: "FORMERR", 2: "SERVFAIL", 3: "NXDOMAIN", 4: "NOTIMP", 5: "REFUSED"}
_NAME_FIELDS = {2: "dns.ns", 5: "dns.cname", 12: "dns.ptr.domain_name"}
_ADDRESS_FIELDS = {(1, 4): "dns.a", (28, 16): "dns.aaaa"}  # by type and length
_TXT, _OPT = 16, 41
_MAX_NAME = 300  # bytes and pointers; a legal name has at most 255 bytes


def parse(pipe: Pipe) -> Reading[None]:
    length = int.from_bytes((yield from pipe.peek(2)))
    pipe.emit(message((yield from pipe.take(2 + length))[2:]))


def message(data: bytes, protocol: str = "dns") -> Message:
    """A message with as many fields as can be read before any damage."""
    fields: Fields = []
    words: list[bytes] = []
    with suppress(struct.error, IndexError):
        _read(data, fields, words)
    return Message(protocol, escaped(b" ".join(words), 400) or "malformed", data, fields)


def _read(data: bytes, fields: Fields, words: list[bytes]) -> None:
    identifier, flags, questions, answers, *others = struct.unpack_from("!6H", data)
    fields += [
        ("dns.id", identifier),
        ("dns.flags.response", flags >> 15),
        ("dns.count.queries", questions),
        ("dns.count.answers", answers),
    ]
    words.append(b"response" if flags >> 15 else b"query")
    if flags >> 15:
        fields.append(("dns.flags.rcode", flags & 15))
        if flags & 15:
            words.append(_ERRORS.get(flags & 15, "error").encode())
    at = 12
    for _ in range(questions):
        labels, at = _name(data, at)
        (kind, _), name = struct.unpack_from("!HH", data, at), _dotted(labels)
        fields += [
            ("dns.qry.name", name),
            ("dns.qry.name.len", len(name) if labels else 0),
            ("dns.count.labels", len(labels)),
            ("dns.qry.type", kind),
        ]
        words += [_TYPES.get(kind, f"TYPE{kind}").encode(), name]
        at += 4
    for position in range(answers + sum(others)):
        value, at = _record(data, at, fields)
        if value and position < answers:
            words += [b"=", value]


def _record(data: bytes, at: int, fields: Fields) -> tuple[bytes, int]:
    """Add a resource record's fields, and return its value as text and where it ends."""
    labels, at = _name(data, at)
    kind, _, ttl, length = struct.unpack_from("!HHIH", data, at)
    content, value = data[at + 10 : at + 10 + length], b""
    fields += [("dns.resp.name", _dotted(labels)), ("dns.resp.type", kind)]
    if kind != _OPT:
        fields += [("dns.resp.ttl", ttl), ("dns.resp.len", length)]
    if (kind, len(content)) in _ADDRESS_FIELDS:
        fields.append((_ADDRESS_FIELDS[kind, len(content)], int.from_bytes(content)))
        value = str(ip_address(content)).encode()
    elif kind in _NAME_FIELDS:
        value = _dotted(_name(data, at + 10)[0])
        fields.append((_NAME_FIELDS[kind], value))
    while kind == _TXT and content:
        text, content = content[1 : 1 + content[0]], content[1 + content[0] :]
        fields.append(("dns.txt", text))
        value += text
    return value, at + 10 + length


def _name(data: bytes, at: int) -> tuple[list[bytes], int]:
    labels: list[bytes] = []
    end, room = 0, _MAX_NAME
    while room > 0:
        size = data[at]
        room -= 1 if size >= 0xC0 else size + 1
        if not size:
            return labels, end or at + 1
        if size >= 0xC0:
            end, at = end or at + 2, (size & 0x3F) << 8 | data[at + 1]
        else:
            labels.append(data[at + 1 : at + 1 + size])
            at += 1 + size
    raise IndexError("the name is too long, or its pointers go round in a circle")


def _dotted(labels: list[bytes]) -> bytes:
    return b".".join(labels) or b"<Root>"
