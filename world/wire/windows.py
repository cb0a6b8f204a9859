"""How SMB 2, DCE/RPC, Remote Desktop and LDAP begin, up to where they are encrypted or bulky."""

import struct
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from blueteam_env.world.dice import Dice
from blueteam_env.world.wire.dialogue import Message, answer, ask
from blueteam_env.world.wire.filler import filler
from blueteam_env.world.wire.tls import der, sized

_NEGOTIATE, _SESSION_SETUP, _TREE_CONNECT, _CREATE = 0, 1, 3, 5
_LOGON_FAILURE = 0xC000006D
_DIALECT = 0x0302
_NDR = UUID("8a885d04-1ceb-11c9-9fe8-08002b104860").bytes_le + b"\2\0\0\0"
_BIND, _BIND_ACK, _AUTH3, _REQUEST, _RESPONSE = 11, 12, 16, 0, 2
_WRAP = bytes.fromhex("050406ff0010001c")  # how a Kerberos wrap token begins
_NTLM, _KERBEROS, _PRIVACY = 10, 16, 6


class Call(NamedTuple):
    """A remote procedure, with the names that Zeek gives it."""

    endpoint: str
    operation: str
    interface: str
    version: int
    number: int


ACTIVATION = Call(
    "IRemoteSCMActivator", "RemoteCreateInstance", "000001a0-0000-0000-c000-000000000046", 0, 4
)
REPLICATION = Call("drsuapi", "DRSGetNCChanges", "e3514235-4b06-11d1-ab04-00c04fc2dcd2", 4, 3)


class Opened(NamedTuple):
    name: str
    is_write: bool
    pause_us: int


def smb(dice: Dice, token: bytes, share: str | None, files: Sequence[Opened]) -> list[Message]:
    """A session on a share such as `\\\\FS01\\HR`, or with None a logon that fails."""
    session, messages = dice.integer(1 << 40, 1 << 46), list[Message]()

    def turn(command: int, request: bytes, reply: bytes, status: int = 0, pause: int = 0) -> None:
        number, tree = len(messages) // 2, int(command >= _TREE_CONNECT)
        for is_reply, body in enumerate((request, reply)):
            header = struct.pack(
                "<4sHHIHHIIQIIQ16x", b"\xfeSMB", 64, 1, status * is_reply, command, 1, is_reply,
                0, number, 0xFEFF, tree * (is_reply or command != _TREE_CONNECT),
                session * (command + is_reply > _SESSION_SETUP),
            )  # fmt: skip
            framed = sized(header + body, 4)
            messages.append(answer(framed) if is_reply else ask(framed, pause))

    offer = struct.pack("<HHHHI16s8xHH", 36, 2, 1, 0, 0x7F, dice.noise(16), 0x0210, _DIALECT)
    limits = (0x2F, 1 << 23, 1 << 23, 1 << 23)
    choice = struct.pack(
        "<HHHH16s4I16xHHIx", 65, 1, _DIALECT, 0, dice.noise(16), *limits, 128, 0, 0
    )
    turn(_NEGOTIATE, offer, choice)
    setup = struct.pack("<HBBIIHHQ", 25, 0, 1, 1, 0, 88, len(token), 0) + token
    turn(_SESSION_SETUP, setup, struct.pack("<H7x", 9), _LOGON_FAILURE * (share is None))
    if share is None:
        return messages
    path, kind = share.encode("utf-16-le"), 2 if share.endswith("IPC$") else 1
    tree = struct.pack("<HBxIII", 16, kind, 0, 0, 0x1F01FF)
    turn(_TREE_CONNECT, struct.pack("<HHHH", 9, 0, 72, len(path)) + path, tree)
    for file in files:
        name = file.name.encode("utf-16-le")
        access, disposition = (0x12019F, 5) if file.is_write else (0x120089, 1)
        create = struct.pack(
            "<HBBI16x5IHHII", 57, 0, 0, 2, access, 0x80, 7, disposition, 0x40, 120, len(name), 0, 0
        )
        opened = struct.pack("<HBBI48xI4x16s9x", 89, 0, 0, 1 + file.is_write, 0x20, dice.noise(16))
        turn(_CREATE, create + name, opened, pause=file.pause_us)
    return messages


def rpc(dice: Dice, token: bytes, call: Call, *, is_refused: bool) -> list[Message]:
    """A bind and, unless the account is refused, one sealed call."""
    is_ntlm = token.startswith(b"NTLMSSP")

    def pdu(kind: int, number: int, body: bytes, proof: bytes = b"") -> bytes:
        trailer = struct.pack("<BBxxI", _NTLM if is_ntlm else _KERBEROS, _PRIVACY, 0) + proof
        body += trailer if proof else b""
        return (
            struct.pack("<4BIHHI", 5, 0, kind, 3, 0x10, 16 + len(body), len(proof), number) + body
        )

    interface = UUID(call.interface).bytes_le + struct.pack("<I", call.version)
    bind = struct.pack("<HHIIHBx", 5840, 5840, 0, 1, 0, 1) + interface + _NDR
    accepted = struct.pack("<HHIH4sxxII", 5840, 5840, dice.integer(1, 1 << 16), 4, b"135", 1, 0)
    messages = [
        ask(pdu(_BIND, 1, bind, b"" if is_ntlm else token)),
        answer(pdu(_BIND_ACK, 1, accepted + _NDR)),
    ]
    messages += [ask(pdu(_AUTH3, 1, bytes(4), token))] if is_ntlm else []
    for kind, number in () if is_refused else ((_REQUEST, call.number), (_RESPONSE, 0)):
        signature = b"\1\0\0\0" + dice.noise(12) if is_ntlm else _WRAP + dice.noise(68)
        body = struct.pack("<IHH", 256, 0, number) + filler(dice, 256)
        messages.append(Message(kind == _REQUEST, pdu(kind, 2, body, signature)))
    return messages


def remote_desktop(account: str) -> list[Message]:
    """The negotiation, after which both sides speak TLS."""
    cookie = f"Cookie: mstshash={account}\r\n".encode()
    request = b"\xe0" + bytes(5) + cookie + struct.pack("<BBHI", 1, 0, 8, 3)
    confirm = b"\xd0\0\0\x12\x34\0" + struct.pack("<BBHI", 2, 0, 8, 2)
    mine, theirs = (b"\3\0" + (len(x) + 5).to_bytes(2) + sized(x, 1) for x in (request, confirm))
    return [ask(mine), answer(theirs)]


def ldap(token: bytes) -> list[Message]:
    """A bind. The searches that follow it are sealed."""
    number, empty = der(0x02, b"\1"), der(0x04)
    sasl = der(0xA3, der(0x04, b"GSS-SPNEGO"), der(0x04, token))
    return [
        ask(der(0x30, number, der(0x60, der(0x02, b"\3"), empty, sasl))),
        answer(der(0x30, number, der(0x61, der(0x0A, b"\0"), empty, empty))),
    ]
