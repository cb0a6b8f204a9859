"""Options that several subcommands take.

All of them are imported on every run, so each imports what is slow inside its function.
"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from blueteam_env.envs.registry import Registry, default_registry

Scenarios = Annotated[
    Path | None,
    typer.Option("--scenarios", metavar="DIR", help="A folder of scenario files to add as tasks."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]


def registry_with(scenarios: Path | None) -> Registry:
    return default_registry() if scenarios is None else Registry(scenarios)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))
