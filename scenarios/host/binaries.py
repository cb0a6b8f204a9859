"""Bytes that look like programs, archives and SSH keys. None of them can run or unlock anything."""

import base64
import hashlib
import struct
import tarfile
import zlib
from collections.abc import Iterable, Mapping

from blueteam_env.evidence.host.tree import File
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host.templates import data, fill

# An x86-64 header with no entry point and no segments: there is nothing to load.
_ELF_HEADER = b"\x7fELF\x02\x01\x01".ljust(16, b"\0") + struct.pack("<HHI", 3, 62, 1) + bytes(40)
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\x03"
_STORED_BLOCK = 0xFFFF


def program(dice: Dice, strings: Iterable[str] = ()) -> bytes:
    """An ELF file that shows these strings among the usual ones."""
    common = data("software")["strings"]
    symbols = [*common["linker"], *dice.sample(common["libc"], 5), *strings, common["compiler"]]
    table = "\0".join(symbols).encode()
    return b"\0".join([_ELF_HEADER, table, dice.noise(dice.integer(200, 900)), b""])


def tool(dice: Dice, name: str, vendor: str) -> bytes:
    """An honest agent or utility."""
    values = {"name": name, "vendor": vendor, "version": version(dice)}
    return _one_of(dice, "tools", values | {"port": dice.integer(1025, 9999)})


def implant(dice: Dice, controller: str) -> bytes:
    """A backdoor that answers to this address."""
    values = {"controller": controller, "port": dice.integer(1025, 9999)}
    return _one_of(dice, "implants", values | {"secret": dice.noise(6).hex()})


def version(dice: Dice) -> str:
    return f"{dice.integer(1, 7)}.{dice.integer(0, 19)}.{dice.integer(0, 9)}"


def public_key(dice: Dice) -> str:
    """The first two fields of an authorized_keys line."""
    blob = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + dice.noise(32)
    return f"ssh-ed25519 {base64.b64encode(blob).decode()}"


def fingerprint(key: str) -> str:
    """A public key as sshd logs it."""
    digest = hashlib.sha256(base64.b64decode(key.split()[1])).digest()
    return f"ED25519 SHA256:{base64.b64encode(digest).decode().rstrip('=')}"


def password_hash(dice: Dice) -> str:
    """A field of /etc/shadow, which is the hash of no password."""
    text = base64.b64encode(dice.noise(78), b"./").decode()
    return f"$6${text[:16]}${text[16:102]}"


def gzipped(content: bytes) -> bytes:
    """Gzip of stored blocks. Compressed bytes would differ from one zlib build to the next."""
    blocks = []
    for start in range(0, len(content) or 1, _STORED_BLOCK):
        block = content[start : start + _STORED_BLOCK]
        is_last = start + _STORED_BLOCK >= len(content)
        blocks.append(struct.pack("<?HH", is_last, len(block), len(block) ^ 0xFFFF) + block)
    return _GZIP_HEADER + b"".join(blocks) + struct.pack("<II", zlib.crc32(content), len(content))


def tarball(files: Mapping[str, File]) -> bytes:
    """A .tar.gz of these files."""
    parts = []
    for path, file in files.items():
        member = tarfile.TarInfo(path.lstrip("/"))
        member.size, member.mtime, member.mode = len(file.data), file.mtime, file.mode
        member.uname, member.gname = file.owner, file.group
        parts += [member.tobuf(tarfile.GNU_FORMAT), file.data, bytes(-len(file.data) % 512)]
    return gzipped(b"".join(parts) + bytes(1024))


def _one_of(dice: Dice, kind: str, values: Mapping[str, object]) -> bytes:
    return program(dice, [fill(each, values) for each in dice.pick(data("software")[kind])])
