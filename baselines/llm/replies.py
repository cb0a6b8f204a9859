"""Finds the actions in whatever a model said."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict

from blueteam_env.baselines.llm.usage import Usage
from blueteam_env.settings import settings

Message = dict[str, Any]

_THOUGHT = r"(?:seed:)?(?:think|thinking|thought)"
_LANDMARK = re.compile(
    rf"(?P<opens><{_THOUGHT}>|\[THINK]|◁think▷)|(?P<closes></{_THOUGHT}>|\[/THINK]|◁/think▷)"
    r'|\{\s*"'
)
_DECLINES = re.compile(
    r"((I.m|I am) sorry|sorry|I apologi[sz]e)?[,.]?\s*(but )?"
    r"I( can.?t| cannot| won.t| will not|( am|.m) (unable|not able) to) "
    r"(help|assist|comply)( you)?( with (that|this)|\.)",
    re.IGNORECASE,
)
_STARTS_TRIED = 50
_ENVELOPE_DEPTH = 2  # the levels that a frame on the wire may add around an action


class _Function(BaseModel):
    name: str | None = None
    arguments: Any = None  # JSON in a string, but some servers send the object itself


class ToolCall(BaseModel):
    """Unknown fields are kept: some endpoints want them back with the history."""

    model_config = ConfigDict(extra="allow")

    id: str | None = None
    function: _Function = _Function()

    def action(self) -> dict[str, Any] | None:
        return _called(self.function.name, self.function.arguments)

    def echo(self, action: dict[str, Any], spare_id: str) -> Message:
        """The call as the history holds it."""
        arguments = {name: value for name, value in action.items() if name != "action_type"}
        function = {"name": self.function.name, "arguments": json.dumps(arguments)}
        extras = {name: value for name, value in (self.model_extra or {}).items() if value}
        return extras | {"id": self.id or spare_id, "type": "function", "function": function}


@dataclass(frozen=True)
class Reply:
    """An assistant message, and what the endpoint said about it.

    Attributes:
        reasoning: Fields that go back to the endpoint as they came.
        hit_limit: The endpoint ended it before the model did.
        is_garbled: The endpoint could not read the model's call, and `text` is its complaint.
        refusal: The words with which the model or a filter declined, where the endpoint marks them.
    """

    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    reasoning: Message = field(default_factory=dict)
    finish_reason: str | None = None
    hit_limit: bool = False
    is_garbled: bool = False
    refusal: str | None = None
    usage: Usage = field(default_factory=Usage)

    @property
    def is_cut_off(self) -> bool:
        return self.hit_limit or (not self.is_garbled and _read(self.text)[0] is None)

    @property
    def declines_in_prose(self) -> bool:
        answer, action = _read(self.text)
        return not (action or self.tool_calls) and bool(_DECLINES.match((answer or "").strip()))

    @property
    def as_written(self) -> str:
        """The text, and then any tool calls as text."""
        calls = [f"{c.function.name}({c.function.arguments})" for c in self.tool_calls]
        return "\n".join([self.text, *calls]).strip()


def written_action(text: str) -> dict[str, Any] | None:
    """The first action written as JSON after any thinking. None if the thinking never ends."""
    return _read(text)[1]


def _read(text: str) -> tuple[str | None, dict[str, Any] | None]:
    """What follows the last thought, or None if one is left open; and the first action there.

    A thought may have no opening tag, which some templates put in the prompt. A tag within an
    action is only a string, such as a search for what an attacker wrote.
    """
    actions: list[dict[str, Any] | None] = []
    start = position = tried = 0
    is_thinking = False
    while found := _LANDMARK.search(text, position):
        position = found.end()
        if found.lastgroup:
            is_thinking = found.lastgroup == "opens"
            actions, start, tried = [], position, 0
        elif not is_thinking and tried < _STARTS_TRIED:
            tried += 1
            if parsed := _action_at(text, found.start()):
                action, position = parsed
                actions.append(action)
    return (None, None) if is_thinking else (text[start:], actions[0] if actions else None)


def _action_at(text: str, start: int) -> tuple[dict[str, Any] | None, int] | None:
    """If an object in the form of an action starts here: the action, if sendable, and its end."""
    try:
        found, end = json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        return None
    if "action_type" in found:
        return _sendable(found), end
    # The form of a tool call that the server did not recognise as one.
    for name in ("arguments", "parameters"):
        if "name" in found and name in found:
            return _called(found["name"], found[name]), end
    return None


def _called(name: object, arguments: object) -> dict[str, Any] | None:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError):
            return None
    if not isinstance(name, str) or not isinstance(arguments, dict | None):
        return None
    return _sendable({"action_type": name, **(arguments or {})} | {"action_type": name})


def _sendable(action: dict[str, Any]) -> dict[str, Any] | None:
    """The action, unless a server would refuse the very frame, which would cost no step."""
    try:
        json.dumps(action, allow_nan=False, ensure_ascii=False).encode()
        too_deep = _depth(action) + _ENVELOPE_DEPTH > settings().max_nesting
    except (ValueError, RecursionError):
        return None
    too_long = len(json.dumps(action)) > settings().max_message_bytes // 2
    return None if too_deep or too_long else action


def _depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
