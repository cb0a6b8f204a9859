"""The verbs as JSON Schema, for `/schema`, OpenAI tools and MCP tools."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import docstring_parser
from pydantic.json_schema import GenerateJsonSchema

from blueteam_env.envs.environment import Environment
from blueteam_env.envs.verbs import Verb

Schema = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    """A verb as a model is told of it."""

    name: str
    description: str
    parameters: Schema
    read_only: bool


@cache
def describe(verb: Verb) -> Tool:
    """Read a verb's docstring and argument types."""
    docstring = docstring_parser.google.parse(inspect.getdoc(verb.method))
    schema = verb.arguments.model_json_schema(schema_generator=_Plain)
    parameters = _inlined(schema, schema.pop("$defs", {}))
    parameters.pop("description", None)
    for argument in docstring.params:
        parameters["properties"][argument.arg_name]["description"] = _one_line(argument.description)
    return Tool(verb.name, _one_line(docstring.description), parameters, verb.read_only)


def tools(environment: Environment) -> list[Tool]:
    return [describe(verb) for verb in environment.verbs.values()]


def openai_tools(environment: Environment) -> list[Schema]:
    """The `tools` argument of a chat completion, or of a chat template."""
    return [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
            },
        }
        for tool in tools(environment)
    ]


def merged_tools(environments: Iterable[Environment]) -> list[Tool]:
    """The tools of several environments. Those that share a name become one that fits them all."""
    groups: dict[str, list[Tool]] = {}
    for environment in environments:
        for tool in tools(environment):
            if tool not in groups.setdefault(tool.name, []):
                groups[tool.name].append(tool)
    return [group[0] if len(group) == 1 else _merged(group) for group in groups.values()]


def _merged(group: list[Tool]) -> Tool:
    required = set.intersection(*(set(tool.parameters.get("required", ())) for tool in group))
    return Tool(
        name=group[0].name,
        description=min((tool.description for tool in group), key=len),
        parameters={
            "type": "object",
            "properties": _merged_properties(group),
            "required": [name for name in group[0].parameters["properties"] if name in required],
        },
        read_only=all(tool.read_only for tool in group),
    )


def _merged_properties(group: Iterable[Tool]) -> Schema:
    """Every argument of several tools. Where they disagree on a type, any of them will do."""
    forms: dict[str, list[Schema]] = {}
    descriptions: dict[str, str] = {}
    for tool in group:
        for name, schema in tool.parameters["properties"].items():
            form = {key: schema[key] for key in schema if key not in ("description", "default")}
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
            descriptions.setdefault(name, schema.get("description", ""))
    return {
        name: (each[0] if len(each) == 1 else {"anyOf": each}) | {"description": descriptions[name]}
        for name, each in forms.items()
    }


def action_schema(environments: Iterable[Environment]) -> Schema:
    """One flat object: the union of the verbs' fields, with `action_type` the one required."""
    group = [tool for environment in environments for tool in tools(environment)]
    names = list(dict.fromkeys(tool.name for tool in group))
    action_type = {"type": "string", "enum": names, "description": "The verb."}
    return {
        "title": "Action",
        "type": "object",
        "properties": {"action_type": action_type} | _merged_properties(group),
        "required": ["action_type"],
    }


class _Plain(GenerateJsonSchema):
    """Leaves out the null alternatives, which cost a model tokens and tell it nothing."""

    def nullable_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _inlined(node: Any, definitions: Schema) -> Any:
    """Replace `$ref`, which many chat templates and endpoints do not follow."""
    if isinstance(node, list):
        return [_inlined(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    return {
        key: _inlined(value, definitions)
        for key, value in node.items()
        if key != "$ref"
        and (key, value) != ("default", None)
        and not (key == "title" and isinstance(value, str))
    }


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())
