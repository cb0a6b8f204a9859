"""One HTTP request to the endpoint, with only the credentials that are meant for it."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import openai

from blueteam_env.baselines.llm.errors import PassingError
from blueteam_env.baselines.llm.options import ModelOptions

_CONNECT_TIMEOUT = 30


@dataclass(frozen=True)
class Answer:
    """`retry_after` is in seconds."""

    status: int
    body: str
    retry_after: float | None = None


class _OtherService(openai.OpenAI):
    """The client adds headers from `OPENAI_*` variables wherever it is pointed. This does not."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
            "Authorization": f"Bearer {self.api_key}",
        }


class Connection:
    """It never retries: the client's own retries know nothing of the other episodes."""

    def __init__(self, options: ModelOptions) -> None:
        key = options.api_key.get_secret_value() if options.api_key else None
        url = options.api_base_url
        self._client = (openai.OpenAI if options.is_openai else _OtherService)(
            base_url=str(url).partition("#")[0].partition("?")[0],
            default_query=dict(url.query_params()),
            # Given no key, the client would send OPENAI_API_KEY.
            api_key=key or "none",
            # Or one in OPENAI_CUSTOM_HEADERS would take its place.
            default_headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=openai.Timeout(
                options.api_timeout, connect=min(options.api_timeout, _CONNECT_TIMEOUT)
            ),
            max_retries=0,
        )

    def post(self, path: str, request: dict[str, Any]) -> Answer:
        try:
            return Answer(200, self._client.post(path, body=request, cast_to=str))
        except openai.APIStatusError as error:
            response = error.response
            return Answer(response.status_code, response.text, retry_after(response.headers))
        except openai.APIError as error:
            raise PassingError(f"no answer from the model endpoint: {error.message}") from None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that an answer asks for, as milliseconds, seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds):
            return max(0.0, seconds)
    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        return max(0.0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None
