"""Compiles a display filter into a function from a capture to the frames that it selects."""

import operator
from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from functools import cache, lru_cache, partial, reduce
from importlib.resources import files
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.filters.operands import Operand
from blueteam_env.evidence.packets.filters.values import INTEGER, FilterError, string
from blueteam_env.evidence.packets.frameset import FrameSet, first_frames
from blueteam_env.evidence.regex import compile_regex
from blueteam_env.evidence.regex.search import Budget, Search, require_small
from blueteam_env.settings import settings

Span: TypeAlias = tuple[Any, Any]
Run: TypeAlias = Callable[[Capture, Budget], FrameSet]

MAX_DEPTH = 32
MAX_COST = 128
_CONTAINS_COST, _MATCHES_COST, _CHANGE_COST = 8, 32, 7  # a plain comparison costs 1
_REMEMBERED = 128  # filters, and tests for each capture: the rollouts of a group repeat many
_SYMBOLS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "~=": "!=="}
_EXAMPLE = 'ip.src == 192.0.2.7 and tcp.port in {80, 443} and frame contains "admin"'


class Filter(NamedTuple):
    run: Run
    cost: int
    depth: int = 0

    def select(self, capture: Capture) -> FrameSet:
        """Raises `ActionError` if the filter's regexes, together, take too much work."""
        return self.run(capture, Budget("a field such as http.request.uri"))


def compile_filter(text: str) -> Filter:
    """Raises `FilterError`, or `ActionError` for a bad regex, with what is wrong and where."""
    limit = settings().max_filter_length
    if len(text) > limit:
        raise FilterError(f"the filter has {len(text)} characters; the limit is {limit}")
    return _compiled(text)


@lru_cache(maxsize=_REMEMBERED)
def _compiled(text: str) -> Filter:
    try:
        compiled: Any = _parser().parse(text)
    except UnexpectedInput as error:
        at_end = getattr(error, "token", None) == ""
        rest = text[error.pos_in_stream :][:30]
        fault = "ends too soon" if at_end else f"cannot be read from {rest!r}"
        raise FilterError(f"the filter {fault}; an example is {_EXAMPLE}") from None
    assert isinstance(compiled, Filter)
    return compiled


@cache
def _parser() -> Lark:
    grammar = (files(__package__) / "data" / "grammar.lark").read_text()
    return Lark(grammar, parser="lalr", transformer=_Compiler())


