"""Finds the actions in whatever a model said."""

import json
import re
from typing import Any

from pydantic import BaseModel, ConfigDict

from blueteam_env.settings import settings

Message = dict[str, Any]

_OBJECT_START = re.compile(r'\{\s*"')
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


class Reply(BaseModel):
    """An assistant message."""

    content: Any = None
    tool_calls: list[ToolCall] | None = None

    @property
    def text(self) -> str:
        parts = self.content if isinstance(self.content, list) else [self.content]
        texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
        return _encodable("".join(text for text in texts if isinstance(text, str)))

    @property
    def as_written(self) -> str:
        """The text, and then any tool calls as text."""
        calls = [f"{c.function.name}({c.function.arguments})" for c in self.tool_calls or []]
        return _encodable("\n".join([self.text, *calls]).strip())


def written_action(text: str) -> dict[str, Any] | None:
    """The first action written as JSON in a reply, after any thinking."""
    answer = text.rpartition("</think>")[2]
    decoder = json.JSONDecoder(strict=False)
    for _, start in zip(range(_STARTS_TRIED), _OBJECT_START.finditer(answer), strict=False):
        try:
            found, _ = decoder.raw_decode(answer, start.start())
        except (ValueError, RecursionError):
            continue
        if "action_type" in found:
            return _sendable(found)
        # The form of a tool call that the server did not recognise as one.
        for name in ("arguments", "parameters"):
            if "name" in found and name in found:
                return _called(found["name"], found[name])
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


def _encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which the next request could not."""
    return text.encode(errors="replace").decode()
