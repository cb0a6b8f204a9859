"""TLS handshakes, application data and heartbeats. The ciphertext is filler."""

from functools import lru_cache

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import Message, answer, ask
from blueteam_env.scenarios.packet.protocols.filler import filler

TLS_1_0, TLS_1_1, TLS_1_2 = b"\x03\x01", b"\x03\x02", b"\x03\x03"
HEARTBEAT_REQUEST, HEARTBEAT_RESPONSE = 1, 2
LARGEST_RECORD = 1 << 14
_HANDSHAKE, _APPLICATION_DATA, _HEARTBEAT = b"\x16", b"\x17", b"\x18"
_CHANGE_CIPHER_SPEC = b"\x14\x03\x03\x00\x01\x01"
_SMALLEST_RECORD = 6

_MODERN_SUITES = bytes.fromhex("130113021303c02bc02fc02cc030cca9cca8c013c014009c009d002f0035")
_OLD_SUITES = bytes.fromhex("c014c00a00390038c00fc0050035c012c008000ac013c00900330032002f00ff")
_MODERN_EXTENSIONS = bytes.fromhex(
    "000a00080006001d00170018"  # supported groups
    "000d000a00080403080404010503"  # signature algorithms
    "0010000e000c02683208687474702f312e31"  # ALPN: h2, http/1.1
    "002b00050403040303"  # supported versions: 1.3, 1.2
    "003300260024001d0020"  # a key share, whose 32 bytes follow
)
_SERVER_EXTENSIONS = bytes.fromhex("002b0002030400330024001d0020")  # likewise
_HEARTBEAT_EXTENSIONS = bytes.fromhex("ff01000100000f000101")  # renegotiation info, heartbeat


def handshake(dice: Dice, server_name: str, certificate_size: int = 1100) -> list[Message]:
    """TLS 1.3, in which the certificate is encrypted. An empty name sends no SNI."""
    noise = dice.noise(160)
    session = _sized(noise[:32], 1)
    extensions = _server_name(server_name) + _MODERN_EXTENSIONS + noise[32:64]
    hello = noise[64:96] + session + _sized(_MODERN_SUITES) + b"\x01\x00" + _sized(extensions)
    reply = noise[96:128] + session + b"\x13\x01\x00" + _sized(_SERVER_EXTENSIONS + noise[128:])
    return [
        ask(_message(1, TLS_1_2 + hello, TLS_1_0)),
        answer(_message(2, TLS_1_2 + reply) + _CHANGE_CIPHER_SPEC + data(dice, certificate_size)),
        ask(_CHANGE_CIPHER_SPEC + data(dice, 58)),
    ]


def heartbeat_hellos(dice: Dice, server_name: str, version: bytes) -> list[Message]:
    """The hellos of an older TLS, in which both sides offer the heartbeat extension."""
    extensions = _sized(_HEARTBEAT_EXTENSIONS)
    hello = version + dice.noise(32) + b"\0" + _sized(_OLD_SUITES) + b"\x01\x00" + extensions
    reply = version + dice.noise(32) + b"\0\x00\x35\0" + extensions
    chain = _sized(_sized(_certificate(server_name), 3), 3)
    flight = [_message(kind, body, version) for kind, body in ((2, reply), (11, chain), (14, b""))]
    return [ask(_message(1, hello, version)), answer(b"".join(flight))]


def key_exchange(dice: Dice) -> list[Message]:
    """What completes a TLS 1.2 handshake after `heartbeat_hellos`."""
    secret = _message(16, _sized(filler(dice, 256)))
    finished = [_CHANGE_CIPHER_SPEC + _record(_HANDSHAKE, b"\xe7" + filler(dice, 63)) for _ in "cs"]
    return [ask(secret + finished[0]), answer(finished[1])]


def heartbeat(kind: int, claimed: int, payload: bytes, version: bytes) -> bytes:
    """A heartbeat in the clear, which says that its payload is `claimed` bytes long."""
    return _record(_HEARTBEAT, bytes([kind]) + claimed.to_bytes(2) + payload, version)


def encrypted_heartbeat(dice: Dice) -> bytes:
    # Wireshark takes a record that begins like a request or a response for one in the clear.
    return _record(_HEARTBEAT, bytes([dice.integer(3, 255)]) + filler(dice, 79))


def data(dice: Dice, size: int) -> bytes:
    """Application data records that take about `size` bytes on the wire."""
    whole, rest = divmod(size, LARGEST_RECORD + 5)
    lengths = [LARGEST_RECORD] * whole + [max(rest, _SMALLEST_RECORD) - 5]
    return b"".join([_record(_APPLICATION_DATA, filler(dice, length)) for length in lengths])


def session(call: Call, server_name: str) -> list[Message]:
    """A handshake, then the row's turns and bytes as application data."""
    certificate_size = min(call.received(4000) * call.turns // 2, 1100)
    messages = handshake(call.dice, server_name, certificate_size)
    sent = call.sent(400, spent=len(messages[0].data) + len(messages[2].data))
    received = call.received(1200, spent=len(messages[1].data))
    finished = messages.pop().data  # it travels with the first request
    for turn in range(call.turns):
        messages.append(ask(finished + data(call.dice, sent), call.thinking(turn)))
        messages.append(answer(data(call.dice, received)))
        finished = b""
    return messages


def _sized(body: bytes, width: int = 2) -> bytes:
    return len(body).to_bytes(width) + body


def _record(kind: bytes, body: bytes, version: bytes = TLS_1_2) -> bytes:
    return kind + version + len(body).to_bytes(2) + body


def _message(kind: int, body: bytes, version: bytes = TLS_1_2) -> bytes:
    return _record(_HANDSHAKE, bytes([kind]) + _sized(body, 3), version)


def _server_name(name: str) -> bytes:
    return b"\0\0" + _sized(_sized(b"\0" + _sized(name.encode()))) if name else b""


def _der(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    width = (len(body).bit_length() + 7) // 8
    length = (
        bytes([len(body)]) if len(body) < 128 else bytes([128 + width]) + len(body).to_bytes(width)
    )
    return bytes([tag]) + length + body


@lru_cache(maxsize=8)
def _certificate(name: str) -> bytes:
    """A well-formed X.509 certificate whose key and signature are noise."""
    dice = Dice(name.encode())
    sequence, integer, bits = 0x30, 0x02, 0x03
    rsa = bytes.fromhex("300d06092a864886f70d0101010500")
    sha256_with_rsa = bytes.fromhex("300d06092a864886f70d01010b0500")
    common_name = _der(sequence, bytes.fromhex("0603550403"), _der(0x0C, name.encode()))
    subject = _der(sequence, _der(0x31, common_name))
    validity = _der(sequence, _der(0x17, b"140101000000Z"), _der(0x17, b"340101000000Z"))
    key = _der(sequence, _der(integer, b"\0\xc1", dice.noise(255)), _der(integer, b"\x01\0\x01"))
    key_info = _der(sequence, rsa, _der(bits, b"\0", key))
    serial = _der(integer, b"\x41", dice.noise(8))
    signed = _der(sequence, serial, sha256_with_rsa, subject, validity, subject, key_info)
    return _der(sequence, signed, sha256_with_rsa, _der(bits, b"\0", dice.noise(256)))
