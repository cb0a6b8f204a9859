"""The tokens and the price of a reply, as the endpoint reports them."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

# Where each figure may be: in a chat completion, in a response, and in a service's own form.
_PLACES = {
    "prompt": ["prompt_tokens", "input_tokens"],
    "completion": ["completion_tokens", "output_tokens"],
    "reasoning": [
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "reasoning_tokens",
    ],
    "cached": [
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "prompt_cache_hit_tokens",
    ],
}


@dataclass(frozen=True)
class Usage:
    """`reasoning` tokens are a part of `completion`, and `cached` ones a part of `prompt`."""

    tokens: dict[str, int] = field(default_factory=dict)
    cost: float | None = None

    @classmethod
    def of(cls, reported: Any) -> Self:
        """A figure that is missing or malformed is left out: the reply is still good."""
        found = {name: _figure(reported, *places) for name, places in _PLACES.items()}
        tokens = {name: int(value) for name, value in found.items() if value is not None}
        # Gemini counts its thinking in the total only.
        total = int(_figure(reported, "total_tokens") or 0)
        completion = tokens.get("completion", 0)
        if "prompt" in tokens and (unlisted := total - tokens["prompt"] - completion) > 0:
            tokens["completion"] = completion + unlisted
            tokens["reasoning"] = tokens.get("reasoning") or unlisted
        return cls(tokens, _figure(reported, "cost"))


def _figure(reported: Any, *places: str) -> float | None:
    for place in places:
        value = reported
        for name in place.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if type(value) in (int, float) and 0 <= value < math.inf:
            return float(min(value, 2**53))
    return None
