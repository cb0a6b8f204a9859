"""The Chat Completions API."""

import re
from typing import Any

from pydantic import BaseModel, Field

from blueteam_env.baselines.llm.complaints import Complaint
from blueteam_env.baselines.llm.options import ModelOptions
from blueteam_env.baselines.llm.replies import Message, Reply, ToolCall
from blueteam_env.baselines.llm.usage import Usage

# Where services put a model's reasoning, or the signature that stands for it.
_REASONING = (
    *("reasoning_content", "reasoning", "reasoning_details"),
    *("thinking_blocks", "extra_content"),
)
_PARTS = "reasoning_parts"  # the parts of a content list that are not text
_NEWER_CAP = re.compile(r"use .max_completion_tokens", re.IGNORECASE)
_SERVER_GAVE_UP = ("error", "abort", "aborted", "insufficient_system_resource")
_CUT_OFF = ("length", "model_length", "max_tokens", "model_context_window_exceeded")
_FILTERED = ("content_filter", "refusal", "safety", "sensitive")


class _Message(BaseModel, extra="allow"):
    content: Any = None
    tool_calls: list[ToolCall] | None = None
    refusal: Any = None


class _Choice(BaseModel):
    message: _Message | None = None  # Gemini leaves it out when it has filtered the reply
    finish_reason: str | None = None
    error: Any = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Any = None


class Chat:
    """Writes requests and reads answers. It remembers what the endpoint would not take."""

    path = "/chat/completions"

    def __init__(self, options: ModelOptions) -> None:
        self.withheld: frozenset[str] = frozenset()
        self._options = options
        # Every server takes the older name, except for OpenAI's reasoning models, which say so.
        self._cap_name = "max_tokens"

    def request(self, messages: list[Message], tools: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "model": self._options.model_name,
            "messages": [self._sendable(message) for message in messages],
            "tools": tools or None,
            "temperature": self._options.model_temperature,
            "reasoning_effort": self._options.model_reasoning_effort,
            self._cap_name: self._options.model_max_tokens,
        }

    def adapt(self, request: dict[str, Any], complaint: Complaint) -> None:
        """Write later requests in a form that the endpoint takes, if the complaint names one."""
        if "max_tokens" in request and _NEWER_CAP.search(complaint.said):
            self._cap_name = "max_completion_tokens"
        # Some services refuse the very field in which they sent the reasoning.
        sent = {name for message in request["messages"] for name in _REASONING if name in message}
        self.withheld |= set(filter(complaint.rejects, sent))

    def read(self, document: Any) -> Reply | Complaint:
        completion = _Completion.model_validate(document)
        choice = completion.choices[0]
        reason = (choice.finish_reason or "").lower()
        if choice.error or reason in _SERVER_GAVE_UP or not (choice.message or reason):
            return Complaint.within_answer(choice.error or f"no reply; finish_reason: {reason}")
        message = choice.message or _Message()
        parts = message.content if isinstance(message.content, list) else [message.content]
        extras = message.model_extra or {}
        reasoning = {name: extras[name] for name in _REASONING if extras.get(name) is not None}
        if others := [each for each in parts if isinstance(each, dict) and _text(each) is None]:
            reasoning[_PARTS] = others
        refusal = str(message.refusal or "") or None
        return Reply(
            text="".join(_text(each) or "" for each in parts),
            tool_calls=message.tool_calls or [],
            reasoning=reasoning,
            finish_reason=choice.finish_reason,
            hit_limit=reason in _CUT_OFF,
            refusal=refusal or (choice.finish_reason if reason.startswith(_FILTERED) else None),
            usage=Usage.of(completion.usage),
        )

    def _sendable(self, message: Message) -> Message:
        sent = {name: value for name, value in message.items() if name not in self.withheld}
        if parts := sent.pop(_PARTS, None):
            text = [{"type": "text", "text": sent["content"]}] if sent["content"] else []
            sent["content"] = parts + text
        elif "tool_calls" in sent and not sent["content"].strip():
            # TGI reads a message as text or as calls, and takes even an empty string for text.
            sent["content"] = None
        return sent


def _text(part: Any) -> str | None:
    if isinstance(part, dict) and part.get("type", "text") == "text":
        part = part.get("text")
    return part if isinstance(part, str) else None
