"""Honest traffic other than plain HTTP."""

import struct
from collections.abc import Callable

from blueteam_env.evidence.packets.record import UDP
from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import (
    HALF_OPEN,
    REFUSED,
    SECOND,
    UNANSWERED,
    Dialogue,
    Message,
    answer,
    ask,
    attempt,
)
from blueteam_env.scenarios.packet.protocols import dns, ssh, tls
from blueteam_env.scenarios.packet.protocols.filler import filler
from blueteam_env.scenarios.wordlists import table

_NTP_EPOCH = 2_208_988_800  # seconds from 1900 to 1970
_SMALLEST_HANDSHAKE = 330  # of the client's side of TLS


def secure(call: Call) -> Dialogue:
    """Anything inside TLS. A row too small for a handshake is the tail of an older session."""
    if call.sent(_SMALLEST_HANDSHAKE) * call.turns < _SMALLEST_HANDSHAKE and call.flow.measured:
        return opaque(call)
    return Dialogue(tls.session(call, call.name))


def secure_with_heartbeats(call: Call) -> Dialogue:
    """An old client that keeps its session alive with heartbeats, as they were meant."""
    dice = call.dice
    messages = tls.heartbeat_hellos(dice, call.name, tls.TLS_1_2) + tls.key_exchange(dice)
    messages += ask(tls.data(dice, call.sent(300))), answer(tls.data(dice, call.received(600)))
    for _ in range(call.turns):
        messages += (
            ask(tls.encrypted_heartbeat(dice), SECOND),
            answer(tls.encrypted_heartbeat(dice)),
        )
    return Dialogue(messages)


def shell(call: Call) -> Dialogue:
    """An SSH session that gets in, now and then at the second try, and then does some work."""
    dice, clients = call.dice, ssh.software("clients")
    messages = ssh.handshake(
        dice, clients[call.client.rtt_us % len(clients)], call.server.ip, call.banner
    )
    if call.turns > 1 and dice.chance(0.3):
        messages += ssh.login(dice, accepted=False, pause_us=3 * SECOND)
    messages += ssh.login(dice, accepted=True, pause_us=call.thinking(call.turns - 1))
    spent = [sum(len(m.data) for m in messages if m.forward is side) for side in (False, True)]
    sent, received = call.sent(36, spent=spent[True]), call.received(400, spent=spent[False])
    for turn in range(call.turns):
        messages.append(ask(filler(dice, max(sent, 36)), call.thinking(turn)))
        messages.append(answer(filler(dice, max(received, 36))))
    return Dialogue(messages)


def resolve(call: Call) -> Dialogue:
    """An address look-up. A second turn asks for IPv6."""
    dice = call.dice
    first = dns.address(call.flow.remark) if call.flow.remark else b"\x68" + filler(dice, 3)
    room = call.received() - len(call.name) - dns.QUERY_OVERHEAD
    messages: list[Message] = []
    for turn in range(call.turns):
        kind, record = (dns.AAAA, b"\x26\x06" + filler(dice, 14)) if turn % 2 else (dns.A, first)
        count = min(max(room // (dns.RECORD_OVERHEAD + len(record)), 1), 30)
        records = [record[:-1] + bytes([(record[-1] + n) % 256]) for n in range(count)]
        messages += dns.lookup(dice, call.name, kind, records, ttl=dice.pick((60, 300, 3600)))
    return Dialogue(messages)


def check_blocklist(call: Call) -> Dialogue:
    """The mail server asks whether a sender is listed: endless new names under one domain."""
    zone = call.usual(table("packet/data/customers.toml")["blocklists"])
    sender = ".".join(str(call.dice.integer(2, 223)) for _ in range(4))
    listed = [dns.address("127.0.0.2")] if call.dice.chance(0.2) else []
    return Dialogue(dns.lookup(call.dice, f"{sender}.{zone}", dns.A, listed, ttl=60))


def check_reputation(call: Call) -> Dialogue:
    """Antivirus on the workstations looks up files' hashes, which makes for long random names."""
    name = f"{call.dice.noise(16).hex()}.reputation.{call.name.partition('.')[2]}"
    return Dialogue(dns.lookup(call.dice, name, dns.TXT, [b"\x05clean"], ttl=600))


def set_clock(call: Call) -> Dialogue:
    """NTP."""
    messages: list[Message] = []
    for turn in range(call.turns):
        seconds = call.flow.start_us // SECOND + _NTP_EPOCH + turn
        now = struct.pack("!I", seconds & 0xFFFF_FFFF) + filler(call.dice, 4)
        messages.append(ask(b"\x23" + bytes(39) + now, call.thinking(turn)))
        messages.append(answer(b"\x24\x02\x06\xe9" + bytes(8) + filler(call.dice, 4) + now * 4))
    return Dialogue(messages)


def fail_to_connect(call: Call) -> Dialogue:
    """A stale bookmark, a service that is down, or a phone that has lost its signal."""
    listening = call.flow.dst_port in (80, 443)
    retried = (*UNANSWERED, UNANSWERED[0]._replace(pause_us=SECOND))
    return attempt(*(HALF_OPEN if listening else call.dice.pick((REFUSED, retried))))


def say_nothing(call: Call) -> Dialogue:
    """A connection that a browser opened in case it was needed."""
    return Dialogue(())


def opaque(call: Call) -> Dialogue:
    """A protocol that is not modelled. Most dissectors pass over what looks like TLS in silence."""
    samples = table("packet/data/services.toml")["datagrams"] if call.flow.protocol == UDP else {}
    if sample := samples.get(str(call.flow.dst_port)):
        message, least = sample
        return _turns(call, lambda size: bytes.fromhex(message).ljust(max(size, least), b"\0"))
    return _turns(call, lambda size: tls.data(call.dice, size))


def _turns(call: Call, make: Callable[[int], bytes]) -> Dialogue:
    sent, received = call.sent(120), call.received(200)
    datagrams = call.flow.protocol == UDP  # each of which must be sent, whatever its size
    messages = []
    for turn in range(call.turns):
        if sent or datagrams:
            messages.append(ask(make(sent), call.thinking(turn)))
        if received or datagrams:
            messages.append(answer(make(received)))
    return Dialogue(messages)
