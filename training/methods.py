"""The verbs as methods, since TRL reads a tool's schema from its type hints and docstring."""

import inspect
import json
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, Literal

from blueteam_env.envs.environment import Environment
from blueteam_env.envs.tools import Schema, Tool, tools

_PLAIN: dict[str, type] = {"string": str, "integer": int, "number": float, "boolean": bool}
_KINDS = {hint: kind for kind, hint in _PLAIN.items()} | {type(None): "null"}


def tool_method(tool: Tool, act: Callable[[Any, dict[str, Any]], str]) -> Callable[..., str]:
    """A method that looks like the tool, and hands its call to `act` as an action."""

    # It takes any arguments: a wrong one is a mistake for the environment to charge and explain.
    def method(self: Any, /, **arguments: Any) -> str:
        return act(self, arguments | {"action_type": tool.name})

    method.__name__ = method.__qualname__ = tool.name
    method.__doc__ = _docstring(tool)
    method.__annotations__ = {
        name: _hint(schema) for name, schema in tool.parameters["properties"].items()
    }
    vars(method)["__signature__"] = _signature(tool, method.__annotations__)
    return method


def shown_tools(environment: Environment) -> list[Schema]:
    """The tools as TRL reads them off the methods, to the letter and in its order.

    It is worked out here, so that writing demonstrations does not need transformers.
    """
    return [_shown(tool) for tool in sorted(tools(environment), key=lambda tool: tool.name)]


def _shown(tool: Tool) -> Schema:
    properties = {
        name: _hinted(schema) | {"description": _description(name, schema)}
        for name, schema in tool.parameters["properties"].items()
    }
    parameters: Schema = {"type": "object", "properties": properties}
    if required := tool.parameters.get("required"):
        parameters["required"] = list(required)
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function}


def _hinted(schema: Schema) -> Schema:
    """What is left of a schema once it has been a `_hint`."""
    match schema:
        case {"enum": values}:
            kinds = [_KINDS[type(value)] for value in values]
            return {"type": _one_or_all(list(dict.fromkeys(kinds))), "enum": list(values)}
        case {"anyOf": forms}:
            distinct = list({json.dumps(each): each for each in map(_hinted, forms)}.values())
            if all(list(each) == ["type"] for each in distinct):
                return {"type": _one_or_all(sorted(each["type"] for each in distinct))}
            return {"anyOf": distinct} if len(distinct) > 1 else distinct[0]
        case {"type": "array", "items": items}:
            return {"type": "array", "items": _hinted(items)}
        case {"type": str(kind)} if kind in (*_PLAIN, "array", "object"):
            return {"type": kind}
    return {}


def _one_or_all(kinds: list[str]) -> str | list[str]:
    return kinds if len(kinds) > 1 else kinds[0]


def _signature(tool: Tool, hints: dict[str, Any]) -> inspect.Signature:
    required = tool.parameters.get("required", ())
    parameter = inspect.Parameter
    arguments = [
        parameter(
            name,
            parameter.KEYWORD_ONLY,
            annotation=hint,
            default=parameter.empty if name in required else None,
        )
        for name, hint in hints.items()
    ]
    return inspect.Signature([parameter("self", parameter.POSITIONAL_ONLY), *arguments])


def _hint(schema: Schema) -> Any:
    """The nearest type that transformers can turn back into a schema."""
    match schema:
        case {"enum": values}:
            return Literal[tuple(values)]
        case {"anyOf": forms}:
            return reduce(operator.or_, map(_hint, forms))
        case {"type": "array", "items": items}:
            return list[_hint(items)]  # type: ignore[misc]
        case {"type": "array"}:
            return list
        case {"type": "object"}:
            return dict
    return _PLAIN.get(schema.get("type", ""), Any)


def _docstring(tool: Tool) -> str:
    lines = [
        f"    {name}: {_description(name, schema)}"
        for name, schema in tool.parameters["properties"].items()
    ]
    return "\n".join([tool.description, "", "Args:", *lines]) if lines else tool.description


def _description(name: str, schema: Schema) -> str:
    """An argument's description, with what a type hint cannot say: its default, or its fields."""
    form = dict(schema)
    text: str = form.pop("description", name)
    if "default" in form:
        text += f" Default: {json.dumps(form.pop('default'))}."
    return f"{text} Schema: {json.dumps(form)}" if _has_fields(form) else text


def _has_fields(schema: Schema) -> bool:
    inner = [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
    return "properties" in schema or any(map(_has_fields, inner))
