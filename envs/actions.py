"""Reads whatever an agent sent as an action."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from blueteam_env.envs.verbs import Verb
from blueteam_env.errors import ActionError
from blueteam_env.settings import settings


def as_fields(action: Mapping[str, Any] | BaseModel) -> dict[str, Any]:
    """An action as a dictionary, without the `metadata` that OpenEnv's clients add."""
    fields = action.model_dump(exclude_none=True) if isinstance(action, BaseModel) else dict(action)
    fields.pop("metadata", None)
    return fields


def find_verb(verbs: Mapping[str, Verb], name: object) -> Verb | None:
    """The verb with this name or alias."""
    if not isinstance(name, str):
        return None
    return verbs.get(name) or next((each for each in verbs.values() if name in each.aliases), None)


def parse(verbs: Mapping[str, Verb], fields: Mapping[str, Any]) -> tuple[Verb, dict[str, Any]]:
    """The verb that an action names, and the arguments that it gives."""
    arguments = _tidy(fields, "the action", depth=1)
    name = arguments.pop("action_type", None)
    if verb := find_verb(verbs, name):
        return verb, arguments
    fault = "action_type is missing" if name is None else f"unknown action_type {name!r:.60}"
    raise ActionError(f"{fault}; use one of: {', '.join(verbs)}")


def _tidy(value: Any, where: str, depth: int) -> Any:
    """Drop explicit nulls, which mean "not given", and hold the rest to the limits."""
    limits = settings()
    if isinstance(value, str):
        if len(value) > limits.max_string_length:
            raise ActionError(f"{where} is over the limit of {limits.max_string_length} characters")
        if not value.isascii() and value.encode(errors="replace").decode() != value:
            raise ActionError(f"{where} holds a lone surrogate, which is not text")
        return value
    if not isinstance(value, dict | list | tuple):
        return value
    if depth > limits.max_nesting:
        raise ActionError(f"{where} is nested deeper than the limit of {limits.max_nesting}")
    if len(value) > limits.max_list_length:
        raise ActionError(f"{where} is over the limit of {limits.max_list_length} items")
    if isinstance(value, dict):
        return {
            _tidy(name, "a field name", depth): _tidy(item, str(name)[:40], depth + 1)
            for name, item in value.items()
            if item is not None
        }
    return [_tidy(item, where, depth + 1) for item in value]
