"""An agent's regex, searched in many request targets at once."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate

import re2

from blueteam_env.errors import ActionError
from blueteam_env.evidence.regex import Regex, compile_regex, options_of
from blueteam_env.evidence.regex.syntax import breadth, parse

# RE2 is linear in the text, but `(.?){900}X` still takes a second over the hidden set.
MAX_BREADTH = 256
# What could tell a line of a longer text from a text of its own: \A, \z, \C and the flag m.
_SEES_BEYOND_A_LINE = re.compile(r"\\[AzC]|\(\?[a-zA-Z-]*m")


class Texts:
    """Texts laid out one to a line, because a call into RE2 costs more than reading 100 of them."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.all = list(texts)
        self.multiline = [text for text in self.all if "\n" in text]
        self.lines = [text for text in self.all if "\n" not in text]
        encoded = [line.encode() for line in self.lines]
        self.page = b"\n".join(encoded)
        self.starts = list(accumulate((len(line) + 1 for line in encoded), initial=0))


class Pattern:
    """An RE2 search that ignores case.

    Raises:
        ActionError: The source is not RE2 syntax, or is over a limit.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        self._regex = compile_regex(source, ignore_case=True)
        self.breadth = _breadth(source)
        if self.breadth > MAX_BREADTH:
            raise ActionError(
                f"the regex has {self.breadth} wildcards, classes and repeated characters, "
                f"counting .{{20}} as 20; the limit is {MAX_BREADTH}. Use * or + for large counts"
            )
        self._by_line = None if _SEES_BEYOND_A_LINE.search(source) else _by_line(self._regex)

    def finds(self, text: str) -> bool:
        return self._regex.search(text.encode()) is not None

    def select(self, texts: Texts) -> Iterator[str]:
        """The texts for which `finds` is true."""
        if self._by_line is None:
            yield from filter(self.finds, texts.all)
            return
        yield from filter(self.finds, texts.multiline)
        line = 0
        while line < len(texts.lines):
            match = self._by_line.search(texts.page, texts.starts[line])
            if match is None:
                return
            line = bisect_right(texts.starts, match.start())
            yield texts.lines[line - 1]


@lru_cache(maxsize=256)
def _breadth(source: str) -> int:
    return breadth(parse(source))


def _by_line(regex: Regex) -> Regex:
    """The same regex with `^` and `$` at every line, and no match that crosses one."""
    options = options_of(regex)
    options.never_nl = True
    options.max_mem *= 2  # so that whatever compiled once compiles again
    return re2.compile(f"(?m){regex.pattern}", options)
