"""Every regex that an agent writes is compiled here, by RE2, which matches in linear time."""

from typing import Any, TypeAlias

import re2

from blueteam_env.errors import ActionError
from blueteam_env.settings import settings

Regex: TypeAlias = Any  # google-re2 ships no types


class RegexSyntaxError(ActionError):
    """The pattern is within the limits but is not RE2 syntax."""


def compile_regex(
    pattern: str, *, ignore_case: bool = False, literal: bool = False, limited: bool = True
) -> Regex:
    """Compile a pattern within the length and memory limits. It searches text or UTF-8 bytes.

    `limited=False` lifts the limit on length, for a pattern made from one that has passed it.
    """
    limits = settings()
    if limited and len(pattern) > limits.max_regex_length:
        raise ActionError(
            f"the regex has {len(pattern)} characters; the limit is {limits.max_regex_length}"
        )
    options = re2.Options()
    options.max_mem = limits.max_regex_memory
    options.case_sensitive = not ignore_case
    options.literal = literal
    options.never_capture = True
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")[:120]
        if "too large" in reason:
            raise ActionError(
                f"the regex needs more than the limit of {limits.max_regex_memory} bytes"
            ) from None
        raise RegexSyntaxError(
            f"bad regex ({reason}); the syntax is RE2's, without lookaround or backreferences"
        ) from None


def options_of(regex: Regex) -> Any:
    """A copy of the options that a regex was compiled with."""
    options = re2.Options()
    for name in re2.Options.NAMES:
        setattr(options, name, getattr(regex.options, name))
    return options
