"""`blueteam dataset`."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

from blueteam_env.cli.display import note, tracked
from blueteam_env.cli.eval import Tasks
from blueteam_env.cli.options import Force, Json, Scenarios, print_json, registry_with
from blueteam_env.envs.registry import RegisteredTask, Registry
from blueteam_env.errors import InputError


def dataset(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write, as JSON Lines.")],
    tasks: Tasks = None,
    n: Annotated[int, typer.Option("-n", min=1, help="Episodes of each task.")] = 100,
    start: Annotated[int, typer.Option(min=0, help="The first seed.")] = 0,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out episodes that score less.")
    ] = 0.0,
    force: Force = False,
    as_json: Json = False,
    scenarios: Scenarios = None,
) -> None:
    """Write train episodes to fine-tune on: the reference analysts', or on levels the guide's."""
    from blueteam_env.training.demonstrations import demonstration

    registry = registry_with(scenarios)
    chosen = _demonstrable(tasks, registry)
    scores: dict[str, list[float]] = {task.id: [] for task in chosen}

    def rows() -> Iterator[dict[str, Any]]:
        # The tasks take turns, so the start of the file, which gives `datasets` its column types,
        # holds every kind of row.
        for seed in tracked(range(start, start + n), n, "Playing"):
            for task in chosen:
                row = demonstration(task.id, seed, registry)
                if row["score"] >= min_score:
                    scores[task.id].append(row["score"])
                    yield row
        if not any(scores.values()):
            raise InputError(f"no episode scored at least {min_score}; nothing was written")

    _write_lines(out, rows(), force=force)
    summary = {
        task: {"n": len(kept), "left_out": n - len(kept), "mean": fmean(kept) if kept else None}
        for task, kept in scores.items()
    }
    if as_json:
        print_json({"written": str(out), "tasks": summary})
        return
    for task, kept in scores.items():
        mean = f", mean score {fmean(kept):.3f}" if kept else ""
        note(f"{task}: {len(kept)} of {n} episodes{mean}")
    print(out)


def _demonstrable(names: str | None, registry: Registry) -> list[RegisteredTask]:
    """The tasks that are named or, by default, all that have a train split and an analyst."""
    from blueteam_env.training.rows import find_tasks

    found = find_tasks(names, registry)
    if names is None:
        return [each for each in found if each.task.generator and each.environment.analyst]
    return found


def _write_lines(path: Path, rows: Iterable[dict[str, Any]], *, force: bool) -> None:
    """Write the whole file, or nothing."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file; --out takes a file's name")
        if path.exists() and not force:
            raise InputError(f"{path} exists; choose another --out, or replace it with --force")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as staging:
            draft = Path(staging, path.name)
            with draft.open("w", encoding="ascii") as lines:
                lines.writelines(json.dumps(row) + "\n" for row in rows)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
