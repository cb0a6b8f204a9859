"""What an endpoint's error means. Status codes say little, so most is told by the wording."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from blueteam_env.baselines.llm.errors import (
    BadRequestError,
    BusyError,
    EndpointError,
    PassingError,
    StopRunError,
    TooLongError,
    ToolsRefusedError,
)


def _any_of(*wordings: str) -> re.Pattern[str]:
    return re.compile("|".join(wordings), re.IGNORECASE)


_UNPARSABLE_CALL = _any_of(
    r"(failed to parse|found in) generated text",  # TGI
    r"failed_generation",  # Groq
    r"(error parsing|failed to parse) tool call",  # Ollama, llama.cpp
    r"no valid tool call",  # Cohere
)
_FILTERED = _any_of(
    r"\b(cyber|bio)_policy\b",  # OpenAI
    r"invalid prompt.*(flagged|safety)",
    r"content.?(filter|policy|management policy)",  # Azure, LiteLLM
    r"moderation.*flagged",  # OpenRouter
    r"content exists risk",  # DeepSeek
    r"data_?inspection_?failed",  # Alibaba
    r"prohibited_content",  # Gemini
)
_TOO_LONG = _any_of(
    r"context.(length|size|window|limit)",
    r"(?<!took )(?<!taking )too (long|large|many tokens)",
    r"`inputs` (tokens \+|must have less than)",  # TGI
    r"token count.{0,40}exceeds",  # Gemini
    r"max(imum)? (prompt|input|model) length",  # xAI, vLLM
    r"(exceeds?|exceeded).{0,20}(token limit|max length|max_num_tokens|allowed length)",
    r"range of input length",  # Alibaba
    r"reduce the length",  # Groq, Cerebras
)
# One request is over the allowance for a whole minute, so no wait would help.
_OVER_ANY_MINUTE = _any_of(r"request too large")
_NO_CREDIT = _any_of(r"insufficient_quota")
_ABOUT_TOOLS = _any_of(r"tool", r"function.call")
_UNWANTED = _any_of(r"unsupported", r"not (supported|permitted|allowed)", r"unknown", r"unrecogni")
_WANTS_RESPONSES = _any_of(r"v1/responses")
_STATUS_OF_CODE = {"rate_limit_exceeded": 429, "context_length_exceeded": 400}
_ECHOES = ("input", "flagged_input")  # these hold the evidence, which may say anything


@dataclass(frozen=True)
class Complaint:
    """An error's status, and its words without the JSON around them."""

    status: int
    said: str

    @classmethod
    def of(cls, status: int, body: str) -> Self:
        try:
            return cls(status, _words(json.loads(body)))
        except (ValueError, RecursionError):
            return cls(status, body)

    @classmethod
    def within_answer(cls, error: Any) -> Self:
        """A router that has already sent its 200 puts the error in the body."""
        code = str(error.get("code")) if isinstance(error, dict) else ""
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUS_OF_CODE.get(code, 200)
        return cls(status, _words(error))

    @property
    def is_unparsable_call(self) -> bool:
        """The model wrote a call that the server could not read: the model's mistake."""
        return bool(_UNPARSABLE_CALL.search(self.said))

    @property
    def is_filtered(self) -> bool:
        """The provider declined the content, as opposed to the form."""
        is_about_content = self.status in (200, 400, 403, 422, 451)
        return is_about_content and bool(_FILTERED.search(self.said))

    @property
    def wants_responses(self) -> bool:
        return bool(_WANTS_RESPONSES.search(self.said))

    def names(self, field: str) -> bool:
        return bool(re.search(rf"\b{re.escape(field)}\b", self.said))

    def rejects(self, field: str) -> bool:
        """Whether it says that a field is not wanted, as opposed to missing."""
        return self.status in (400, 422) and self.names(field) and bool(_UNWANTED.search(self.said))

    def kind(self, settings: Iterable[str]) -> type[EndpointError]:
        """`settings` names the fields of the request that the user asked for."""
        if self.status in (401, 402) or _NO_CREDIT.search(self.said):
            return StopRunError
        if self.status in (429, 503, 529):
            return TooLongError if _OVER_ANY_MINUTE.search(self.said) else BusyError
        if self.status == 403:
            return BadRequestError
        if self.status == 413 or (self.status not in (408, 504) and _TOO_LONG.search(self.said)):
            return TooLongError
        # Doing without tools would hide that a setting cannot be combined with them.
        is_about_a_setting = self.wants_responses or any(map(self.names, settings))
        if _ABOUT_TOOLS.search(self.said) and not is_about_a_setting:
            return ToolsRefusedError
        return PassingError if self.may_pass else BadRequestError

    @property
    def may_pass(self) -> bool:
        return self.status in (200, 408, 409) or self.status >= 500


def _words(node: Any) -> str:
    if isinstance(node, dict):
        # An error's message comes first, so that it survives being cut to length.
        items = sorted(node.items(), key=lambda item: item[0] != "message")
        return ", ".join(
            _words(value) if name in ("error", "message") else f"{name}: {_words(value)}"
            for name, value in items
            if value is not None and name not in _ECHOES
        )
    return ", ".join(map(_words, node)) if isinstance(node, list) else str(node)
