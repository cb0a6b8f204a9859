"""Searches bulky evidence with an agent's regex, and refuses by counted work, never by a clock.

So the same search of the same evidence is always answered, or always refused.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import re2

from blueteam_env.errors import ActionError
from blueteam_env.evidence.regex import Regex, options_of
from blueteam_env.evidence.regex.automaton import Automaton
from blueteam_env.evidence.regex.dfa import Dfa, TooManyStatesError
from blueteam_env.evidence.regex.syntax import breadth, extent, parse

MAX_INSTRUCTIONS = 1250
MAX_WORK = 15_000_000  # a unit takes up to about 40 ns
_FEW_STATES_WORK, _MANY_STATES_WORK = 150_000, 4_000_000
_NEW_STATE_WORK = 10  # however narrow the regex
_MAX_NODES, _MAX_DEPTH = 4000, 50  # of a regex that is modelled
_DFA_BYTES = 32 << 20  # the most that RE2 may keep; it takes only what it uses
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

    A regex that has few DFA states is free. Any other is run only on the texts that hold the plain
    text that a match needs, and pays for their bytes and for the states that they lead to. Where
    those are too many to follow, each further byte is priced as if RE2 were at its slowest.
    """

    def __init__(self, regex: Regex, budget: Budget, *, by_line: bool = False) -> None:
        """With `by_line`, `^` and `$` match at each line, and no match holds a newline."""
        options = options_of(regex)
        options.never_nl, options.max_mem = by_line, max(_DFA_BYTES, options.max_mem)
        source = "(?m)" * (by_line and not options.literal) + regex.pattern
        self.regex, self.budget = regex, budget
        # A set reads a text once, forwards. A plain search also goes back for the match's start.
        self._set = re2.Set.SearchSet(options)
        self._set.Add(source)
        self._set.Compile()
        self._price = None if options.literal else _price(source, options.case_sensitive)
        if self._price:
            automaton = self._price.automaton
            self._dfa = None if automaton is None else Dfa(automaton, _MANY_STATES_WORK)
            self._plain_text = re2.Filter()
            self._plain_text.Add(source, options)
            self._plain_text.Compile()

    def finds(self, text: bytes) -> bool:
        """Whether the regex is in this UTF-8. Raises `ActionError` once the budget is spent."""
        if self._price:
            if not self.may_find(text):
                return False
            if not self._paid_for_states(text):
                self.budget.spend(self._price.per_byte * len(text))
        return self._set.Match(text) is not None

    def may_find(self, text: bytes) -> bool:
        """A test that is free, and is true whenever `finds` is."""
        if self._price:
            return self._plain_text.Match(text, potential=True) is not None
        return self._set.Match(text) is not None

    def _paid_for_states(self, text: bytes) -> bool:
        if (dfa := self._dfa) is None:
            return False
        try:
            latin_1 = text.decode().encode("latin-1")
        except UnicodeError:
            return False
        self.budget.spend(len(latin_1))
        before = dfa.work
        try:
            dfa.read(latin_1)
        except TooManyStatesError:
            self._dfa = None
        self.budget.spend(dfa.work - before)
        return self._dfa is not None


class _Price(NamedTuple):
    per_byte: int  # at RE2's slowest
    automaton: Automaton | None  # None if the regex cannot be modelled


@lru_cache(maxsize=128)
def _price(source: str, minds_case: bool) -> _Price | None:
    """None for a regex that is free."""
    root = parse(source, ignore_case=not minds_case)
    per_byte = _NEW_STATE_WORK + breadth(root) + source.count("|")
    nodes, depth = extent(root)
    if nodes > _MAX_NODES or depth > _MAX_DEPTH or r"\C" in source:
        return _Price(per_byte, None)
    automaton = Automaton(root)
    try:
        Dfa(automaton, _FEW_STATES_WORK).complete()
    except TooManyStatesError:
        return _Price(per_byte, automaton)
    # With no class or repeat, a regex has as many states as letters, in any alphabet.
    is_unknown = _BEYOND_LATIN_1.search(source) and breadth(root)
    return _Price(per_byte, automaton) if is_unknown else None
