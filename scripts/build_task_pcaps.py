"""Builds the easy, medium and hard captures: the bundled ones, or others from flow tables."""

from pathlib import Path
from typing import Annotated, Any

import typer

from blueteam_env.cli.importing import shared
from blueteam_env.cli.main import run
from blueteam_env.cli.options import Json
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.scenarios.files import write_files
from blueteam_env.scenarios.importers.flow_sample import Sample
from blueteam_env.scenarios.importers.flows import TASK_TIERS, build, nothing_to_find, tasks_for
from blueteam_env.scenarios.packet.tiers import tier_named

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command(help=__doc__)
def main(
    more: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    flows: Annotated[
        list[Path] | None, typer.Option(metavar="A.csv B.csv ...", help="CIC-IDS flow tables.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. [default: pcaps/]")
    ] = None,
    as_json: Json = False,
) -> None:
    if more and not flows:
        raise InputError(f"name flow tables after --flows, as in --flows {more[0]}")
    if not flows:
        rewrite_bundled(out)
    elif out:
        build_from([*flows, *(more or ())], out, as_json=as_json)
    else:
        raise InputError("--flows needs --out DIR, so that the bundled captures stay as they are")


def rewrite_bundled(out: Path | None) -> None:
    for task in Registry().tasks("packet"):
        if file := task.task.file:
            print(
                *write_files(out or file.parent, file.stem, task.frozen_files(), force=True),
                sep="\n",
            )


def build_from(tables: list[Path], out: Path, *, as_json: bool) -> None:
    with shared.progress_bar(tables) as progress:
        sample = Sample(tables, max(tier_named(name).packets[1] for name in TASK_TIERS), progress)
    tasks = {
        f"{tier}_task": build(sample, patterns, tier=tier, packets=packets)
        for tier, patterns, packets in tasks_for(sample)
    }
    if not tasks:
        raise nothing_to_find(sample, "of these three tasks (`blueteam import flows` takes more)")
    summary: dict[str, Any] = sample.census.summary()
    warnings, written = sample.warnings(), []
    for name, built in tasks.items():
        written += shared.save("packet", built.scenario, out, name, force=True)["written"]
        summary[f"{name}_rows"] = built.summary["rows_used"]
        warnings += [f"{name}: {warning}" for warning in built.warnings]
    used = {pattern for built in tasks.values() for pattern in built.summary["rows_used"]}
    if unused := [pattern for pattern in sample.attacks if pattern not in used]:
        warnings.append(f"no task has {', '.join(unused)}; `blueteam import flows` takes those too")
    shared.report(summary | {"written": written}, warnings, as_json=as_json)


if __name__ == "__main__":
    run(app)
