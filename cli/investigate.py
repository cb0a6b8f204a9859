"""`blueteam investigate`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import typer

from blueteam_env.cli import options as flags
from blueteam_env.cli.display import note
from blueteam_env.cli.importing.logs import zone_named
from blueteam_env.cli.importing.shared import default_name, progress_bar
from blueteam_env.errors import InputError
from blueteam_env.scenarios.files import write_files
from blueteam_env.scenarios.importers.source import Progress
from blueteam_env.scenarios.scenario import Scenario

if TYPE_CHECKING:
    from blueteam_env.evaluation.investigation.inquiry import Inquiry

Kind = Literal["host", "access", "capture", "logs"]
_NAME = "investigation"


class _Evidence(NamedTuple):
    inquiry: "type[Inquiry[Any]]"
    scenario: Scenario[Any]
    warnings: list[str]


def _only(kind: Kind, metavar: str) -> Any:
    return typer.Option(metavar=metavar, help=f"As in `import {kind}`.")


def investigate(
    kind: Annotated[Kind, typer.Argument(help="What the files are.")],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="As `import` takes them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the page and the JSON.")],
    model: flags.ModelName = None,
    max_steps: Annotated[int, typer.Option(min=2, max=1000, help="The model's budget.")] = 40,
    temperature: flags.Temperature = None,
    max_tokens: flags.MaxTokens = None,
    context_tokens: flags.ContextTokens = None,
    reasoning_effort: flags.ReasoningEffort = None,
    extra_body: flags.ExtraBody = None,
    api: flags.Api = None,
    collected_at: Annotated[str | None, _only("host", "TIME")] = None,
    keep_ctime: Annotated[bool, typer.Option("--keep-ctime", help="As in `import host`.")] = False,
    log_format: Annotated[str | None, _only("access", "FORMAT")] = None,
    field: Annotated[list[str] | None, _only("access", "PART=KEY")] = None,
    trust_proxy: Annotated[list[str] | None, _only("access", "CIDR")] = None,
    frames: Annotated[str | None, _only("capture", "A-B")] = None,
    timezone: Annotated[str | None, _only("logs", "ZONE")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Read the files and name the endpoint. Send nothing.")
    ] = False,
    force: flags.Force = False,
) -> None:
    """Have a model look through evidence that has no key. Exits 1 if it hands in no report."""
    from blueteam_env.baselines.llm.options import model_options
    from blueteam_env.evaluation.investigation import dossier

    own_options: dict[Kind, dict[str, object]] = {
        "host": {"--collected-at": collected_at, "--keep-ctime": keep_ctime},
        "access": {"--log-format": log_format, "--field": field, "--trust-proxy": trust_proxy},
        "capture": {"--frames": frames},
        "logs": {"--timezone": timezone},
    }
    for other, given in own_options.items():
        if other != kind and (names := [name for name, value in given.items() if value]):
            raise InputError(f"{names[0]} is for `investigate {other}`, not {kind}")
    options = model_options(
        model_name=model,
        model_temperature=temperature,
        model_max_tokens=max_tokens,
        model_context_tokens=context_tokens,
        model_reasoning_effort=reasoning_effort,
        model_extra_body=extra_body,
        model_api=api,
    )
    note(f"What {options.model_name} looks at in your evidence is sent to {options.public_url}.")
    with _work_folder(out, files, force=force) as folder:
        with progress_bar(files, passes=2 if kind == "host" else 1) as progress:
            readers = {
                "host": lambda: _host(files, progress, collected_at, keep_ctime),
                "access": lambda: _access(files, progress, log_format, field, trust_proxy),
                "capture": lambda: _capture(files, progress, frames or "1-"),
                "logs": lambda: _logs(files, progress, timezone, folder),
            }
            inquiry, scenario, warnings = readers[kind]()
        for warning in warnings:
            note(f"warning: {warning}")
        if dry_run:
            note("The files can be read. Nothing was sent.")
            return
        found = dossier.investigate(
            inquiry,
            scenario,
            options,
            max_steps=max_steps,
            files=files,
            warnings=warnings,
            tell=note,
        )
    paths = write_files(out, _NAME, found.documents(), force=True)
    print(f"Findings: {len(found.findings)}", *paths, sep="\n")
    if found.unfinished:
        note(f"No report was handed in. {found.unfinished}")
        raise typer.Exit(1)


@contextmanager
def _work_folder(out: Path, files: list[Path], *, force: bool) -> Iterator[Path]:
    """Shows that the results can be written, before any token is paid for."""
    for path in (out / f"{_NAME}{suffix}" for suffix in (".html", ".json")):
        if path.resolve() in map(Path.resolve, files):
            raise InputError(f"{path} is being investigated; choose another --out")
        if path.exists() and not force:
            raise InputError(f"{path} exists; choose another --out, or replace it with --force")
    try:
        out.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(dir=out, prefix=".reading-")
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from None
    with folder as name:
        yield Path(name).absolute()


def _host(
    files: list[Path], progress: Progress, collected_at: str | None, keep_ctime: bool
) -> _Evidence:
    from blueteam_env.evaluation.investigation.host import HostInquiry
    from blueteam_env.evidence.host.text import printable
    from blueteam_env.evidence.host.tree import Tree
    from blueteam_env.scenarios.importers.host import unread
    from blueteam_env.scenarios.importers.host_collection import Collection

    collection = Collection(files, progress, keep_ctime=keep_ctime)
    name = printable(collection.setting("/etc/hostname").strip() or default_name(files[0]))[:64]
    scenario = HostInquiry.of(Tree(dict(collection)), name, collection.clock(collected_at))
    skipped = [f"{count} files were skipped: {why}" for why, count in collection.skipped.items()]
    return _Evidence(HostInquiry, scenario, skipped + unread(collection))


def _access(
    files: list[Path],
    progress: Progress,
    log_format: str | None,
    fields: list[str] | None,
    proxies: list[str] | None,
) -> _Evidence:
    from blueteam_env.evaluation.investigation.access import AccessInquiry
    from blueteam_env.scenarios.importers.access_lines import LineReader
    from blueteam_env.scenarios.importers.access_log import Census, read_requests

    census, reader = Census(), LineReader(log_format, fields or (), proxies or ())
    scenario = AccessInquiry.of(read_requests(files, census, progress, reader))
    return _Evidence(AccessInquiry, scenario, census.warnings() + reader.warnings())


def _capture(files: list[Path], progress: Progress, frames: str) -> _Evidence:
    from blueteam_env.evaluation.investigation.capture import CaptureInquiry
    from blueteam_env.scenarios.importers.capture import Window, count, read_capture

    window = Window.parse(frames)
    capture = read_capture(files, window, progress)
    if not len(capture):
        raise InputError("the capture holds no packets")
    _, unread = count(capture.packets)
    warnings = [*unread, *window.warnings(len(capture))]
    return _Evidence(CaptureInquiry, CaptureInquiry.of(capture), warnings)


def _logs(files: list[Path], progress: Progress, zone: str | None, folder: Path) -> _Evidence:
    from blueteam_env.evaluation.investigation.logs import LogsInquiry
    from blueteam_env.scenarios.importers.logs.reader import files_in, import_files

    logs = import_files(files_in(files), folder / "logs", zone=zone_named(zone), progress=progress)
    return _Evidence(LogsInquiry, LogsInquiry.of(logs.database, logs.case), logs.warnings)
