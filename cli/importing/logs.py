"""`blueteam import logs`."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blueteam_env.cli.importing import shared
from blueteam_env.cli.options import Force, Json
from blueteam_env.envs.environment import Task
from blueteam_env.errors import InputError
from blueteam_env.scenarios.files import Contents

if TYPE_CHECKING:
    from blueteam_env.scenarios.importers.logs.key import KeyFile
    from blueteam_env.scenarios.importers.logs.reader import Imported
    from blueteam_env.scenarios.siem.background.profile import Profile

_TIER = "hunt@5"
_TRIAL_TIER, _TRIALS = "hunt@1", 3
_NO_TRAIL = (
    "no query could find an added intruder, because its rows may fill only the columns that yours "
    "do; export the logs with all their fields, above all accounts and addresses"
)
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
    inject: Annotated[
        str | None, typer.Option(metavar="TASK", help="Add the intruder of this siem/hunt level.")
    ] = None,
    background: shared.AsBackground = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORD|SQL",
            help="With --inject: real events that count neither way, by a word or a condition.",
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Which intrusion --inject adds. [default: 0]")
    ] = None,
    max_steps: Annotated[
        int | None, typer.Option(min=5, max=1000, help="With --key: the agent's budget.")
    ] = None,
    timezone: Zone = None,
    out: shared.Out = shared.DEFAULT_OUT,
    name: shared.Name = None,
    dry_run: shared.DryRun = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn Windows, network and cloud logs into a siem task."""
    from blueteam_env.scenarios.importers.logs.key import read_key
    from blueteam_env.scenarios.importers.logs.reader import files_in, import_files

    task = shared.injected_task("siem", inject, background=background, seed=seed)
    if task and (key or max_steps):
        raise InputError("--inject makes the key and sets the budget; drop --key and --max-steps")
    if ignore and not task:
        raise InputError("--ignore needs --inject; in a key, list such events under neutral")
    name, paths = name or shared.default_name(files[0]), files_in(files)
    key_file, zone = read_key(key) if key else None, zone_named(timezone)
    with tempfile.TemporaryDirectory(prefix="blueteam-") as scratch:
        with shared.progress_bar(paths) as progress:
            imported = import_files(paths, Path(scratch, "logs"), zone=zone, progress=progress)
        made = _Import(imported, _summary(imported), list(imported.warnings))
        if task is None:
            made.with_key(key_file, max_steps)
        elif background:
            made.as_background(task, ignore or [])
        else:
            made.with_intruder(task, ignore or [], seed or 0)
        if not dry_run:
            sources = [*paths, *filter(None, [key])]
            made.summary |= shared.save("siem", made.files, out, name, force=force, sources=sources)
            made.warnings += [] if key or task else [_NO_KEY]
    shared.report(made.summary, made.warnings, as_json=as_json)


@dataclass
class _Import:
    """A task's files in the making, with what is to be said of them."""

    imported: "Imported"
    summary: dict[str, Any]
    warnings: list[str]
    files: Contents = field(default_factory=dict)

    def with_key(self, file: "KeyFile | None", max_steps: int | None) -> None:
        from blueteam_env.graders.siem import HuntKey
        from blueteam_env.scenarios.importers.logs.key import resolve_key

        case, database = self.imported.case, self.imported.database
        key = resolve_key(file, database) if file else HuntKey(steps=())
        if file:
            self.summary["steps"] = [f"{s.name} ({len(s.event_ids)} events)" for s in key.steps]
        self._as_scenario(tier=_TIER, key=key, case=case, database=database, max_steps=max_steps)

    def with_intruder(self, task: Task, ignore: list[str], seed: int) -> None:
        parts = self._injected(task, self._profile(task, ignore), [seed])
        self.summary["steps"] = len(parts["key"].steps)
        self._as_scenario(tier=task.name, **parts)

    def _injected(self, task: Task, profile: "Profile", seeds: Iterable[int]) -> dict[str, Any]:
        """The parts of the first of these scenarios whose intruder can be found."""
        from blueteam_env.scenarios.draws import Draw
        from blueteam_env.scenarios.siem.background.generator import build
        from blueteam_env.scenarios.siem.levels import Level
        from blueteam_env.world.dice import Dice

        assert task.attributes
        recording, level = self.imported.database, Level(**task.attributes)
        for seed in seeds:
            database = recording.with_name(f"injected {seed}")
            draw = Draw(Dice(f"logs {seed}".encode()))
            case, key = build(level, draw, recording, profile, database)
            if key.steps:
                return {"case": case, "key": key, "database": database}
        raise InputError(_NO_TRAIL)

    def as_background(self, task: Task, ignore: list[str]) -> None:
        from blueteam_env.scenarios.backgrounds.file import background_document
        from blueteam_env.scenarios.siem.background.cache import PROFILE, RECORDING, Settings

        profile, easiest = (
            self._profile(task, ignore),
            shared.injected_task("siem", _TRIAL_TIER, background=True),
        )
        assert easiest
        self._injected(easiest, profile, range(_TRIALS))  # or the fault would show only in play
        settings = Settings(events=self.imported.events, ignore=ignore)
        self.files = {
            RECORDING: _pieces(self.imported.database),
            PROFILE: profile.model_dump_json().encode(),
            ".json": background_document("siem", task.name, settings),
        }
        self.summary["background_for"] = f"siem/{task.name}"

    def _profile(self, task: Task, ignore: list[str]) -> "Profile":
        from blueteam_env.scenarios.importers.logs.key import ignored_events
        from blueteam_env.scenarios.siem.background.profile import learn

        assert task.attributes
        database = self.imported.database
        profile = learn(database, self.imported.case, ignored_events(database, ignore))
        self.summary |= {
            "machines": len(profile.cast.hosts),
            "accounts": len({*profile.cast.accounts, *profile.cast.cloud_users}),
            "ignored": len(profile.ignored.event_ids),
        }
        hours, days = (profile.last - profile.first) / 3600, task.attributes["days"]
        if hours < 12 * days:
            self.warnings.append(
                f"the logs span {hours:.2f} hours and siem/{task.name} lasts {24 * days}, so most "
                "of each scenario's time holds only simulated work"
            )
        return profile

    def _as_scenario(self, **parts: Any) -> None:
        from blueteam_env.scenarios.siem.files import document_of
        from blueteam_env.scenarios.siem.scenario import HuntScenario

        scenario = HuntScenario(**parts)
        self.files = {".json": document_of(scenario), ".sqlite": _pieces(scenario.database)}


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


def _pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, 1 << 20), b"")
