"""Searches bulky evidence with an agent's regex, and refuses by counted work, never by a clock.

So the same search of the same evidence is always answered, or always refused.
"""

import re
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import re2

from blueteam_env.errors import ActionError
from blueteam_env.evidence.regex import Regex, options_of
from blueteam_env.evidence.regex.automaton import Automaton
from blueteam_env.evidence.regex.dfa import Dfa, TooManyStatesError
from blueteam_env.evidence.regex.syntax import breadth, extent, parse

MAX_INSTRUCTIONS = 1250
MAX_WORK = 12_000_000  # a unit takes up to about 40 ns
_UNCOUNTED_WORK = 3_000_000  # of each search: most end sooner than studying their regex would
_FEW_STATES_WORK, _MANY_STATES_WORK = 600_000, 4_000_000
_NEW_STATE_WORK = 10  # however narrow the regex
_MAX_NODES, _MAX_DEPTH = 4000, 50  # of a regex that is modelled
_DFA_BYTES = 8 << 20  # the most that RE2 may keep; it takes only what it uses
# What may tell apart characters beyond Latin-1, which the model does not.
_BEYOND_LATIN_1 = re.compile(r"\\(?:[pP]|x\{|[4-7][0-7]{2})|[^\x00-\xff]")


class Budget:
    """The work that one action may do."""

    def __init__(self, narrower: str) -> None:
        """`narrower` says what to search instead."""
        self._narrower = narrower
        self.spent = 0

    def spend(self, work: int) -> None:
        self.spent += work
        if self.spent > MAX_WORK:
            raise ActionError(
                f"the search is over the limit of {MAX_WORK:,} units of work; search "
                f"{self._narrower}, put more plain text in the regex, or use * or + in place of "
                "counted repeats such as .{20}"
            )


def require_small(regex: Regex) -> Regex:
    """The regex, unless it is too large to search anything with."""
    if regex.programsize > MAX_INSTRUCTIONS:
        raise ActionError(
            f"the regex is over the limit of {MAX_INSTRUCTIONS} instructions; use * or + in place "
            "of long counted repeats"
        )
    return regex


class Search:
    """One pass of a regex over many texts. It may hold megabytes, so it is not kept.

    The first texts are free, and so are all if the regex has few DFA states. Any other is run only
    on the texts that hold the plain text that a match needs, and pays for their bytes and for the
    states that they lead to. Where those are too many to follow, each further byte is priced as if
    RE2 were at its slowest.
    """

    def __init__(self, regex: Regex, budget: Budget, *, by_line: bool = False) -> None:
        """With `by_line`, `^` and `$` match at each line, and no match holds a newline."""
        self.regex, self.budget = regex, budget
        self._options = options = options_of(regex)
        options.never_nl, options.max_mem = by_line, max(_DFA_BYTES, options.max_mem)
        self._source = "(?m)" * (by_line and not options.literal) + regex.pattern
        # A set reads a text once, forwards. A plain search also goes back for the match's start.
        self._set = re2.Set.SearchSet(options)
        self._set.Add(self._source)
        self._set.Compile()
        self._slowest = 0 if options.literal else _work_per_byte(self._source)
        self._uncounted = _UNCOUNTED_WORK

    def finds(self, text: bytes) -> bool:
        """Whether the regex is in this UTF-8. Raises `ActionError` once the budget is spent."""
        if not self._is_free(text):
            if self._plain_text.Match(text, potential=True) is None:
                return False
            if not self._paid_for_states(text):
                self.budget.spend(self._slowest * len(text))
        return self._set.Match(text) is not None

    def may_find(self, text: bytes) -> bool:
        """A test that is free, and is true whenever `finds` is."""
        if self._is_free(text):
            return self._set.Match(text) is not None
        return self._plain_text.Match(text, potential=True) is not None

    def _is_free(self, text: bytes) -> bool:
        self._uncounted -= self._slowest * len(text)
        return self._uncounted >= 0 or self._has_few_states

    def _paid_for_states(self, text: bytes) -> bool:
        dfa = self._dfa
        if dfa is None or dfa.work > _MANY_STATES_WORK:
            return False
        try:
            latin_1 = text.decode().encode("latin-1")
        except UnicodeError:
            return False
        self.budget.spend(len(latin_1))
        before = dfa.work
        with suppress(TooManyStatesError):
            dfa.read(latin_1)
        self.budget.spend(dfa.work - before)
        return dfa.work <= _MANY_STATES_WORK

    @cached_property
    def _has_few_states(self) -> bool:
        return _has_few_states(self._source, self._options.case_sensitive)

    @cached_property
    def _dfa(self) -> Dfa | None:
        return _model(self._source, self._options.case_sensitive, _MANY_STATES_WORK)

    @cached_property
    def _plain_text(self) -> Any:
        needed = re2.Filter()
        needed.Add(self._source, self._options)
        needed.Compile()
        return needed


@lru_cache(maxsize=1024)
def _work_per_byte(source: str) -> int:
    """At RE2's slowest."""
    return _NEW_STATE_WORK + breadth(parse(source)) + source.count("|")


@lru_cache(maxsize=1024)
def _has_few_states(source: str, minds_case: bool) -> bool:
    # With no class or repeat, a regex has as many states as letters, in any alphabet.
    if _BEYOND_LATIN_1.search(source) and breadth(parse(source)):
        return False
    if (dfa := _model(source, minds_case, _FEW_STATES_WORK)) is None:
        return False
    with suppress(TooManyStatesError):
        dfa.complete()
    return dfa.work <= _FEW_STATES_WORK


def _model(source: str, minds_case: bool, allowance: int) -> Dfa | None:
    root = parse(source, ignore_case=not minds_case)
    nodes, depth = extent(root)
    if nodes > _MAX_NODES or depth > _MAX_DEPTH or r"\C" in source:
        return None
    return Dfa(Automaton(root), allowance)
