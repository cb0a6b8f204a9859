"""One chat completion, or the reason why there is none."""

import json
import re
import time
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from blueteam_env.baselines.llm.options import ModelOptions
from blueteam_env.baselines.llm.replies import Message, Reply

_EMPTY_ANSWER_PAUSE = 0.25
# No status code means any of these things, so they are told by the wording.
_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|large|many tokens)", re.I)
_ABOUT_TOOLS = re.compile(r"tool|function.call", re.I)
_NEWER_CAP = re.compile(r"use .max_completion_tokens", re.I)
_NOT_ABOUT_THE_REQUEST = (401, 402, 403, 429)


class EndpointError(Exception):
    """The endpoint failed, retries included. It says nothing about the model's skill."""


class ToolsRefusedError(EndpointError):
    """The endpoint does not take `tools`."""


class TooLongError(EndpointError):
    """The conversation does not fit the model's context."""


class _Choice(BaseModel):
    message: Reply


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Endpoint:
    """An OpenAI-compatible endpoint. Episodes on many threads share one."""

    def __init__(self, options: ModelOptions) -> None:
        self.options = options
        self._key = options.api_key.get_secret_value() if options.api_key else None
        # Every server takes the older name, except for OpenAI's reasoning models, which say so.
        self._cap_name = "max_tokens"
        self._client = openai.OpenAI(
            base_url=str(options.api_base_url),
            # Given no key, the client would send OPENAI_API_KEY to whichever endpoint this is.
            api_key=self._key or "none",
            timeout=options.api_timeout,
            max_retries=options.api_retries,
        )

    def ask(
        self, messages: list[Message], tools: list[dict[str, Any]]
    ) -> tuple[Reply, dict[str, int]]:
        """The model's reply, and the tokens that the endpoint counted for it."""
        request = {
            "model": self.options.model_name,
            "messages": messages,
            "tools": tools or None,
            "temperature": self.options.model_temperature,
            self._cap_name: self.options.model_max_tokens,
        }
        try:
            completion = self._complete({k: v for k, v in request.items() if v is not None})
        except openai.APIStatusError as error:
            # Groq answers a malformed tool call with a 400. That is the model's mistake.
            if isinstance(error.body, dict) and "failed_generation" in error.body:
                return Reply(content=str(error.body["failed_generation"])), {}
            if "max_tokens" in request and _NEWER_CAP.search(error.response.text):
                self._cap_name = "max_completion_tokens"
                return self.ask(messages, tools)
            raise self._failure(error) from None
        except openai.APIError as error:
            raise EndpointError(f"no answer from the model endpoint: {error.message}") from None
        usage = completion.usage or _Usage()
        tokens = {"prompt": usage.prompt_tokens, "completion": usage.completion_tokens}
        return completion.choices[0].message, {k: v for k, v in tokens.items() if v is not None}

    def _complete(self, request: dict[str, Any]) -> _Completion:
        """The client retries failed requests, but not a 200 that holds no completion."""
        for attempt in range(self.options.api_retries + 1):
            time.sleep(attempt * _EMPTY_ANSWER_PAUSE)
            body = self._client.chat.completions.with_raw_response.create(**request).text
            try:
                return _Completion.model_validate(json.loads(body))
            except (ValidationError, ValueError, RecursionError):
                continue
        raise EndpointError(f"the model endpoint sent no completion: {self._quoted(body)}")

    def _failure(self, error: openai.APIStatusError) -> EndpointError:
        said = error.response.text
        message = f"the model endpoint answered {error.status_code}: {self._quoted(said)}"
        if error.status_code in _NOT_ABOUT_THE_REQUEST:
            return EndpointError(message)
        if error.status_code == 413 or _TOO_LONG.search(said):
            return TooLongError(message)
        return ToolsRefusedError(message) if _ABOUT_TOOLS.search(said) else EndpointError(message)

    def _quoted(self, body: str) -> str:
        """An endpoint's words, fit for a log: some echo the key that they refuse."""
        if self._key:
            body = re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", "[key]", body)
        return " ".join(body.split())[:300]
