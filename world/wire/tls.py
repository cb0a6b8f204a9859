"""TLS handshakes, application data and heartbeats. The ciphertext is filler."""

from functools import lru_cache

from blueteam_env.world.dice import Dice
from blueteam_env.world.wire.dialogue import Message, answer, ask
from blueteam_env.world.wire.filler import filler

TLS_1_0, TLS_1_1, TLS_1_2 = b"\x03\x01", b"\x03\x02", b"\x03\x03"
HEARTBEAT_REQUEST, HEARTBEAT_RESPONSE = 1, 2
LARGEST_RECORD = 1 << 14
_HANDSHAKE, _APPLICATION_DATA, _HEARTBEAT = b"\x16", b"\x17", b"\x18"
CHANGE_CIPHER_SPEC = b"\x14\x03\x03\x00\x01\x01"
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
    session = sized(noise[:32], 1)
    extensions = server_name_extension(server_name) + _MODERN_EXTENSIONS + noise[32:64]
    hello = noise[64:96] + session + sized(_MODERN_SUITES) + b"\x01\x00" + sized(extensions)
    reply = noise[96:128] + session + b"\x13\x01\x00" + sized(_SERVER_EXTENSIONS + noise[128:])
    return [
        ask(handshake_record(1, TLS_1_2 + hello, TLS_1_0)),
        answer(
            handshake_record(2, TLS_1_2 + reply) + CHANGE_CIPHER_SPEC + data(dice, certificate_size)
        ),
        ask(CHANGE_CIPHER_SPEC + data(dice, 58)),
    ]


def heartbeat_hellos(dice: Dice, server_name: str, version: bytes) -> list[Message]:
    """The hellos of an older TLS, in which both sides offer the heartbeat extension."""
    extensions = sized(_HEARTBEAT_EXTENSIONS)
    hello = version + dice.noise(32) + b"\0" + sized(_OLD_SUITES) + b"\x01\x00" + extensions
    reply = version + dice.noise(32) + b"\0\x00\x35\0" + extensions
    chain = sized(sized(_certificate(server_name), 3), 3)
    flight = [
        handshake_record(kind, body, version) for kind, body in ((2, reply), (11, chain), (14, b""))
    ]
    return [ask(handshake_record(1, hello, version)), answer(b"".join(flight))]


def key_exchange(dice: Dice) -> list[Message]:
    """What completes a TLS 1.2 handshake after `heartbeat_hellos`."""
    secret = handshake_record(16, sized(filler(dice, 256)))
    finished = [CHANGE_CIPHER_SPEC + record(_HANDSHAKE, b"\xe7" + filler(dice, 63)) for _ in "cs"]
    return [ask(secret + finished[0]), answer(finished[1])]


def heartbeat(kind: int, claimed: int, payload: bytes, version: bytes) -> bytes:
    """A heartbeat in the clear, which says that its payload is `claimed` bytes long."""
    return record(_HEARTBEAT, bytes([kind]) + claimed.to_bytes(2) + payload, version)


def encrypted_heartbeat(dice: Dice) -> bytes:
    # Wireshark takes a record that begins like a request or a response for one in the clear.
    return record(_HEARTBEAT, bytes([dice.integer(3, 255)]) + filler(dice, 79))


def data(dice: Dice, size: int) -> bytes:
    """Application data records that take about `size` bytes on the wire."""
    whole, rest = divmod(size, LARGEST_RECORD + 5)
    lengths = [LARGEST_RECORD] * whole + [max(rest, _SMALLEST_RECORD) - 5]
    return b"".join([record(_APPLICATION_DATA, filler(dice, length)) for length in lengths])


def sized(body: bytes, width: int = 2) -> bytes:
    return len(body).to_bytes(width) + body


def record(kind: bytes, body: bytes, version: bytes = TLS_1_2) -> bytes:
    return kind + version + len(body).to_bytes(2) + body


def handshake_record(kind: int, body: bytes, version: bytes = TLS_1_2) -> bytes:
    return record(_HANDSHAKE, bytes([kind]) + sized(body, 3), version)


def server_name_extension(name: str) -> bytes:
    return b"\0\0" + sized(sized(b"\0" + sized(name.encode()))) if name else b""


def der(tag: int, *parts: bytes) -> bytes:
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
    common_name = der(sequence, bytes.fromhex("0603550403"), der(0x0C, name.encode()))
    subject = der(sequence, der(0x31, common_name))
    validity = der(sequence, der(0x17, b"140101000000Z"), der(0x17, b"340101000000Z"))
    key = der(sequence, der(integer, b"\0\xc1", dice.noise(255)), der(integer, b"\x01\0\x01"))
    key_info = der(sequence, rsa, der(bits, b"\0", key))
    serial = der(integer, b"\x41", dice.noise(8))
    signed = der(sequence, serial, sha256_with_rsa, subject, validity, subject, key_info)
    return der(sequence, signed, sha256_with_rsa, der(bits, b"\0", dice.noise(256)))
