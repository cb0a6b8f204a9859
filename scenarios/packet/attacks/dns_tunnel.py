"""Data carried in the names that an inside host looks up, and in their answers."""

from collections.abc import Callable

from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import Dialogue, Message
from blueteam_env.scenarios.packet.protocols import dns
from blueteam_env.scenarios.packet.protocols.filler import filler

_LONGEST_NAME = 250
_BASE32 = b"abcdefghijklmnopqrstuvwxyz012345" * 8  # maps any byte to iodine's alphabet


def iodine(call: Call) -> Dialogue:
    """iodine: Base32 upstream, and raw bytes downstream in NULL records."""
    return _tunnel(call, _base32, dns.NULL, lambda size: filler(call.dice, size))


def dnscat(call: Call) -> Dialogue:
    """dnscat2: hex both ways, in TXT records."""

    def text(size: int) -> bytes:
        characters = filler(call.dice, min(size // 2, 120)).hex().encode()
        return bytes([len(characters)]) + characters

    return _tunnel(call, bytes.hex, dns.TXT, text)


def dns_exfiltration(call: Call) -> Dialogue:
    """A script that sends a file as ordinary A queries, and needs nothing back."""
    encodings: list[Callable[[bytes], str]] = [_base32, bytes.hex]
    return _tunnel(call, call.usual(encodings), dns.A, lambda _: dns.address("0.0.0.0"))


def _tunnel(
    call: Call, encode: Callable[[bytes], str], kind: int, record: Callable[[int], bytes]
) -> Dialogue:
    dice = call.dice
    room = min(call.sent(160) - dns.QUERY_OVERHEAD, _LONGEST_NAME) - len(call.name) - 4
    downstream = max(call.received(260) - call.sent(160) - dns.RECORD_OVERHEAD, 18)
    messages: list[Message] = []
    for turn in range(call.turns):
        length = max(room, 36)
        name = f"{dns.labels(encode(dice.noise(length))[:length])}.{call.name}"
        reply = [record(min(downstream, 1000))]
        messages += dns.lookup(dice, name, kind, reply, ttl=0, pause_us=call.thinking(turn))
    return Dialogue(messages, telling=1)


def _base32(data: bytes) -> str:
    return data.translate(_BASE32).decode()
