"""Reads whatever an agent sent as an action.

Whatever a server could not be sent is a mistake here too, so an action costs the same everywhere.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json, to_jsonable_python

from blueteam_env.envs.verbs import Verb
from blueteam_env.errors import ActionError
from blueteam_env.settings import settings

# Stands in for an action that strict JSON cannot carry, and holds what was wrong with it.
_MALFORMED = "$malformed"
# What a step's frame adds to its action, at most.
_FRAME = '{"type": "step", "data": {"action_type": null, }}'
_FRAME_VALUES = 6
_ESCAPED = 12  # the most bytes that one character takes in a frame
_CONTAINERS = (dict, list, tuple)
_MAX_NUMBER_BITS = 4096  # parsers refuse numbers not much longer
_ENCODER = json.JSONEncoder(skipkeys=True, default=str)


def as_fields(action: Mapping[str, Any] | BaseModel) -> dict[str, Any]:
    """An action as a dictionary, without the `metadata` that OpenEnv's clients add."""
    fields = action.model_dump(exclude_none=True) if isinstance(action, BaseModel) else dict(action)
    fields.pop("metadata", None)
    return fields


def as_json(action: Mapping[str, Any] | BaseModel) -> dict[str, Any]:
    """An action for a frame or a file: itself in strict JSON, or else its stand-in."""
    fields = as_fields(action)
    try:
        # Not escaped, or the two halves of a surrogate pair would come back as one character.
        text = json.dumps(fields, allow_nan=False, ensure_ascii=False, default=to_jsonable_python)
        plain: dict[str, Any] = from_json(text.encode())
        if _frame_bytes(plain) <= settings().max_frame_bytes:
            return plain
        cause = "the action is too long to send"
    except (ValueError, TypeError, RecursionError) as error:
        cause = f"the action is not JSON: {error}"
    return stand_in(fields, cause)


def stand_in(action: Mapping[str, Any] | BaseModel, cause: str) -> dict[str, Any]:
    """A small action that is the same mistake as one that was refused for `cause`."""
    try:
        _checked(as_fields(action))
    except ActionError as mistake:
        cause = str(mistake)
    return {_MALFORMED: cause}


def find_verb(verbs: Mapping[str, Verb], name: object) -> Verb | None:
    """The verb with this name or alias."""
    if not isinstance(name, str):
        return None
    return verbs.get(name) or next((each for each in verbs.values() if name in each.aliases), None)


def parse(verbs: Mapping[str, Verb], fields: Mapping[str, Any]) -> tuple[Verb, dict[str, Any]]:
    """The verb that an action names, and the arguments that it gives."""
    arguments = _checked(fields)
    if isinstance(cause := arguments.get(_MALFORMED), str):
        raise ActionError(cause)
    name = arguments.pop("action_type", None)
    if verb := find_verb(verbs, name):
        return verb, arguments
    fault = "action_type is missing" if name is None else f"unknown action_type {name!r:.60}"
    raise ActionError(f"{fault}; use one of: {', '.join(verbs)}")


def _checked(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields without their nulls, if they are within the limits one by one and as a whole."""
    limits, counts = settings(), [_FRAME_VALUES]
    arguments: dict[str, Any] = _tidy(dict(fields), "the action", 2, counts)
    if sum(counts) > limits.max_json_values:
        raise ActionError(f"the action is over the limit of {limits.max_json_values} JSON values")
    # Counting exactly would cost a twentieth of a look-up, and nearly every action is far smaller.
    at_most = len(_FRAME) + _ESCAPED * len(repr(fields))
    if at_most > limits.max_message_bytes and _frame_bytes(fields) > limits.max_message_bytes:
        raise ActionError(f"the action is over the limit of {limits.max_message_bytes} bytes")
    return arguments


def _frame_bytes(fields: Mapping[str, Any]) -> int:
    """The size of a step's frame, as OpenEnv's client writes it."""
    return len(_FRAME) + len(_ENCODER.encode(dict(fields)))


def _tidy(value: Any, where: str, depth: int, counts: list[int]) -> Any:
    """Drop explicit nulls, which mean "not given", and hold the rest to the limits.

    `depth` counts the frame as a level. The values in each list and object are added to `counts`.
    """
    if not isinstance(value, _CONTAINERS):
        _check_scalar(value, where)
        return value
    limits = settings()
    if depth > limits.max_nesting:
        raise ActionError(f"{where} is nested deeper than the limit of {limits.max_nesting}")
    if len(value) > limits.max_list_length:
        raise ActionError(f"{where} is over the limit of {limits.max_list_length} items")
    counts.append(max(1, len(value) * (2 if isinstance(value, dict) else 1)))
    if isinstance(value, dict):
        for name in value:
            _check_scalar(name, "a field name")
        return {
            name: _tidy(item, str(name)[:40], depth + 1, counts)
            for name, item in value.items()
            if item is not None
        }
    return [_tidy(item, where, depth + 1, counts) for item in value]


def _check_scalar(value: object, where: str) -> None:
    if isinstance(value, str):
        if len(value) > (limit := settings().max_string_length):
            raise ActionError(f"{where} is over the limit of {limit} characters")
        if not value.isascii() and value.encode(errors="replace").decode() != value:
            raise ActionError(f"{where} holds a lone surrogate, which is not text")
    elif isinstance(value, float) and not math.isfinite(value):
        raise ActionError(f"{where} holds {value}, which is not a finite number")
    elif isinstance(value, int) and value.bit_length() > _MAX_NUMBER_BITS:
        raise ActionError(f"{where} holds a number with too many digits")
