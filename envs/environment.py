"""An environment is one object. Everything above this layer works from it alone."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from blueteam_env.envs.episode import Episode
from blueteam_env.envs.models import Action, Observation
from blueteam_env.envs.verbs import Verb
from blueteam_env.errors import InputError
from blueteam_env.scenarios.files import Contents, write_files
from blueteam_env.scenarios.scenario import Scenario


def resolve(reference: str) -> Any:
    """The object that a `"module:name"` reference points to. Its module is imported only now."""
    return pkgutil.resolve_name(reference)


@dataclass(frozen=True)
class Task:
    """A family of scenarios, or a single file.

    Attributes:
        generator: Reference to `(tier: str, draw: Draw) -> Scenario`, called with the task's name.
        version: The generator's. Raise it whenever any draw gives other evidence or another key.
        file: The scenario that a reset without a seed plays.
        may_be_clean: The generator heeds `Draw.clean`.
        reference_bar: The least that the reference analyst may average in the audit. None means
            0.95, or 0.90 where `may_be_clean`.
        shortcut_bar: The most that an agent which looks but does not reason may average in the
            audit. None on a task that is meant to be that easy.
        fair_shortcuts: Shortcut agents that are a good answer to this task, each with the reason.
            The audit reports their scores and does not hold them to the bar.
    """

    name: str
    description: str
    max_steps: int
    generator: str | None = None
    version: int = 1
    file: Path | None = None
    may_be_clean: bool = False
    reference_bar: float | None = None
    shortcut_bar: float | None = None
    fair_shortcuts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Environment:
    """A kind of investigation. Register one in the entry-point group `blueteam_env.environments`.

    Attributes:
        load: Reference to `(document: dict, path: Path) -> Scenario`, for a scenario file.
        export: Reference to `(scenario) -> {suffix: bytes}`, the files that `load` reads.
        analyst: Reference to the `Agent` that solves the tasks from observations alone.
        blind_agents: Reference to `{name: Agent}`, agents that do not read the evidence.
        shortcut_agents: Reference to `{name: Agent}`, agents that look but do not reason.
        surface: Reference to `(scenario) -> [({feature: number}, guilty)]`: one row for each
            party in the evidence, with features that should say nothing about guilt.
        catalogue: Reference to `() -> [Entry]`, the attacks that the generators render.
        live_grader: In shaped mode, `/grader` answers before the episode ends.
    """

    name: str
    description: str
    episode: type[Episode[Any]]
    tasks: tuple[Task, ...]
    action_model: type[Action] = Action
    observation_model: type[Observation] = Observation
    load: str | None = None
    export: str | None = None
    analyst: str | None = None
    blind_agents: str | None = None
    shortcut_agents: str | None = None
    surface: str | None = None
    catalogue: str | None = None
    live_grader: bool = False

    @property
    def verbs(self) -> dict[str, Verb]:
        return self.episode.verbs

    def files_of(self, scenario: Scenario[Any]) -> dict[str, bytes]:
        """The contents of a scenario's files, by suffix."""
        if not self.export:
            raise InputError(f"the {self.name} environment has no scenario files")
        files: dict[str, bytes] = resolve(self.export)(scenario)
        return files

    def save(
        self, scenario: Scenario[Any] | Contents, folder: Path, name: str, *, force: bool
    ) -> list[Path]:
        """Write a scenario, or its ready-made files, as the task `name`. Returns the paths."""
        if any(task.name == name for task in self.tasks):
            raise InputError(f"{self.name}/{name} is a built-in task; choose another --name")
        contents = self.files_of(scenario) if isinstance(scenario, Scenario) else scenario
        return write_files(folder, name, contents, force=force)
