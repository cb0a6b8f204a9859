"""An RE2 regex as PCRE for nginx, which cannot URL-decode a query.

So the regex is made to do it: each character of the rule becomes every way of sending that
character. The subject is the raw target with a mark, which no target can hold, where its path ends:
a space in place of the `?`, or a tab if there is no query. That tells a plus in the path from one
in the query, which is a space.
"""

import sys
from collections.abc import Iterable
from itertools import groupby

from blueteam_env.evidence.gateway.export.characters import (
    InexpressibleError,
    Ranges,
    ranges,
    tree,
)
from blueteam_env.evidence.regex.syntax import Anchor, Character, Group, Node, Repeat

_WORD = ((0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A))
_HEX = "[0-9A-Fa-f]"
_IN_PATH = r"\S*+\s"
_MOST_LISTED = 32  # characters outside ASCII that a class may hold, or lack
# UTF-8's first bytes, with how many more may follow.
_LEADS = ((range(0xC2, 0xE0), 1), (range(0xE0, 0xF0), 2), (range(0xF0, 0xF5), 3))
_FOLLOWERS = range(0x80, 0xC0)


def clearances(source: str, longest: int, *, routed: bool = False) -> list[str]:
    """Regexes that all match just when the rule's is not found in the target, as sent or decoded.

    nginx takes PCRE's giving up for no match. Put this way round, that refuses the request, so
    that padding cannot hide a payload. Alternatives are divided to keep within `longest`.

    With `routed`, the path is one that nginx has decoded, so white space may come before the mark.
    """

    def divided(branches: list[list[Node]], decoding: bool) -> list[str]:
        writer = _Writer(decoding=decoding, routed=routed)
        whole, half = writer.clearance(Group(branches)), len(branches) // 2
        if len(whole) <= longest or not half:
            return [whole]
        return divided(branches[:half], decoding) + divided(branches[half:], decoding)

    branches = tree(source).branches
    return divided(branches, decoding=False) + divided(branches, decoding=True)


class _Writer:
    """Writes one regex. Each distinct character's spellings are defined once, and then called."""

    def __init__(self, *, decoding: bool, routed: bool) -> None:
        self._decoding, self._routed = decoding, routed
        self._definitions: dict[str, int] = {}

    def clearance(self, root: Group) -> str:
        body = "(?s)" * self._routed + rf"\A(?!.*?{self._between_characters()}{self._node(root)})"
        return f"{body}(?(DEFINE){''.join(f'({each})' for each in self._definitions)})"

    def _between_characters(self) -> str:
        """Not within an escape or a UTF-8 sequence, nor past the mark at the end."""
        in_sequence = rf"(?<=[\x80-\xff]){self._byte(_FOLLOWERS)}"
        inside = [r"(?<=\x09)" + r"\z" * self._routed, in_sequence]
        if self._decoding:
            inside += [
                f"(?<=%){_HEX}{_HEX}",
                f"(?<=%{_HEX}){_HEX}",
                f"(?<=%[89A-Fa-f]{_HEX}){self._byte(_FOLLOWERS)}",
            ]
        return f"(?!{'|'.join(inside)})"

    def _node(self, node: Node) -> str:
        match node:
            case Character():
                return self._character(ranges(node))
            case Anchor():
                return self._anchor(node)
            case Group(branches):
                return _any("".join(map(self._node, branch)) for branch in branches)
            case Repeat(inner, least, most):
                if most is None and _can_be_one_repeat(inner):
                    raise InexpressibleError("a repeat of a repeat takes PCRE exponential time")
                return f"(?:{self._node(inner)}){{{least},{'' if most is None else most}}}"

    def _defined(self, text: str) -> str:
        return f"(?{self._definitions.setdefault(text, len(self._definitions) + 1)})"

    def _anchor(self, anchor: Anchor) -> str:
        by_line = self._decoding and "m" in anchor.flags and anchor.source in "^$"
        if anchor.source in ("^", r"\A"):
            return r"(?:\A|(?<=%0[Aa]))" if by_line else r"\A"
        if anchor.source in ("$", r"\z"):
            return r"(?=\x09?\z|%0[Aa])" if by_line else r"(?=\x09?\z)"
        before, after = r"(?<=\w)", r"\w"
        if self._decoding:
            escape = _escapes(_members(_WORD, range(128)))
            before, after = rf"(?:(?<={escape})|(?<=\w)(?<!%{_HEX}{_HEX}))", rf"\w|{escape}"
        edge = self._defined(f"{before}(?!{after})|(?!{before})(?={after})")
        return edge if anchor.source == r"\b" else f"(?!{edge})"

    def _character(self, matched: Ranges) -> str:
        codes = _members(matched, range(128))
        special = b"%+" if self._decoding else b""
        plain = [code for code in codes if code > 0x20 and code not in special]
        ways = [_class([0x20] * (ord("?") in codes) + plain), *self._beyond_ascii(matched)]
        if self._routed and (blank := _class([code for code in codes if code <= 0x20])):
            ways.append(f"{blank}(?={_IN_PATH})")
        if self._decoding:
            ways += [
                _escapes(codes),
                f"%(?!{_HEX}{_HEX})" * (ord("%") in codes),
                rf"\+(?={_IN_PATH})" * (ord("+") in codes),
                rf"\+(?!{_IN_PATH})" * (ord(" ") in codes),
            ]
        return self._defined("|".join(filter(None, ways)) or "(?!)")

    def _beyond_ascii(self, matched: Ranges) -> list[str]:
        held = [range(max(low, 128), high + 1) for low, high in matched]
        if sum(map(len, held)) <= _MOST_LISTED:
            return self._encoded(held)
        starts, ends = [128, *(each.stop for each in held if each)], [e.start for e in held if e]
        lacking = [range(*each) for each in zip(starts, [*ends, sys.maxunicode + 1], strict=True)]
        if sum(map(len, lacking)) > _MOST_LISTED:
            raise InexpressibleError("it has a class of many, but not all, non-ASCII characters")
        follower = self._byte(_FOLLOWERS)
        sequences = [f"{self._byte(leads)}{follower}{{0,{more}}}" for leads, more in _LEADS]
        anything = self._defined(f"(?>{'|'.join([*sequences, self._byte(range(0x80, 0x100))])})")
        exceptions = self._encoded(lacking)
        return [f"(?!{'|'.join(exceptions)}){anything}" if exceptions else anything]

    def _encoded(self, spans: Iterable[range]) -> list[str]:
        characters = (chr(code).encode(errors="ignore") for span in spans for code in span)
        return ["".join(self._byte([byte]) for byte in each) for each in characters if each]

    def _byte(self, codes: Iterable[int]) -> str:
        codes = list(codes)
        return _any([_class(codes), _escapes(codes)]) if self._decoding else _class(codes)


