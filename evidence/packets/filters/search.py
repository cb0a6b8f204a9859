"""The regex of a `matches` test, kept from holding a server up."""

from time import thread_time_ns

from blueteam_env.evidence.packets.filters.values import FilterError
from blueteam_env.evidence.regex import Regex, compile_regex

MAX_INSTRUCTIONS = 1250
_TIMED_FROM = 128  # bytes
_SLOW_NS, _SLOW_NS_PER_BYTE = 50_000, 50  # ten times what RE2's DFA takes
_TIMED_ONE_IN = 8  # reading the CPU clock costs more than most searches do
_MAX_SLOW_SEARCHES = 12  # of those that are timed
_ADVICE = "use * or + in place of counted repeats such as .{20}"


def byte_regex(pattern: bytes) -> Regex:
    """RE2 reads UTF-8, so pattern and text go through Latin-1 to make each byte one character."""
    regex = compile_regex(pattern.decode("latin-1"), ignore_case=True)
    if regex.programsize > MAX_INSTRUCTIONS:
        raise FilterError(
            f"the regex is over the limit of {MAX_INSTRUCTIONS} instructions; {_ADVICE}"
        )
    return regex


class Search:
    """One pass of a `byte_regex` over a capture.

    RE2 is linear in the text, but a pattern as short as `[^a].{20}x` overflows its DFA and runs 500
    times slower, which no limit on size can foresee. So a search that is slow again and again is
    refused. Counting slow searches, not seconds, keeps a pause of the process from mattering.
    """

    def __init__(self, regex: Regex) -> None:
        self._regex = regex
        self._long = self._timed = self._slow = 0

    def finds(self, data: bytes) -> bool:
        text = data.decode("latin-1").encode()
        is_long = len(text) >= _TIMED_FROM
        self._long += is_long
        if not is_long or self._long % _TIMED_ONE_IN:
            return self._regex.search(text) is not None
        started = thread_time_ns()
        found = self._regex.search(text) is not None
        self._timed += 1
        self._slow += thread_time_ns() - started > _SLOW_NS + _SLOW_NS_PER_BYTE * len(text)
        if self._slow > max(_MAX_SLOW_SEARCHES, self._timed // 10):
            raise FilterError(f"the regex is too slow on this capture; {_ADVICE}")
        return found
