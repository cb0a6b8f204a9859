"""Kerberos over TCP (RFC 4120), and the tokens by which Windows protocols prove an account."""

import struct
import time

from blueteam_env.world.dice import Dice
from blueteam_env.world.wire.dialogue import Message, answer, ask
from blueteam_env.world.wire.filler import filler
from blueteam_env.world.wire.tls import der, sized

AES, RC4 = 18, 23
_AS_REQ, _TGS_REQ, _AP_REQ, _ERROR = 10, 12, 14, 30
_PREAUTH_FAILED = 24
_GSS_KERBEROS = bytes.fromhex("06092a864886f7120102020100")
_NTLM_FLAGS = 0x00088205


def ticket_request(
    dice: Dice, at: float, realm: str, client: str, service: str, cipher: int, *, is_granted: bool
) -> list[Message]:
    """A request for a ticket and its answer. The service of a TGT is `krbtgt/REALM`."""
    is_first = service.startswith("krbtgt/")
    kind = _AS_REQ if is_first else _TGS_REQ
    proof = _sealed(dice, AES, 56) if is_first else _ap_request(dice, realm, f"krbtgt/{realm}")
    body = _fields(
        f0=der(0x03, bytes.fromhex("0040810010")),
        f1=_principal(client) if is_first else b"",
        f2=_text(realm),
        f3=_principal(service),
        f5=_time(2136422885),
        f7=_integer(dice.integer(1 << 24, (1 << 31) - 1)),
        f8=der(0x30, *map(_integer, (RC4,) if cipher == RC4 else (AES, 17, RC4))),
    )
    padata = der(0x30, _fields(f1=_integer(2 if is_first else 1), f2=der(0x04, proof)))
    request = der(0x60 | kind, _fields(f1=_integer(5), f2=_integer(kind), f3=padata, f4=body))
    granted = _fields(
        f0=_integer(5),
        f1=_integer(kind + 1),
        f3=_text(realm),
        f4=_principal(client),
        f5=_ticket(dice, realm, service, cipher),
        f6=_sealed(dice, AES, 120),
    )
    refused = _fields(
        f0=_integer(5),
        f1=_integer(_ERROR),
        f4=_time(at),
        f5=_integer(int(at % 1 * 1e6)),
        f6=_integer(_PREAUTH_FAILED),
        f9=_text(realm),
        f10=_principal(service),
    )
    reply = der(0x60 | kind + 1, granted) if is_granted else der(0x60 | _ERROR, refused)
    return [ask(sized(request, 4)), answer(sized(reply, 4))]


def kerberos_token(dice: Dice, realm: str, service: str) -> bytes:
    """It names the service, but not the account."""
    return der(0x60, _GSS_KERBEROS, _ap_request(dice, realm, service))


def ntlm_token(dice: Dice, domain: str, account: str, computer: str) -> bytes:
    """The last of NTLM's three messages, which names the account."""
    names = [each.encode("utf-16-le") for each in (domain, account, computer)]
    parts, offset, table = [bytes(24), dice.noise(24), *names, b""], 64, b""
    for part in parts:
        table += struct.pack("<HHI", len(part), len(part), offset)
        offset += len(part)
    return b"NTLMSSP\0\3\0\0\0" + table + struct.pack("<I", _NTLM_FLAGS) + b"".join(parts)


def _fields(**numbered: bytes) -> bytes:
    """A sequence of the fields f0, f1 and so on that are not empty."""
    return der(0x30, *(der(0xA0 | int(name[1:]), each) for name, each in numbered.items() if each))


def _integer(value: int) -> bytes:
    return der(0x02, value.to_bytes(value.bit_length() // 8 + 1))


def _text(text: str) -> bytes:
    return der(0x1B, text.encode())


def _time(at: float) -> bytes:
    return der(0x18, time.strftime("%Y%m%d%H%M%SZ", time.gmtime(at)).encode())


def _principal(name: str) -> bytes:
    parts = name.split("/")
    return _fields(f0=_integer(len(parts)), f1=der(0x30, *map(_text, parts)))


def _sealed(dice: Dice, cipher: int, size: int) -> bytes:
    return _fields(f0=_integer(cipher), f2=der(0x04, filler(dice, size)))


def _ticket(dice: Dice, realm: str, service: str, cipher: int) -> bytes:
    sealed = _sealed(dice, cipher, dice.integer(280, 420))
    return der(0x61, _fields(f0=_integer(5), f1=_text(realm), f2=_principal(service), f3=sealed))


def _ap_request(dice: Dice, realm: str, service: str) -> bytes:
    fields = _fields(
        f0=_integer(5),
        f1=_integer(_AP_REQ),
        f2=der(0x03, bytes(5)),
        f3=_ticket(dice, realm, service, AES),
        f4=_sealed(dice, AES, 110),
    )
    return der(0x60 | _AP_REQ, fields)
