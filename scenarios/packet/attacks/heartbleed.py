"""Heartbleed (CVE-2014-0160): heartbeats that claim more than they carry, and what leaks back."""

from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import Dialogue, answer, ask
from blueteam_env.scenarios.packet.protocols import http, tls
from blueteam_env.scenarios.packet.protocols.filler import filler

_HEADER, _PADDING = 3, 16
_OVERHEAD = 5 + _HEADER + _PADDING


def heartbleed(call: Call) -> Dialogue:
    """The probes go before the key exchange, as the public exploits send them, so in the clear."""
    version = call.usual((tls.TLS_1_0, tls.TLS_1_1, tls.TLS_1_2))
    messages = tls.heartbeat_hellos(call.dice, call.name, version)
    size = call.received(tls.LARGEST_RECORD, spent=len(messages[1].data)) - _OVERHEAD
    claimed = max(256, min(size, tls.LARGEST_RECORD - _HEADER - _PADDING))
    for turn in range(call.turns):
        probe = tls.heartbeat(tls.HEARTBEAT_REQUEST, claimed, b"", version)
        leak = _heap(call, claimed) + filler(call.dice, _PADDING)
        messages.append(ask(probe, call.thinking(turn)))
        messages.append(answer(tls.heartbeat(tls.HEARTBEAT_RESPONSE, claimed, leak, version)))
    return Dialogue(messages, telling=4)


def _heap(call: Call, size: int) -> bytes:
    """Freed memory: someone else's request, among keys, pointers and zeros."""
    dice, site = call.dice, call.site
    lines = http.head(call, "browser", dice.pick(site.pages), agent="Mozilla/5.0")
    stale = f"{lines}Cookie: {site.cookie}={dice.noise(13).hex()}\r\n"[dice.integer(4, 60) :]
    return (filler(dice, dice.integer(20, 90)) + stale.encode() + filler(dice, size // 4)).ljust(
        size, b"\0"
    )[:size]
