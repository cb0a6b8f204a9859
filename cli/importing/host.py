"""`blueteam import host`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from blueteam_env.cli.importing import shared
from blueteam_env.cli.options import Force, Json
from blueteam_env.errors import InputError


def host(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="A machine: a folder, tar or zip.")
    ],
    key: Annotated[
        Path | None, typer.Option(metavar="REPORT.json", help="The right report on a real breach.")
    ] = None,
    inject: Annotated[
        str | None, typer.Option(metavar="TASK", help="Plant a breach of this task's kind.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Which breach --inject plants.")] = 0,
    collected_at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Gives logs their zone and year. [default: newest file]"),
    ] = None,
    keep_ctime: Annotated[
        bool, typer.Option("--keep-ctime", help="The folder is a mounted disk, not a copy.")
    ] = False,
    out: shared.Out = shared.DEFAULT_OUT,
    name: shared.Name = None,
    dry_run: shared.DryRun = False,
    force: Force = False,
    as_json: Json = False,
    background: shared.AsBackground = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT", help="An address, account or file that counts neither way; repeatable."
        ),
    ] = None,
) -> None:
    """Turn a machine's files into a host task."""
    from blueteam_env.scenarios.backgrounds.host import SUFFIX, Settings, tree_file
    from blueteam_env.scenarios.importers import host as importer
    from blueteam_env.scenarios.importers.host_collection import Collection
    from blueteam_env.scenarios.importers.host_ignore import spelt

    task = shared.injected_task("host", inject, background=background, seed=seed or None)
    known = spelt(ignore or ())
    if (key and inject) or not (key or inject or dry_run):
        raise InputError("give either --key REPORT.json or --inject TASK")
    name = name or shared.default_name(files[0]).removesuffix(".tar")
    saved: dict[str, Any] = {}
    with shared.progress_bar(files, passes=2 if dry_run else 3) as progress:
        collection = Collection(files, progress, keep_ctime=keep_ctime)
        built, warnings = None, []
        if key:
            built = importer.with_key(collection, collected_at, key, name, known)
        elif task and background:
            warnings = importer.check_background(collection, collected_at, known)
            evidence = {SUFFIX: tree_file(collection, collection.clock(collected_at))}
            saved = shared.save_background(
                "host",
                task,
                Settings(ignore=known),
                evidence,
                out,
                name,
                force=force,
                dry_run=dry_run,
            )
        elif task:
            built = importer.with_breach(collection, collected_at, task.name, seed, known)
        else:
            for _ in collection:  # read to the end, as a real run would
                pass
        if built and not dry_run:
            contents, sources = {".json": built.pieces}, [key] if key else []
            saved = shared.save("host", contents, out, name, force=force, sources=sources)
    clock = built.scenario.clock if built else collection.clock(collected_at)
    summary: dict[str, Any] = {
        "files": len(collection),
        "bytes": collection.size,
        "skipped": dict(collection.skipped),
        "collected_at": clock.now.isoformat(),
    }
    if built:
        summary["tier"] = built.scenario.tier
    warnings = importer.unread(collection) + (built.warnings if built else warnings)
    shared.report(summary | saved, warnings, as_json=as_json)
