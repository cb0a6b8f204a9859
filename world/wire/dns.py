"""DNS queries and their answers (RFC 1035)."""

import struct
from collections.abc import Sequence

from blueteam_env.world.dice import Dice
from blueteam_env.world.wire.dialogue import Message, answer, ask

A, CNAME, NULL, MX, TXT, AAAA = 1, 5, 10, 15, 16, 28
QUERY_OVERHEAD = 18  # a query's bytes besides the characters of its name
RECORD_OVERHEAD = 12  # an answer's bytes besides its data
_QUERY, _FOUND, _NO_SUCH_NAME = 0x0100, 0x8180, 0x8183
_NAME_IN_QUESTION = 0xC00C


def encode_name(name: str) -> bytes:
    return b"".join([bytes([len(label)]) + label for label in name.encode().split(b".")]) + b"\0"


def labels(characters: str, width: int = 63) -> str:
    """The characters, with dots that keep each label within `width`."""
    return ".".join(characters[at : at + width] for at in range(0, len(characters), width))


def address(ip: str) -> bytes:
    return bytes(map(int, ip.split(".")))


def lookup(
    dice: Dice, name: str, kind: int, records: Sequence[bytes], *, ttl: int, pause_us: int = 0
) -> list[Message]:
    """A query and its answer, which is NXDOMAIN if there are no records."""
    query_id = dice.integer(0, 0xFFFF)
    question = encode_name(name) + struct.pack("!HH", kind, 1)
    outcome = _FOUND if records else _NO_SUCH_NAME
    reply = struct.pack("!6H", query_id, outcome, 1, len(records), 0, 0) + question
    for record in records:
        reply += struct.pack("!HHHIH", _NAME_IN_QUESTION, kind, 1, ttl, len(record)) + record
    query = struct.pack("!6H", query_id, _QUERY, 1, 0, 0, 0) + question
    return [ask(query, pause_us), answer(reply)]


def over_tcp(messages: Sequence[Message]) -> list[Message]:
    return [each._replace(data=len(each.data).to_bytes(2) + each.data) for each in messages]
