"""The structure of a regex that RE2 has already accepted."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

_TOKEN = re.compile(
    r"""
      \\Q (?P<quoted> .*? ) (?: \\E | \Z )
    | \(\? (?P<flags> [a-zA-Z-]* ) (?P<scope> [:)] )
    | (?P<open> \( (?: \?P?< [^>]* > )? )
    | (?P<close> \) )
    | (?P<bar> \| )
    | (?P<repeat> [*+?] | \{ (?: 0 | [1-9]\d{0,8} ) (?: , (?: 0 | [1-9]\d{0,8} )? )? \} ) \??
    | (?P<anchor> [$^] | \\[AzbB] )
    | (?P<several> \. | \\[dDsSwWC] | \\[pP] (?: \{ [^}]* \} | . )
        | \[ \^?+ (?: \] (?: - (?: \\. | [^]] ) )? )?+
          (?: \[:\^?[a-z]+:\] | \\[dDsSwW] | (?: \\. | [^]] ) (?: - (?: \\. | [^]] ) )? )*+ \] )
    | (?P<single> \\x (?: \{ [^}]* \} | .. ) | \\[0-7]{1,3} | \\. | . )
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_BOUNDS = {"*": "0,", "+": "1,", "?": "0,1"}


class Character(NamedTuple):
    """A literal or a class, as written, with the flags in force there."""

    source: str
    flags: frozenset[str]
    is_class: bool


class Anchor(NamedTuple):
    source: str
    flags: frozenset[str]


class Repeat(NamedTuple):
    node: "Node"
    least: int
    most: int | None


class Group(NamedTuple):
    branches: list[list["Node"]]


Node: TypeAlias = Character | Anchor | Repeat | Group


def parse(source: str, *, ignore_case: bool = True) -> Group:
    """`ignore_case` holds until a flag says otherwise."""
    groups, scopes = [Group([[]])], [frozenset("i" * ignore_case)]
    for token in _TOKEN.finditer(source):
        branch, flags = groups[-1].branches[-1], scopes[-1]
        if token["scope"] == ")":
            scopes[-1] = _changed(flags, token["flags"])
        elif token["scope"] or token["open"]:
            groups.append(Group([[]]))
            scopes.append(_changed(flags, token["flags"] or ""))
            branch.append(groups[-1])
        elif token["close"]:
            del groups[-1], scopes[-1]
        elif token["bar"]:
            groups[-1].branches.append([])
        elif repeat := token["repeat"]:
            least, comma, most = _BOUNDS.get(repeat, repeat.strip("{}")).partition(",")
            limit = (int(most) if most else None) if comma else int(least)
            branch[-1] = Repeat(branch[-1], int(least), limit)
        else:
            branch += _leaves(token, flags)
    return groups[0]


def breadth(root: Group) -> int:
    """How many classes and repeated characters a regex has, with `x{20}` counted as 20.

    A search may have to follow each of them at every character, so this bounds its cost.
    """
    total, pending = 0, list[tuple[Node, int, bool]]([(root, 1, False)])
    while pending:
        node, copies, is_repeated = pending.pop()
        if isinstance(node, Group):
            pending += [(each, copies, is_repeated) for branch in node.branches for each in branch]
        elif isinstance(node, Repeat):
            pending.append((node.node, copies * max(1, node.most or node.least), True))
        elif is_repeated or (isinstance(node, Character) and node.is_class):
            total += copies
    return total


def extent(root: Group) -> tuple[int, int]:
    """How many nodes a regex has with its repeats written out, and how deep they are nested."""
    total = deepest = 0
    pending = list[tuple[Node, int, int]]([(root, 1, 1)])
    while pending:
        node, copies, depth = pending.pop()
        total, deepest = total + copies, max(deepest, depth)
        if isinstance(node, Group):
            total += copies * (len(node.branches) - 1)
            pending += [(each, copies, depth + 1) for branch in node.branches for each in branch]
        elif isinstance(node, Repeat):
            pending.append((node.node, copies * max(1, node.most or node.least), depth + 1))
    return total, deepest


def _leaves(token: re.Match[str], flags: frozenset[str]) -> Iterator[Node]:
    if token["anchor"]:
        yield Anchor(token[0], flags)
    elif token["quoted"] is None:
        yield Character(token[0], flags, is_class=bool(token["several"]))
    else:
        for each in token["quoted"]:
            yield Character(rf"\x{{{ord(each):x}}}", flags, is_class=False)


def _changed(flags: frozenset[str], change: str) -> frozenset[str]:
    added, _, removed = change.partition("-")
    return flags.union(added).difference(removed)
