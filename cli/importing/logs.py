"""`blueteam import logs`."""

import tempfile
from collections.abc import Iterator
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blueteam_env.cli.importing import shared
from blueteam_env.cli.options import Force, Json
from blueteam_env.errors import InputError

if TYPE_CHECKING:
    from blueteam_env.graders.siem import HuntKey
    from blueteam_env.scenarios.importers.logs.reader import Imported

_TIER = "hunt@5"
_NO_KEY = "with no --key the task is a clean one, on which only an empty report scores"

Zone = Annotated[
    str | None,
    typer.Option(
        "--timezone", metavar="ZONE", help="Of times that name none, as Europe/Paris or +02:00."
    ),
]


def logs(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Windows events, Zeek, Suricata EVE or CloudTrail, or folders."
        ),
    ],
    key: Annotated[
        Path | None, typer.Option(metavar="KEY.json", help="The steps of a real intrusion.")
    ] = None,
    max_steps: Annotated[
        int | None, typer.Option(min=5, max=1000, help="The agent's budget. [default: hunt@5's]")
    ] = None,
    timezone: Zone = None,
    out: shared.Out = shared.DEFAULT_OUT,
    name: shared.Name = None,
    dry_run: shared.DryRun = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn Windows, network and cloud logs into a siem task."""
    from blueteam_env.graders.siem import HuntKey
    from blueteam_env.scenarios.importers.logs.key import read_key, resolve_key
    from blueteam_env.scenarios.importers.logs.reader import files_in, import_files

    name, paths = name or shared.default_name(files[0]), files_in(files)
    key_file, zone = read_key(key) if key else None, zone_named(timezone)
    with tempfile.TemporaryDirectory(prefix="blueteam-") as scratch:
        with shared.progress_bar(paths) as progress:
            imported = import_files(paths, Path(scratch, "logs"), zone=zone, progress=progress)
        summary, warnings = _summary(imported), imported.warnings
        graded = resolve_key(key_file, imported.database) if key_file else HuntKey(steps=())
        if key:
            summary["steps"] = [f"{s.name} ({len(s.event_ids)} events)" for s in graded.steps]
        if not dry_run:
            contents, sources = _files(imported, graded, max_steps), [*paths, *filter(None, [key])]
            summary |= shared.save("siem", contents, out, name, force=force, sources=sources)
            warnings += [] if key else [_NO_KEY]
    shared.report(summary, warnings, as_json=as_json)


def zone_named(name: str | None) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    try:
        if name and name[0] in "+-":
            return datetime.strptime(name, "%z").tzinfo
        return ZoneInfo(name) if name else None
    except (ValueError, KeyError, OSError):
        raise InputError(f"--timezone {name!r:.60} is not like Europe/Paris or +02:00") from None


def _summary(imported: "Imported") -> dict[str, Any]:
    return {
        "events": imported.events,
        "sources": imported.sources,
        "skipped": imported.skipped.reasons.total(),
        "skipped_because": dict(imported.skipped.reasons),
    }


def _files(imported: "Imported", key: "HuntKey", max_steps: int | None) -> dict[str, Any]:
    from blueteam_env.scenarios.siem.files import document_of
    from blueteam_env.scenarios.siem.scenario import HuntScenario

    scenario = HuntScenario(
        tier=_TIER, key=key, case=imported.case, database=imported.database, max_steps=max_steps
    )
    return {".json": document_of(scenario), ".sqlite": _pieces(imported.database)}


def _pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, 1 << 20), b"")
