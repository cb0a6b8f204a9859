"""Options that several subcommands take.

All of them are imported on every run, so each imports what is slow inside its function.
"""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from blueteam_env.envs.registry import Registry, default_registry

Scenarios = Annotated[
    Path | None,
    typer.Option("--scenarios", metavar="DIR", help="A folder of scenario files to add as tasks."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]
ModelName = Annotated[str | None, typer.Option("--model", help="[default: $MODEL_NAME]")]
Temperature = Annotated[float | None, typer.Option(help="[default: the endpoint's]")]
MaxTokens = Annotated[int | None, typer.Option(help="The longest reply.")]
ContextTokens = Annotated[
    int | None, typer.Option(help="The longest prompt. [default: what the endpoint takes]")
]
ReasoningEffort = Annotated[
    str | None, typer.Option(help="Such as low, medium or high. [default: the endpoint's]")
]
ExtraBody = Annotated[
    str | None, typer.Option(metavar="JSON", help="Fields to add to each request.")
]
Api = Annotated[
    Literal["chat", "responses"] | None,
    typer.Option(help="Chat Completions, or the Responses API. [default: chat]"),
]


def registry_with(scenarios: Path | None) -> Registry:
    return default_registry() if scenarios is None else Registry(scenarios)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))