def literal(text: str) -> str:
    """A regex for this text that holds nothing to which nginx's configuration gives a meaning."""
    return "".join(map(_literal, text.encode()))


def _literal(byte: int) -> str:
    return chr(byte) if bytes([byte]).isalnum() else rf"\x{byte:02x}"


def _can_be_one_repeat(node: Node) -> bool:
    """Whether an endless repeat can be all that a node matches, as in `(a+b?|c)`."""
    if isinstance(node, Repeat):
        return node.most is None or _can_be_one_repeat(node.node)
    return isinstance(node, Group) and any(
        _can_be_one_repeat(each) and all(map(_is_optional, [*branch[:n], *branch[n + 1 :]]))
        for branch in node.branches
        for n, each in enumerate(branch)
    )


def _is_optional(node: Node) -> bool:
    return isinstance(node, Repeat) and not node.least


def _members(matched: Ranges, among: range) -> list[int]:
    return [code for code in among if any(low <= code <= high for low, high in matched)]


def _any(ways: Iterable[str]) -> str:
    return f"(?:{'|'.join(ways)})"


def _class(codes: list[int]) -> str:
    """A class of bytes, given in rising order; or nothing, if there are none."""
    runs = [
        [code for _, code in run] for _, run in groupby(enumerate(codes), lambda e: e[1] - e[0])
    ]
    spans = (_literal(run[0]) + f"-{_literal(run[-1])}" * (len(run) > 1) for run in runs)
    return f"[{''.join(spans)}]" if codes else ""


def _escapes(codes: list[int]) -> str:
    """These bytes percent-encoded; or nothing, if there are none."""
    firsts: dict[str, str] = {}  # first digits, by the second digits that go with them
    for first, members in groupby(codes, lambda code: code >> 4):
        seconds = _class([ord(f"{code & 15:x}") for code in members])
        firsts[seconds] = f"{firsts.get(seconds, '')}{first:x}"
    pairs = "|".join(f"[{first}]{seconds}" for seconds, first in firsts.items())
    return f"%(?i:{pairs})" if codes else ""
