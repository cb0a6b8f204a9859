"""TLS records, and what is in the clear inside them."""

import hashlib
import re

from blueteam_env.evidence.packets.protocols.pipe import Fields, Message, Pipe, Reading
from blueteam_env.evidence.packets.text import escaped

_CHANGE_CIPHER_SPEC, _ALERT, _HANDSHAKE, _APPLICATION_DATA, _HEARTBEAT = range(20, 25)
_RECORD_START = re.compile(rb"[\x14-\x18]\x03[\x00-\x04]")
_CLIENT_HELLO, _SERVER_HELLO = 1, 2
_HANDSHAKES = {
    0: "Hello Request", 1: "Client Hello", 2: "Server Hello", 4: "New Session Ticket",
    11: "Certificate", 12: "Server Key Exchange", 13: "Certificate Request",
    14: "Server Hello Done", 15: "Certificate Verify", 16: "Client Key Exchange", 20: "Finished",
    22: "Certificate Status",
}  # fmt: skip
_HEARTBEATS = {1: "Request", 2: "Response"}
_SERVER_NAME, _GROUPS, _POINT_FORMATS, _SUPPORTED_VERSIONS = 0, 10, 11, 43
_GREASE = frozenset(range(0x0A0A, 0x10000, 0x1010))
_VERSION_1_3 = "TLS 1.3"


def looks_like(payload: bytes) -> bool:
    return bool(_RECORD_START.match(payload))


def parse(pipe: Pipe) -> Reading[None]:
    """Reads on to the end of the connection, since a record's meaning depends on those before."""
    encrypted, handshake = False, bytearray()
    while True:
        yield from pipe.wait()
        pipe.announce("tls")
        header = yield from pipe.peek(5)
        pipe.announce("tls")  # a later frame, if the header was split
        if len(header) < 5 or not looks_like(header):
            pipe.emit(Message("tls", "Continuation Data", pipe.drain(), []))
            continue
        kind, length = header[0], int.from_bytes(header[3:])
        record = yield from pipe.take(5 + length)
        is_opaque = kind == _APPLICATION_DATA and _VERSION_1_3 in pipe.notes
        fields: Fields = [
            ("tls.record", record),
            ("tls.record.opaque_type" if is_opaque else "tls.record.content_type", kind),
            ("tls.record.version", int.from_bytes(header[1:3])),
            ("tls.record.length", length),
        ]
        if kind != _HANDSHAKE:
            summary = _content(kind, record[5:], fields)
            encrypted |= kind == _CHANGE_CIPHER_SPEC and _VERSION_1_3 not in pipe.notes
        elif encrypted or (handshake + record[5:6] or b"\0")[0] not in _HANDSHAKES:
            fields.append(("tls.handshake", record[5:]))
            summary = "Encrypted Handshake Message"
        else:
            handshake += record[5:]
            summary = _handshakes(handshake, fields, pipe.notes)
        pipe.emit(Message("tls", summary, record, fields))


def _content(kind: int, content: bytes, fields: Fields) -> str:
    if kind == _CHANGE_CIPHER_SPEC:
        fields.append(("tls.change_cipher_spec", content))
        return "Change Cipher Spec"
    if kind == _ALERT:
        fields.append(("tls.alert_message", content))
        return "Alert"
    if kind == _APPLICATION_DATA:
        fields.append(("tls.app_data", content))
        return "Application Data"
    fields.append(("tls.heartbeat_message", content))
    if len(content) < 3 or content[0] not in _HEARTBEATS:
        return "Encrypted Heartbeat"
    claimed = int.from_bytes(content[1:3])
    fields += [
        ("tls.heartbeat_message.type", content[0]),
        ("tls.heartbeat_message.payload_length", claimed),
    ]
    return f"Heartbeat {_HEARTBEATS[content[0]]} payload_length={claimed} record={len(content)}"


def _handshakes(pending: bytearray, fields: Fields, notes: set[str]) -> str:
    """Take the whole handshake messages off the front of `pending`."""
    names = []
    while len(pending) >= (size := 4 + int.from_bytes(pending[1:4])):
        kind, body = pending[0], bytes(pending[4:size])
        del pending[:size]
        fields += [("tls.handshake", body), ("tls.handshake.type", kind)]
        name = _HANDSHAKES.get(kind, "Handshake")
        if kind in (_CLIENT_HELLO, _SERVER_HELLO):
            name += _hello(kind, body, fields, notes)
        names.append(name)
    return ", ".join(names) or "Handshake Fragment"


def _hello(kind: int, body: bytes, fields: Fields, notes: set[str]) -> str:
    fields.append(("tls.handshake.version", int.from_bytes(body[:2])))
    _, rest = _vector(body[34:], 1)  # the session id
    suites, rest = _vector(rest, 2) if kind == _CLIENT_HELLO else (rest[:2], rest[2:])
    rest = _vector(rest, 1)[1] if kind == _CLIENT_HELLO else rest[1:]  # compression
    fields += [("tls.handshake.ciphersuite", suite) for suite in _pairs(suites)]
    offered: list[tuple[int, bytes]] = []
    extensions, server_name = _vector(rest, 2)[0], ""
    while extensions:
        extension = int.from_bytes(extensions[:2])
        content, extensions = _vector(extensions[2:], 2)
        fields.append(("tls.handshake.extension.type", extension))
        offered.append((extension, content))
        if extension == _SERVER_NAME and content:
            fields.append(("tls.handshake.extensions_server_name", content[5:]))
            server_name = f" SNI={escaped(content[5:], 255)}"
        elif extension == _SUPPORTED_VERSIONS and kind == _SERVER_HELLO:
            notes.add(_VERSION_1_3)
    lists = [_pairs(body[:2]), _pairs(suites), [extension for extension, _ in offered]]
    if kind == _CLIENT_HELLO:
        contents = dict(offered)
        lists += [_pairs(contents.get(_GROUPS, b"")[2:]), [*contents.get(_POINT_FORMATS, b"")[1:]]]
    fields += _fingerprint("ja3" if kind == _CLIENT_HELLO else "ja3s", lists)
    return server_name


def _fingerprint(name: str, lists: list[list[int]]) -> Fields:
    text = ",".join("-".join(str(n) for n in each if n not in _GREASE) for each in lists).encode()
    digest = hashlib.md5(text, usedforsecurity=False).hexdigest().encode()
    return [(f"tls.handshake.{name}", digest), (f"tls.handshake.{name}_full", text)]


def _pairs(data: bytes) -> list[int]:
    return [int.from_bytes(data[at : at + 2]) for at in range(0, len(data), 2)]


def _vector(data: bytes, width: int) -> tuple[bytes, bytes]:
    """What a length of `width` bytes announces, and what follows it."""
    end = width + int.from_bytes(data[:width])
    return data[width:end], data[end:]
