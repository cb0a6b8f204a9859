"""What every `blueteam import` subcommand shares: options, progress, the summary and saving."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from blueteam_env.cli.options import print_json
from blueteam_env.envs.environment import Task
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.scenarios.backgrounds.file import background_document
from blueteam_env.scenarios.files import Contents
from blueteam_env.scenarios.importers.source import Progress
from blueteam_env.scenarios.scenario import Scenario

DEFAULT_OUT = Path("imported")
_REAL_DATA = "the scenario holds your real data; whoever plays it, model providers too, will see it"
_REAL_ATTACKS = (
    "real evidence may hold real attacks, and an agent that reports one loses reward; "
    "--ignore marks what should count neither way"
)

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where to write the scenario.")]
Name = Annotated[
    str | None, typer.Option("--name", help="The task's name. [default: the first file's]")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only report what was read.")]
AsBackground = Annotated[
    bool,
    typer.Option("--background", help="With --inject: a task with a new attack for each seed."),
]


@contextmanager
def progress_bar(paths: Sequence[Path], *, passes: int = 1) -> Iterator[Progress]:
    """A bar over the files' bytes, on stderr if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress as Bar

    total = passes * sum(path.stat().st_size for path in paths if path.is_file())
    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Reading", total=total or None)
        yield lambda count: bar.advance(task, count)


def default_name(path: Path) -> str:
    """A task name from a file's: `Monday traffic.pcap.gz` gives `Monday_traffic`."""
    stem = Path(re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", path.resolve().name)).stem
    return re.sub(r"[^\w.-]+", "_", stem).strip("._-")[:100] or "evidence"


def save(
    environment: str,
    scenario: Scenario[Any] | Contents,
    out: Path,
    name: str,
    *,
    force: bool,
    sources: Sequence[Path] = (),
) -> dict[str, Any]:
    """Write the scenario, and return the summary's `task_id` and `written` entries."""
    # The default name is the source's own, so `--out . --force` would destroy the evidence.
    suffixes: Iterable[str] = (".json", ".pcap") if environment == "packet" else (".json",)
    if not isinstance(scenario, Scenario):
        suffixes = scenario.keys()
    for target in (out / f"{name}{suffix}" for suffix in suffixes):
        if os.path.realpath(target) in map(os.path.realpath, sources):
            raise InputError(f"{target} is being imported; choose another --name or --out")
    paths = Registry().environment(environment).save(scenario, out, name, force=force)
    return {"task_id": f"{environment}/{name}", "written": [str(path) for path in paths]}


def injected_task(
    environment: str, task_id: str | None, *, background: bool, seed: int | None = None
) -> Task | None:
    """The task that `--inject` names, if it is given. The other two are those flags."""
    if background and seed is not None:
        raise InputError("--background takes no --seed: give one when the task is played")
    if task_id is None:
        if background:
            raise InputError("--background needs --inject TASK, which says what attacks to add")
        return None
    found = Registry().environment(environment)
    assert found.backgrounds
    if task := found.injectable(task_id):
        return task
    ids = ", ".join(f"{environment}/{name}" for name in found.backgrounds.families)
    raise InputError(f"--inject takes a {environment} task, one of {ids}; not {task_id!r:.60}")


def save_background(
    environment: str,
    task: Task,
    settings: BaseModel,
    evidence: Contents,
    out: Path,
    name: str,
    *,
    force: bool,
    sources: Sequence[Path] = (),
    dry_run: bool = False,
) -> dict[str, Any]:
    """Write a background, and return the summary's entries. `report` then warns of real attacks.

    Args:
        task: The one whose attacks are added.
        settings: The file's `background` object.
        evidence: The files beside it, by suffix. None may end in `.json`.
    """
    contents = {**evidence, ".json": background_document(environment, task.name, settings)}
    saved = {} if dry_run else save(environment, contents, out, name, force=force, sources=sources)
    return {"background_for": f"{environment}/{task.name}", **saved}


def report(summary: Mapping[str, Any], warnings: Sequence[str] = (), *, as_json: bool) -> None:
    """Print what was read, skipped and written. Warnings go to stderr.

    Args:
        summary: Counts; a value may be a mapping, such as reasons for skipping with their counts.
    """
    warnings = list(warnings)
    warnings += [_REAL_ATTACKS] * ("background_for" in summary)
    warnings += [_REAL_DATA] * bool(summary.get("written"))
    for warning in warnings:
        print(f"warning: {_printable(warning)}", file=sys.stderr)
    if as_json:
        print_json({**summary, "warnings": warnings})
        return
    for name, value in summary.items():
        label = name.replace("_", " ")
        if isinstance(value, Mapping):
            rows = "".join(f"\n  {_printable(key)}: {_printable(n)}" for key, n in value.items())
            print(f"{label}:{rows or ' none'}")
        else:
            print(f"{label}: {_printable(value)}")


def _printable(value: object) -> str:
    """Labels and names come from the user's files, and must not drive the terminal."""
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if text.isprintable() else ascii(text)
