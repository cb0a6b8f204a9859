"""SSH: the banner and the key exchange, after which all is ciphertext."""

import re

from blueteam_env.evidence.packets.protocols.pipe import Message, Pipe, Reading
from blueteam_env.evidence.packets.text import escaped

_NEWLINE = re.compile(rb"\n")
_NEW_KEYS = 21
_MESSAGES = {
    1: "Disconnect",
    20: "Key Exchange Init",
    _NEW_KEYS: "New Keys",
    30: "Diffie-Hellman Init",
    31: "Diffie-Hellman Reply",
}
_MAX_PACKET = 35_000


def parse(pipe: Pipe) -> Reading[None]:
    pipe.announce("ssh")
    if (yield from pipe.peek(4)) == b"SSH-":
        banner = (yield from pipe.take_through(_NEWLINE)).rstrip()
        pipe.emit(Message("ssh", escaped(banner, 255), banner, [("ssh.protocol", banner)]))
        yield from _key_exchange(pipe)
    while True:
        yield from pipe.wait()
        pipe.emit(Message("ssh", "Encrypted packet", pipe.drain(), []))


def _key_exchange(pipe: Pipe) -> Reading[None]:
    code = 0
    while code != _NEW_KEYS:
        yield from pipe.wait()
        pipe.announce("ssh")
        length = int.from_bytes((yield from pipe.peek(4)))
        if not 2 <= length <= _MAX_PACKET:
            return
        packet = yield from pipe.take(4 + length)
        code = int.from_bytes(packet[5:6])
        pipe.emit(Message("ssh", _MESSAGES.get(code, f"Message {code}"), packet, []))
