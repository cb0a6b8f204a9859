"""Shows bytes from the wire as text that cannot pass for anything else."""

import re

_TEXT = bytes(range(32, 127)) + b"\t\r\n"
_SAMPLE = 256
_STRINGS = re.compile(rb"[ -~]{10,}")


def escaped(data: bytes, limit: int | None = None) -> str:
    """One line of ASCII, cut after `limit` characters."""
    text = data[: limit and limit + 1].decode("latin-1").encode("unicode_escape").decode()
    return shortened(text, limit) if limit else text


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def is_text(data: bytes) -> bool:
    sample = data[:_SAMPLE]
    return len(sample.translate(None, _TEXT)) * 8 <= len(sample)


def preview(data: bytes, limit: int) -> str:
    """The start of a payload: its first line, or a few bytes in hexadecimal."""
    if is_text(data):
        return escaped(data.partition(b"\r\n")[0] or data, limit)
    return f"0x{data[:6].hex()}{'...' * (len(data) > 6)}"


def strings(data: bytes) -> list[bytes]:
    """The runs of text in binary data that are too long to be chance."""
    return _STRINGS.findall(data)
