"""What a request body or a WebSocket frame must be before OpenEnv may parse it."""

from typing import Any

from pydantic_core import from_json

from blueteam_env.errors import BlueteamError
from blueteam_env.settings import settings

_MIN_VALUES = 1000  # a small limit on lists must leave room for an ordinary message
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
    if kind == "step" and isinstance(frame["data"].get("type"), dict | list):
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
    limit = max(_MIN_VALUES, 3 * settings().max_list_length)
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
