"""TLS as a given library speaks it to a given site: hellos, fingerprints and certificates."""

import hashlib
import time
from functools import cache, lru_cache
from typing import NamedTuple

from blueteam_env.world.dice import Dice
from blueteam_env.world.sites import FACTS
from blueteam_env.world.wire import tls
from blueteam_env.world.wire.dialogue import Message, answer, ask
from blueteam_env.world.wire.filler import filler
from blueteam_env.world.wire.tls import TLS_1_0, TLS_1_2, der, handshake_record, record, sized
from blueteam_env.world.wordlists import table

_SERVER_NAME, _GROUPS, _ALPN, _KEY_SHARE = "0000", "000a", "0010", "0033"
_QUIC_PARAMETERS = bytes.fromhex("00390006010480007530")  # an idle timeout
_SEQUENCE, _SET, _INTEGER, _BITS, _TEXT, _TIME = 0x30, 0x31, 0x02, 0x03, 0x0C, 0x17
_COMMON_NAME, _ORGANISATION = bytes.fromhex("0603550403"), bytes.fromhex("060355040a")
_RSA = bytes.fromhex("300d06092a864886f70d0101010500")
_SHA256_WITH_RSA = bytes.fromhex("300d06092a864886f70d01010b0500")
_VALID_FOR = 397 * 86400


class Certificate(NamedTuple):
    """It is self-signed if it has no `issuer`."""

    name: str
    owner: str | None
    issuer: str | None
    issued: int  # seconds since 1970

    @property
    def subject(self) -> str:
        return f"CN={self.name}" + (f",O={self.owner}" if self.owner else "")

    @property
    def signer(self) -> str:
        return f"CN={self.issuer}" if self.issuer else self.subject


@lru_cache(4096)
def library_of(program: str) -> str:
    known: dict[str, str] = table(FACTS)["programs"]
    usual = ("schannel", "schannel", "openssl", "go", "chromium")
    chosen = usual[hashlib.sha256(program.encode()).digest()[0] % len(usual)]
    return next((name for name, users in known.items() if program in users.split()), chosen)


@cache
def ja3(library: str, *, has_name: bool, is_quic: bool = False) -> str:
    facts = table(FACTS)["libraries"][library]
    extensions = [each for each in facts["extensions"].split() if has_name or each != _SERVER_NAME]
    lists = (facts["suites"], "".join(extensions) + "0039" * is_quic, facts["groups"])
    numbers = ("-".join(str(int(x[at : at + 4], 16)) for at in range(0, len(x), 4)) for x in lists)
    return hashlib.md5(f"771,{','.join(numbers)},0".encode(), usedforsecurity=False).hexdigest()


def client_hello(dice: Dice, library: str, name: str, *, is_quic: bool = False) -> bytes:
    """The handshake message's body."""
    facts, noise = table(FACTS)["libraries"][library], dice.noise(96)
    varying = {
        _GROUPS: sized(bytes.fromhex(facts["groups"])),
        _KEY_SHARE: sized(b"\0\x1d" + sized(noise[:32])),
    } | ({_ALPN: sized(b"\x02h3")} if is_quic else {})
    fixed = table(FACTS)["extensions"]
    extensions = b"".join(
        tls.server_name_extension(name)
        if each == _SERVER_NAME
        else bytes.fromhex(each) + sized(varying.get(each) or bytes.fromhex(fixed.get(each, "")))
        for each in facts["extensions"].split()
    )
    session, suites = sized(b"" if is_quic else noise[64:], 1), bytes.fromhex(facts["suites"])
    rest = sized(suites) + b"\x01\0" + sized(extensions + _QUIC_PARAMETERS * is_quic)
    return TLS_1_2 + noise[32:64] + session + rest


def server_hello(dice: Dice, session: bytes) -> bytes:
    """The body of TLS 1.3's."""
    noise = dice.noise(64)
    extensions = bytes.fromhex("002b0002030400330024001d0020") + noise[32:]
    return TLS_1_2 + noise[:32] + sized(session, 1) + b"\x13\x01\0" + sized(extensions)


def opening(dice: Dice, library: str, name: str, shown: Certificate | None) -> list[Message]:
    """A handshake, and the first record each way. With a certificate shown, it is TLS 1.2."""
    hello = client_hello(dice, library, name)
    first = ask(handshake_record(1, hello, TLS_1_0))
    request, reply = (tls.data(dice, dice.integer(60, 190)) for _ in range(2))
    if shown is None:
        flight = handshake_record(2, server_hello(dice, hello[35:67])) + tls.CHANGE_CIPHER_SPEC
        finished = tls.CHANGE_CIPHER_SPEC + tls.data(dice, 58)
        secret = tls.data(dice, dice.integer(900, 1250))
        return [first, answer(flight + secret), ask(finished + request), answer(reply)]
    share = sized(dice.noise(32), 1)
    bodies = {
        2: TLS_1_2 + dice.noise(32) + b"\0\xc0\x2f\0" + sized(bytes.fromhex("ff01000100")),
        11: sized(sized(_encoded(shown), 3), 3),
        12: b"\x03\0\x1d" + share + b"\x08\x04" + sized(filler(dice, 256)),
        14: b"",
    }
    # Wireshark takes a record that begins like a handshake message for one in the clear.
    mine, theirs = (
        tls.CHANGE_CIPHER_SPEC + record(b"\x16", b"\xe7" + filler(dice, 39)) for _ in range(2)
    )
    return [
        first,
        answer(b"".join(handshake_record(kind, body) for kind, body in bodies.items())),
        ask(handshake_record(16, sized(dice.noise(32), 1)) + mine + request),
        answer(theirs + reply),
    ]


def _name(common: str, organisation: str | None) -> bytes:
    parts = ((_ORGANISATION, organisation), (_COMMON_NAME, common))
    names = (der(_SEQUENCE, oid, der(_TEXT, text.encode())) for oid, text in parts if text)
    return der(_SEQUENCE, *(der(_SET, each) for each in names))


@lru_cache(1024)
def _encoded(certificate: Certificate) -> bytes:
    """A well-formed X.509 certificate whose key and signature are noise."""
    dice, subject = Dice(repr(certificate).encode()), _name(certificate.name, certificate.owner)
    issuer = _name(certificate.issuer, None) if certificate.issuer else subject
    dates = (time.gmtime(certificate.issued + each) for each in (0, _VALID_FOR))
    validity = [der(_TIME, time.strftime("%y%m%d%H%M%SZ", each).encode()) for each in dates]
    key = der(_SEQUENCE, der(_INTEGER, b"\0\xc1", dice.noise(255)), der(_INTEGER, b"\x01\0\x01"))
    signed = der(
        _SEQUENCE,
        der(_INTEGER, b"\x41", dice.noise(8)),
        _SHA256_WITH_RSA,
        issuer,
        der(_SEQUENCE, *validity),
        subject,
        der(_SEQUENCE, _RSA, der(_BITS, b"\0", key)),
    )
    return der(_SEQUENCE, signed, _SHA256_WITH_RSA, der(_BITS, b"\0", dice.noise(256)))
