"""`blueteam export`."""

from pathlib import Path
from typing import Annotated

import typer

from blueteam_env.cli.options import Force, Scenarios, registry_with
from blueteam_env.envs.env import Env
from blueteam_env.scenarios.draws import Split


def export(
    task_id: Annotated[str, typer.Argument(metavar="TASK")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")],
    seed: Annotated[int | None, typer.Option(help="A generated scenario, not the bundled.")] = None,
    split: Annotated[Split | None, typer.Option(help="With --index, in place of --seed.")] = None,
    index: Annotated[int | None, typer.Option(help="A scenario of that split.")] = None,
    name: Annotated[str | None, typer.Option(help="[default: <task>_<seed or bundled>]")] = None,
    force: Force = False,
    scenarios: Scenarios = None,
) -> None:
    """Write a scenario, with its answer key, as files that --scenarios loads."""
    wanted = {"task_id": task_id, "seed": seed, "split": split, "index": index}
    task, options = Env(registry=registry_with(scenarios)).plan(wanted)
    name = name or f"{task.task.name.replace('@', '_')}_{_suffix(options.place)}"
    for path in task.environment.save(task.scenario(options.place), out, name, force=force):
        print(path)


def _suffix(place: tuple[Split, int] | None) -> str:
    if place is None:
        return "bundled"
    split, index = place
    return str(index) if split == "train" else f"{split}_{index}"
