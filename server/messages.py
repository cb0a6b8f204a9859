"""What a request body or a WebSocket frame must be before OpenEnv may parse it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from blueteam_env.envs.actions import as_fields, stand_in
from blueteam_env.errors import BlueteamError
from blueteam_env.settings import settings

_MAX_NAME_LENGTH = 255
_RPC_FIELDS = {"jsonrpc", "id", "method", "params"}
_FRAME_FIELDS = {
    "reset": {"type", "data"},
    "step": {"type", "data"},
    "mcp": {"type", "data"},
    "state": {"type"},
    "close": {"type"},
}


class RefusedError(BlueteamError):
    """Carries both an HTTP status and one of OpenEnv's error codes, to suit either transport."""

    def __init__(self, message: str, status: int = 422, code: str = "VALIDATION_ERROR") -> None:
        super().__init__(message)
        self.status = status
        self.code = code


def check_size(size: int) -> None:
    limit = settings().max_message_bytes
    if size > limit:
        raise RefusedError(f"the message is over the limit of {limit} bytes", 413)


def parse(raw: bytes) -> Any:
    """Strict JSON within the limits: no NaN, lone surrogate, endless number or deep nesting."""
    check_size(len(raw))
    _check_value_count(raw)
    try:
        value = from_json(raw, allow_inf_nan=False)
    except ValueError as error:
        raise RefusedError(f"invalid JSON: {error}", 400, "INVALID_JSON") from None
    limit = settings().max_nesting
    if raw.count(b"{") + raw.count(b"[") > limit and _deeper_than(value, limit):
        raise RefusedError(f"the message is nested deeper than the limit of {limit}")
    return value


def parse_frame(text: str | None) -> dict[str, Any]:
    """The object in a WebSocket frame. `text` is None for a binary one."""
    if text is None:
        raise RefusedError("send JSON in text frames, not binary ones", code="INVALID_JSON")
    check_size(len(text))
    frame = parse(text.encode())
    if not isinstance(frame, dict):
        raise RefusedError("a message must be a JSON object")
    return frame


def with_stand_in(raw: bytes, refusal: RefusedError, path: str) -> bytes:
    """The message with a stand-in for its action, where the action alone had it refused.

    A policy can write NaN, half a surrogate pair or deep nesting, and Python's clients send them.
    That is a mistake, and must cost a step as it does in process.

    Raises:
        RefusedError: `refusal`, if the message is too big to read or its fault lies elsewhere.
    """
    if refusal.status == 413:
        raise refusal
    try:
        message = json.loads(raw)
    except (ValueError, RecursionError):
        raise refusal from None
    if action := _action_in(message, path):
        # The fault may be in `metadata`, which counts for nothing.
        for fields in (as_fields(action), stand_in(action, str(refusal))):
            action.clear()
            action.update(fields)
            with suppress(ValueError, RecursionError):
                parse(mended := json.dumps(message).encode())
                return mended
    raise refusal


def control_type(data: Mapping[str, Any]) -> Any:
    """The `type` of a step that is no action, such as "truncate". In an action it is a field."""
    return None if "action_type" in data else data.get("type")


def _action_in(message: Any, path: str) -> dict[str, Any] | None:
    """The part of a message that a policy wrote."""
    match path, message:
        case "/ws", {"type": "step", "data": dict(data)}:
            action = data.get("arguments") if control_type(data) == "call_tool" else data
        case "/ws", {"type": "mcp", "data": request}:
            return _action_in(request, "/mcp")
        case "/mcp", {"method": "tools/call", "params": dict(params)}:
            action = params.get("arguments")
        case "/step", dict(body):
            action = body if "action_type" in body else body.get("action", body)
        case _:
            return None
    return action if isinstance(action, dict) else None


def check_envelope(frame: dict[str, Any]) -> None:
    """OpenEnv would refuse these too, but it hides the cause and echoes the whole frame."""
    kind = frame.get("type")
    if not isinstance(kind, str) or kind not in _FRAME_FIELDS:
        raise RefusedError(f"type must be one of {', '.join(_FRAME_FIELDS)}", code="UNKNOWN_TYPE")
    fields = _FRAME_FIELDS[kind]
    if not frame.keys() <= fields:
        raise RefusedError(f"a {kind} message has only {' and '.join(sorted(fields))}")
    if "data" in fields and not isinstance(
        frame.get("data", {} if kind == "reset" else None), dict
    ):
        raise RefusedError(f"the data of a {kind} message must be a JSON object")
    if kind == "step" and isinstance(control_type(frame["data"]), dict | list):
        raise RefusedError("the type of a step must be a string; a verb goes in action_type")


def check_rpc(request: dict[str, Any]) -> None:
    """OpenEnv would echo these whole, and crash on a session id that is a list or an object."""
    if not request.keys() <= _RPC_FIELDS:
        raise RefusedError(f"a JSON-RPC request has only {', '.join(sorted(_RPC_FIELDS))}")
    params = request.get("params")
    names = {name: request.get(name) for name in ("id", "method")}
    names["session_id"] = params.get("session_id") if isinstance(params, dict) else None
    for field, value in names.items():
        if isinstance(value, dict | list) or len(str(value)) > _MAX_NAME_LENGTH:
            raise RefusedError(f"{field} must be a string of at most {_MAX_NAME_LENGTH} characters")


def _check_value_count(raw: bytes) -> None:
    """A parser stops every session until it is done, and its time goes by values, not bytes."""
    limit = settings().max_json_values
    if len(raw) > limit and _count_marks(raw) > limit:
        # Once the escapes are gone, every other piece between quotes is outside all strings.
        pieces = raw.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 2 * limit)
        if _count_marks(b"".join(pieces[::2])) > limit:
            raise RefusedError(f"the message is over the limit of {limit} JSON values", 413)


def _count_marks(raw: bytes) -> int:
    return len(raw) - len(raw.translate(None, b",:[{"))


def _deeper_than(value: Any, limit: int) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limit):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)
