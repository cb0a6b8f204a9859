"""`blueteam dataset`."""

import json
import tempfile
from collections import Counter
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

# Each episode's task, and its row if it can be one. The tasks take turns, so the start of the file,
# which gives `datasets` its column types, holds every kind of row.
_Candidates = Iterator[tuple[str, dict[str, Any] | None]]


def dataset(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write, as JSON Lines.")],
    tasks: Tasks = None,
    n: Annotated[int, typer.Option("-n", min=1, help="Episodes of each task.")] = 100,
    start: Annotated[int, typer.Option(min=0, help="The first seed.")] = 0,
    from_run: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="Take the episodes of this run on the train split."),
    ] = None,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out episodes that score less.")
    ] = 0.0,
    force: Force = False,
    as_json: Json = False,
    scenarios: Scenarios = None,
) -> None:
    """Write train episodes to fine-tune on: the reference analysts', the guide's, or a run's."""
    registry = registry_with(scenarios)
    if from_run is None:
        candidates = _played(_demonstrable(tasks, registry), range(start, start + n), registry)
    elif any(_is_given(context, name) for name in ("n", "start")):
        raise InputError("--from-run takes the run's own scenarios, so it takes no -n or --start")
    else:
        candidates = _recorded(from_run, tasks, registry)
    seen: Counter[str] = Counter()
    scores: dict[str, list[float]] = {}

    def rows() -> Iterator[dict[str, Any]]:
        for task_id, row in candidates:
            seen[task_id] += 1
            kept = scores.setdefault(task_id, [])
            if row and row["score"] >= min_score:
                kept.append(row["score"])
                yield row
        if not any(scores.values()):
            raise InputError(
                f"no episode's report scored at least {min_score}; nothing was written"
            )

    _write_lines(out, rows(), force=force)
    summary = {
        task: {
            "n": len(kept),
            "left_out": seen[task] - len(kept),
            "mean": fmean(kept) if kept else None,
        }
        for task, kept in scores.items()
    }
    if as_json:
        print_json({"written": str(out), "tasks": summary})
        return
    for task, kept in scores.items():
        mean = f", mean score {fmean(kept):.3f}" if kept else ""
        note(f"{task}: {len(kept)} of {seen[task]} episodes{mean}")
    print(out)


def _is_given(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def _played(tasks: list[RegisteredTask], seeds: range, registry: Registry) -> _Candidates:
    from blueteam_env.training.demonstrations import demonstration

    for seed in tracked(seeds, len(seeds), "Playing"):
        for task in tasks:
            yield task.id, demonstration(task.id, seed, registry)


def _recorded(run: Path, names: str | None, registry: Registry) -> _Candidates:
    from blueteam_env.evaluation.records import read_episodes
    from blueteam_env.training.recorded import recorded_conversation
    from blueteam_env.training.rows import find_tasks

    records = read_episodes(run, note)
    if names is not None:
        wanted = {task.id for task in find_tasks(names, registry)}
        records = [each for each in records if each.task_id in wanted]
        if not records:
            raise InputError(f"{run} holds no episode of {names}")
    for record in sorted(records, key=lambda each: (each.index or 0, each.repeat, each.task_id)):
        yield record.task_id, recorded_conversation(record, registry)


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
