"""SSH: the key exchange in the clear (RFC 4253), then ciphertext of telling sizes."""

import hashlib
from functools import cache

from blueteam_env.world.dice import Dice
from blueteam_env.world.wire.dialogue import SECOND, Message, answer, ask
from blueteam_env.world.wire.filler import filler
from blueteam_env.world.wordlists import table

_KEXINIT, _NEWKEYS, _ECDH_INIT, _ECDH_REPLY = b"\x14", b"\x15", b"\x1e", b"\x1f"
_FAILURE_SIZE, _SUCCESS_SIZE = 52, 28


def software(kind: str) -> list[str]:
    """The versions that "servers", people's "clients" or scripts' "libraries" announce."""
    return list(table("data/ssh.toml")[kind])


def handshake(
    dice: Dice, client_software: str, server_ip: str, server_software: str | None = None
) -> list[Message]:
    """All that comes before the first attempt to log in. By default the address picks a server."""
    servers = software("servers")
    server_software = server_software or servers[sum(server_ip.encode()) % len(servers)]
    noise = dice.noise(160)
    host_key = _string(b"ssh-ed25519") + _string(_host_key(server_ip))
    signature = _string(b"ssh-ed25519") + _string(noise[:64])
    reply = _ECDH_REPLY + _string(host_key) + _string(noise[64:96]) + _string(signature)
    return [
        ask(f"SSH-2.0-{client_software}\r\n".encode()),
        answer(f"SSH-2.0-{server_software}\r\n".encode()),
        ask(_packet(_KEXINIT + noise[96:112] + _algorithms())),
        answer(_packet(_KEXINIT + noise[112:128] + _algorithms())),
        ask(_packet(_ECDH_INIT + _string(noise[128:]))),
        answer(_packet(reply) + _packet(_NEWKEYS)),
        ask(_packet(_NEWKEYS) + filler(dice, 44)),
        answer(filler(dice, 44)),
    ]


def login(dice: Dice, *, accepted: bool, pause_us: int = 0) -> list[Message]:
    """One password. A refusal comes after PAM's delay of about two seconds."""
    guess = ask(filler(dice, 84 + 8 * dice.integer(0, 2)), pause_us)
    if accepted:
        return [guess, answer(filler(dice, _SUCCESS_SIZE))]
    return [guess, answer(filler(dice, _FAILURE_SIZE), int(SECOND * dice.uniform(1.7, 2.4)))]


def _string(body: bytes) -> bytes:
    return len(body).to_bytes(4) + body


def _packet(payload: bytes) -> bytes:
    padding = 4 + -(len(payload) + 9) % 8
    return _string(bytes([padding]) + payload + bytes(padding))


def _host_key(ip: str) -> bytes:
    return hashlib.sha256(ip.encode()).digest()


@cache
def _algorithms() -> bytes:
    offer = table("data/ssh.toml")["algorithms"]
    both_ways = [offer[kind] for kind in ("ciphers", "macs", "compression") for _ in range(2)]
    lists = [offer["key_exchange"], offer["host_keys"], *both_ways, "", ""]
    return b"".join(_string(names.encode()) for names in lists) + bytes(5)