@v_args(inline=True)
class _Compiler(Transformer[Token, Filter]):
    """Called as each rule is reduced, so parsing never recurses and stops at the first fault."""

    def any_of(self, *terms: Filter) -> Filter:
        return _combined(lambda c, b: reduce(operator.or_, [t.run(c, b) for t in terms]), terms)

    def all_of(self, *terms: Filter) -> Filter:
        return _combined(lambda c, b: reduce(operator.and_, [t.run(c, b) for t in terms]), terms)

    def negation(self, term: Filter) -> Filter:
        return _combined(lambda c, b: first_frames(len(c)) & ~term.run(c, b), [term])

    def presence(self, operand: Operand) -> Filter:
        if operand.changes and operand.kind is INTEGER:
            return _test(operand, "!= 0", bool)
        return Filter(lambda c, _: operand.present(c), _cost(operand))

    def comparison(self, operand: Operand, relation: str, literal: str) -> Filter:
        low, high = operand.span(literal)
        tests: dict[str, Callable[[Any], bool]] = {
            "==": lambda value: low <= value <= high,
            "!==": lambda value: not low <= value <= high,
            "<": partial(operator.gt, low),
            "<=": partial(operator.ge, high),
            ">": partial(operator.lt, high),
            ">=": partial(operator.le, low),
        }
        if relation in tests:
            return _test(operand, (relation, literal), tests[relation])
        # These two hold for every occurrence: `ip.addr != A` means that neither end is A.
        some = self.comparison(operand, "==" if relation == "!=" else "!==", literal)
        return some._replace(run=lambda c, b: operand.present(c) & ~some.run(c, b))

    def containment(self, operand: Operand, literal: str) -> Filter:
        operand.require_bytes("contains")
        needle = operand.span(literal)[0]
        return _test(
            operand, ("contains", needle), lambda value: needle and needle in value, _CONTAINS_COST
        )

    def match(self, operand: Operand, literal: str) -> Filter:
        operand.require_bytes("matches")
        # RE2 reads UTF-8, so pattern and text go through Latin-1 to make each byte one character.
        regex = require_small(compile_regex(string(literal).decode("latin-1"), ignore_case=True))

        def run(capture: Capture, budget: Budget) -> FrameSet:
            finds = Search(regex, budget).finds
            return operand.where(capture, lambda value: finds(value.decode("latin-1").encode()))

        return _remembered((operand.label, "matches", literal), run, _cost(operand, _MATCHES_COST))

    def membership(self, operand: Operand, members: Sequence[Span]) -> Filter:
        return _test(operand, ("in", repr(members)), _within(operand, members), 2)

    def exclusion(self, operand: Operand, members: Sequence[Span]) -> Filter:
        return self.negation(self.membership(operand, members))

    def relation(self, token: str) -> str:
        return _SYMBOLS.get(token.lower(), str(token))

    def set(self, *members: Span) -> Sequence[Span]:
        return members

    def member(self, low: str, high: str | None = None) -> Span:
        return str(low), str(high or low)

    def field(self, name: str) -> Operand:
        return Operand.named(str(name))

    def function(self, name: str, operand: Operand) -> Operand:
        return operand.through(str(name))

    def part(self, operand: Operand, brackets: str) -> Operand:
        return operand.sliced(brackets)

    def masked(self, operand: Operand, literal: str) -> Operand:
        return operand.masked(literal)


def _within(operand: Operand, members: Sequence[Span]) -> Callable[[Any], bool]:
    spans = sorted((operand.span(low)[0], operand.span(high)[1]) for low, high in members)
    lows = [low for low, _ in spans]
    reach = list(accumulate((high for _, high in spans), max))
    return lambda value: (at := bisect_right(lows, value)) > 0 and value <= reach[at - 1]


def _test(
    operand: Operand, name: Hashable, holds: Callable[[Any], object], cost: int = 1
) -> Filter:
    return _remembered(
        (operand.label, name), lambda c, _: operand.where(c, holds), _cost(operand, cost)
    )


def _remembered(name: Hashable, run: Run, cost: int) -> Filter:
    def recall(capture: Capture, budget: Budget) -> FrameSet:
        results = capture.derived(_results)
        if known := results.get(name):
            # It is paid for again, or a refusal would depend on what others had asked before.
            frames, work = known
            budget.spend(work)
            return frames
        if len(results) >= _REMEMBERED:
            results.clear()
        spent, frames = budget.spent, run(capture, budget)
        results[name] = frames, budget.spent - spent
        return frames

    return Filter(recall, cost)


def _results(_: Capture) -> dict[Hashable, tuple[FrameSet, int]]:
    return {}


def _cost(operand: Operand, base: int = 1) -> int:
    return base + _CHANGE_COST * len(operand.changes)


def _combined(run: Run, terms: Sequence[Filter]) -> Filter:
    combined = Filter(run, sum(t.cost for t in terms), 1 + max(t.depth for t in terms))
    if combined.depth > MAX_DEPTH:
        raise FilterError(f"the filter is nested deeper than the limit of {MAX_DEPTH}")
    if combined.cost > MAX_COST:
        raise FilterError(
            f"the filter does too much: the limit is {MAX_COST} tests, where `contains` counts as "
            f"{_CONTAINS_COST} and `matches` as {_MATCHES_COST}. Use `in {{...}}` for many values"
        )
    return combined
