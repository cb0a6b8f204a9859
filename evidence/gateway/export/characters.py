"""Which characters each part of a regex matches. RE2 is asked, since dialects differ."""

import sys
from functools import cache

from blueteam_env.evidence.regex import compile_regex
from blueteam_env.evidence.regex.syntax import Character, Group, extent, parse

Ranges = tuple[tuple[int, int], ...]  # of code points, both ends included
_MAX_DEPTH = 50


class InexpressibleError(ValueError):
    """A server cannot be made to do what a rule does. The message says why."""


def tree(source: str) -> Group:
    """A regex's structure, if it is shallow enough to be walked."""
    root = parse(source)
    if extent(root)[1] > _MAX_DEPTH:
        raise InexpressibleError(f"it is nested more than {_MAX_DEPTH} deep")
    return root


@cache
def ranges(character: Character) -> Ranges:
    if character.source == r"\C":
        raise InexpressibleError(r"\C matches part of a character")
    flags = "".join(sorted(character.flags & {"i", "s"}))
    runs = compile_regex(f"(?{flags}:{character.source})+").finditer(_every_character())
    return tuple((ord(run[0]), ord(run[-1])) for run in (match[0].decode() for match in runs))


@cache
def _every_character() -> bytes:
    return "".join(map(chr, range(sys.maxunicode + 1))).encode(errors="ignore")
