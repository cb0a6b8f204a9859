"""`blueteam export`."""

from pathlib import Path
from typing import Annotated

import typer

from blueteam_env.cli.options import Force, Scenarios, registry_with
from blueteam_env.envs.env import Env


def export(
    task_id: Annotated[str, typer.Argument(metavar="TASK")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")],
    seed: Annotated[int | None, typer.Option(help="A generated scenario, not the bundled.")] = None,
    name: Annotated[str | None, typer.Option(help="[default: <task>_<seed or bundled>]")] = None,
    force: Force = False,
    scenarios: Scenarios = None,
) -> None:
    """Write a scenario, with its answer key, as files that --scenarios loads."""
    task, options = Env(registry=registry_with(scenarios)).plan({"task_id": task_id, "seed": seed})
    name = name or f"{task.task.name.replace('@', '_')}_{'bundled' if seed is None else seed}"
    for path in task.environment.save(task.scenario(options.place), out, name, force=force):
        print(path)
