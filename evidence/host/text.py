"""What a file's bytes look like to someone who reads or searches them."""

import io
import re
import struct
import zlib

from blueteam_env.evidence.compression import DamageError, decompressed, is_compressed

MAX_UNPACKED_BYTES = 256 << 20
GZIP_MAGIC = b"\x1f\x8b"
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\x03"
_STORED_BLOCK = 0xFFFF
_PIECE = 1 << 14  # characters
_STRINGS = re.compile(rb"[\t -~]{4,}")
# Whatever a terminal or `str.splitlines` would act on, apart from tab and newline.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def gzipped(content: bytes) -> bytes:
    """Gzip of stored blocks. Compressed bytes would differ from one zlib build to the next."""
    blocks = []
    for start in range(0, len(content) or 1, _STORED_BLOCK):
        block = content[start : start + _STORED_BLOCK]
        is_last = start + _STORED_BLOCK >= len(content)
        blocks.append(struct.pack("<?HH", is_last, len(block), len(block) ^ 0xFFFF) + block)
    return _GZIP_HEADER + b"".join(blocks) + struct.pack("<II", zlib.crc32(content), len(content))


def unpacked(data: bytes) -> bytes:
    """The contents of compressed data, up to the limit. Other or broken data is as it was."""
    if not is_compressed(data):
        return data
    try:
        return decompressed(io.BufferedReader(io.BytesIO(data))).read(MAX_UNPACKED_BYTES)
    except DamageError:
        return data


def readable(data: bytes) -> bytes:
    """Text as UTF-8 with its control characters escaped, or a binary's strings, one a line."""
    data = unpacked(data)
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) and b"\0\0\0" not in data:  # saved on Windows
        data = data.decode("utf-16", errors="replace").encode()
    # Written piece by piece, since a list of tiny pieces takes many times their size.
    shown = io.BytesIO()
    if b"\0" in data:
        shown.writelines(found[0] + b"\n" for found in _STRINGS.finditer(data))
    else:
        text = data.replace(b"\r\n", b"\n").decode(errors="backslashreplace")
        pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
        shown.writelines(_CONTROL.sub(_escape, piece).encode() for piece in pieces)
    return shown.getvalue()


def printable(name: str) -> str:
    """A path or an account's name, made safe to show within one line."""
    return _CONTROL.sub(_escape, name).replace("\n", "\\n").replace("\t", "\\t")


def _escape(control: re.Match[str]) -> str:
    return control[0].encode("unicode_escape").decode()
