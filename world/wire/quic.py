"""QUIC version 1. Initial packets are protected as RFC 9001 says, so an analyser can open them."""

import hmac

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from blueteam_env.world.dice import Dice
from blueteam_env.world.wire.dialogue import Message, answer, ask
from blueteam_env.world.wire.filler import filler
from blueteam_env.world.wire.hellos import client_hello, server_hello
from blueteam_env.world.wire.tls import sized

_SALT = bytes.fromhex("38762cf7f55934b34d179ae6a4c80cadccbb7f0a")
_VERSION = b"\0\0\0\1"
_SMALLEST_INITIAL, _TAG = 1200, 16
_ACK_OF_FIRST = b"\x02\0\0\0\0"


def opening(dice: Dice, library: str, name: str) -> list[Message]:
    """A handshake, and a few datagrams of data."""
    first_id, client_id, server_id = (dice.noise(8) for _ in range(3))
    hello = _crypto(1, client_hello(dice, library, name, is_quic=True))
    reply = _ACK_OF_FIRST + _crypto(2, server_hello(dice, b""))
    messages = [
        ask(
            _initial(
                first_id, "client in", first_id, client_id, hello.ljust(_SMALLEST_INITIAL, b"\0")
            )
        ),
        answer(
            _initial(first_id, "server in", client_id, server_id, reply)
            + _handshake(dice, client_id, server_id, 1020)
        ),
        ask(_handshake(dice, server_id, client_id, 60)),
    ]
    for _ in range(dice.integer(1, 3)):
        pause = int(dice.skewed(1e3, 2e6))
        messages.append(ask(_short(dice, server_id, dice.integer(60, 500)), pause))
        messages.append(answer(_short(dice, client_id, dice.integer(100, 1200))))
    return [*messages, ask(_short(dice, server_id, 24))]


def _length(count: int) -> bytes:
    return (0x4000 | count).to_bytes(2)


def _crypto(kind: int, body: bytes) -> bytes:
    message = bytes([kind]) + sized(body, 3)
    return b"\x06\0" + _length(len(message)) + message


def _expand(secret: bytes, label: str, size: int) -> bytes:
    info = size.to_bytes(2) + sized(f"tls13 {label}".encode(), 1) + b"\0"
    return hmac.digest(secret, info + b"\1", "sha256")[:size]


def _initial(first_id: bytes, side: str, to: bytes, sender: bytes, frames: bytes) -> bytes:
    """The first packet of one side, whose number is 0."""
    secret = _expand(hmac.digest(_SALT, first_id, "sha256"), side, 32)
    key, nonce, mask_key = (
        _expand(secret, f"quic {name}", size)
        for name, size in (("key", 16), ("iv", 12), ("hp", 16))
    )
    middle = _VERSION + sized(to, 1) + sized(sender, 1) + b"\0" + _length(1 + len(frames) + _TAG)
    sealed = AESGCM(key).encrypt(nonce, frames, b"\xc0" + middle + b"\0")
    mask = Cipher(algorithms.AES(mask_key), modes.ECB()).encryptor().update(sealed[3:19])
    return bytes([0xC0 ^ mask[0] & 15]) + middle + mask[1:2] + sealed


def _handshake(dice: Dice, to: bytes, sender: bytes, size: int) -> bytes:
    header = bytes([0xE0 | dice.integer(0, 15)]) + _VERSION + sized(to, 1) + sized(sender, 1)
    return header + _length(size) + filler(dice, size)


def _short(dice: Dice, to: bytes, size: int) -> bytes:
    return bytes([0x40 | dice.integer(0, 31)]) + to + filler(dice, size)
