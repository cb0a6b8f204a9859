"""Which characters each part of a regex matches. RE2 is asked, since dialects differ."""

import sys
from functools import cache
from itertools import chain

from blueteam_env.evidence.gateway.syntax import Character, Group, Node, Repeat, parse
from blueteam_env.evidence.regex import compile_regex

Ranges = tuple[tuple[int, int], ...]  # of code points, both ends included
_MAX_DEPTH = 50


class InexpressibleError(ValueError):
    """A server cannot be made to do what a rule does. The message says why."""


def tree(source: str) -> Group:
    """A regex's structure, if it is shallow enough to be walked."""
    root = parse(source)
    level: list[Node] = [root]
    for _ in range(_MAX_DEPTH):
        level = [child for node in level for child in _children(node)]
    if level:
        raise InexpressibleError(f"it is nested more than {_MAX_DEPTH} deep")
    return root


@cache
def ranges(character: Character) -> Ranges:
    if character.source == r"\C":
        raise InexpressibleError(r"\C matches part of a character")
    flags = "".join(sorted(character.flags & {"i", "s"}))
    runs = compile_regex(f"(?{flags}:{character.source})+").finditer(_every_character())
    return tuple((ord(run[0]), ord(run[-1])) for run in (match[0].decode() for match in runs))


def _children(node: Node) -> list[Node]:
    if isinstance(node, Group):
        return list(chain.from_iterable(node.branches))
    return [node.node] if isinstance(node, Repeat) else []


@cache
def _every_character() -> bytes:
    return "".join(map(chr, range(sys.maxunicode + 1))).encode(errors="ignore")
