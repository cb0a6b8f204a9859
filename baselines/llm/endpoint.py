"""One reply from a model, or the reason why there is none."""

import json
import threading
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from blueteam_env.baselines.llm.chat import Chat
from blueteam_env.baselines.llm.complaints import Complaint
from blueteam_env.baselines.llm.connection import Answer, Connection
from blueteam_env.baselines.llm.errors import (
    BadRequestError,
    BusyError,
    EndpointError,
    PassingError,
    StopRunError,
    ToolsRefusedError,
)
from blueteam_env.baselines.llm.options import ModelOptions
from blueteam_env.baselines.llm.pacing import Pacer, backoff
from blueteam_env.baselines.llm.replies import Message, Reply
from blueteam_env.baselines.llm.responses import Responses

Tools = list[dict[str, Any]]

_HARMLESS: list[Message] = [{"role": "user", "content": "Reply with OK."}]
_LONGEST_RETRY_AFTER = 120
_QUOTED = 300


class Endpoint:
    """An OpenAI-compatible endpoint. Episodes on many threads share one."""

    def __init__(
        self, options: ModelOptions, tell: Callable[[str], object] = warnings.warn
    ) -> None:
        """`tell` hears of each long pause."""
        self.options = options
        self._api = Responses(options) if options.model_api == "responses" else Chat(options)
        self._connection = Connection(options)
        self._pacer = Pacer(options.api_busy_wait, tell)
        self._takes_the_settings = False
        self._checking = threading.Lock()

    @property
    def withheld(self) -> frozenset[str]:
        """The fields of reasoning that the endpoint would not take back."""
        return self._api.withheld

    def ask(self, messages: list[Message], tools: Tools) -> Reply:
        """The model's reply. Waiting for a busy endpoint uses up none of the retries."""
        failures = 0
        while True:
            request = self._request(messages, tools)
            answer, outcome = self._attempt(request)
            if isinstance(outcome, Reply):
                self._takes_the_settings |= outcome.refusal is None
                self._pacer.answered()
                return outcome
            if isinstance(outcome, Complaint):
                self._api.adapt(request, outcome)
                if self._request(messages, tools) != request:
                    continue
                outcome = self._error(outcome, may_drop_tools=_opens(messages) and bool(tools))
            asked = answer.retry_after if answer else None
            if isinstance(outcome, BusyError):
                self._pacer.pause(asked, str(outcome))
            elif isinstance(outcome, StopRunError):
                self._pacer.give_up(str(outcome))
            elif isinstance(outcome, BadRequestError):
                raise outcome
            elif failures < self.options.api_retries:
                self._pacer.sleep(min(asked or backoff(failures + 1), _LONGEST_RETRY_AFTER))
                failures += 1
            else:
                raise EndpointError(str(outcome))

    def check_settings(self, tools: Tools) -> None:
        """After a bad request: stop the run if the cause is a setting, not that conversation.

        No wording tells the two apart, but a harmless request with the same settings does.
        """
        with self._checking:
            if self._takes_the_settings:
                return
            try:
                self.ask(_HARMLESS, tools)
            except BadRequestError as error:
                self._pacer.give_up(f"{error}; it refuses any request with these settings")

    def stop(self) -> None:
        """End every wait, and take no more requests."""
        self._pacer.stop("the run was stopped")

    def _request(self, messages: list[Message], tools: Tools) -> dict[str, Any]:
        return _merged(self._api.request(messages, tools), self.options.model_extra_body)

    def _attempt(
        self, request: dict[str, Any]
    ) -> tuple[Answer | None, Reply | Complaint | EndpointError]:
        try:
            answer = self._pacer.send(partial(self._connection.post, self._api.path, request))
        except PassingError as error:
            return None, error
        try:
            outcome = self._read(answer)
        except (ValueError, RecursionError):
            body = self._quoted(answer.body)
            return answer, PassingError(f"the model endpoint sent no completion: {body}")
        if isinstance(outcome, Complaint) and outcome.is_unparsable_call:
            said = self._quoted(outcome.said)
            return answer, Reply(text=said, finish_reason="unparsable_call", is_garbled=True)
        if isinstance(outcome, Complaint) and outcome.is_filtered:
            return answer, Reply(finish_reason="content_filter", refusal=self._quoted(outcome.said))
        return answer, outcome

    def _read(self, answer: Answer) -> Reply | Complaint:
        if answer.status != 200:
            return Complaint.of(answer.status, answer.body)
        document = json.loads(answer.body, parse_constant=lambda _: None)
        # JSON can carry half a surrogate pair, which the next request could not.
        document = json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
        if isinstance(document, dict) and document.get("error"):
            return Complaint.within_answer(document["error"])
        return self._api.read(document)

    def _error(self, complaint: Complaint, *, may_drop_tools: bool) -> EndpointError:
        message = f"the model endpoint answered {complaint.status}: {self._quoted(complaint.said)}"
        if complaint.wants_responses and self.options.model_api == "chat":
            message += "; try --api responses, or MODEL_API=responses"
        kind = complaint.kind(["reasoning_effort", *self.options.model_extra_body])
        if kind is ToolsRefusedError and not may_drop_tools:
            kind = PassingError if complaint.may_pass else BadRequestError
        return kind(message)

    def _quoted(self, said: str) -> str:
        """An endpoint's words, fit for a log: some echo the key that they refuse."""
        words = " ".join(self.options.without_secrets(said).split())
        return words[:_QUOTED].encode(errors="replace").decode()


def _opens(messages: list[Message]) -> bool:
    return all(message["role"] != "assistant" for message in messages)


def _merged(request: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    """The user's fields win, and add to an object of ours. A field that is null is not sent."""
    merged = request | extra
    for name in request.keys() & extra.keys():
        if isinstance(request[name], dict) and isinstance(extra[name], dict):
            merged[name] = request[name] | extra[name]
    return {name: value for name, value in merged.items() if value is not None}
