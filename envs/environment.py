"""An environment is one object. Everything above this layer works from it alone."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from blueteam_env.envs.episode import Episode
from blueteam_env.envs.models import Action, Observation
from blueteam_env.envs.verbs import Verb
from blueteam_env.errors import InputError
from blueteam_env.scenarios.backgrounds.file import Background
from blueteam_env.scenarios.files import Contents, write_files
from blueteam_env.scenarios.scenario import Scenario

DEFAULT_LEVEL = 5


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
        attributes: The row of a level, which the generator gets as a third argument. A task with
            levels is one `Task` for each, named `<task>@<level>`.
        tier: The built-in task whose rules apply, if this is a user's own row.
        background: The user's evidence that its scenarios are made from. See `Backgrounds`.
        is_guided: Its episode's `solution` walks a trail that proves the scenario solvable. That
            is held to `reference_bar`, and the analyst, which is then a baseline, to none.
        episode: The task's own episode class, and so its own verbs, in place of the environment's.
            The references after it replace the environment's likewise.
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
    attributes: Mapping[str, Any] | None = None
    tier: str | None = None
    is_guided: bool = False
    episode: type[Episode[Any]] | None = None
    load: str | None = None
    export: str | None = None
    analyst: str | None = None
    blind_agents: str | None = None
    shortcut_agents: str | None = None
    surface: str | None = None
    informed_shortcuts: str | None = None
    level_model: str | None = None
    background: Background | None = None

    @property
    def family(self) -> str:
        """Its name without its level."""
        return self.name.partition("@")[0]

    @property
    def level(self) -> int | None:
        """Its number, if it is a built-in level. A user's own row has none."""
        number = self.name.partition("@")[2]
        is_level = self.attributes is not None and self.tier is None and number.isdecimal()
        return int(number) if is_level else None


def ladder(
    rows: Mapping[str, Mapping[str, Any]],
    description: str,
    generator: str,
    *,
    may_be_clean: bool = True,
    **parts: Any,
) -> tuple[Task, ...]:
    """A guided task for each row of attributes. `parts` are further fields of every one."""
    return tuple(
        Task(
            name,
            description,
            row["max_steps"],
            generator,
            may_be_clean=may_be_clean,
            shortcut_bar=0.30 if level >= _FIRST_WITH_A_SHORTCUT_BAR else None,
            attributes=row,
            is_guided=True,
            **parts,
        )
        for level, (name, row) in enumerate(rows.items(), start=1)
    )


_FIRST_WITH_A_SHORTCUT_BAR = 4
_OWN_PARTS = (
    *("episode", "load", "export", "analyst"),
    *("blind_agents", "shortcut_agents", "surface", "informed_shortcuts", "level_model"),
)


@dataclass(frozen=True)
class Backgrounds:
    """How an environment adds generated attacks to a user's own evidence.

    Attributes:
        families: The tasks whose attacks it can add, by their names without a level.
        generator: Reference to `(tier: str, draw: Draw, background: Background) -> Scenario`.
            A level's row comes as a fourth argument. Every scenario has an attack.
        unseen_form: Reference to `(scenario, background) -> [action]`, the audit's shortcut that
            accuses whatever has a wording or a form that the user's evidence lacks.
        variants: Its further ways to choose among those. Each name is given as a third argument.
    """

    families: tuple[str, ...]
    generator: str
    unseen_form: str
    variants: tuple[str, ...] = ()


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
        level_model: Reference to the pydantic model of a level's attributes, one of which is
            `max_steps`. With it, users can make tasks of rows of their own.
        informed_shortcuts: Reference to a class like `evaluation.audit.trials.Informed`: shortcuts
            that learn from train keys or are handed a hint, and so are no agents.
        variant: The task whose own parts this has in place of the environment's. See `for_task`.
        backgrounds: With it, a user's own evidence can become a task that takes seeds.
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
    level_model: str | None = None
    informed_shortcuts: str | None = None
    variant: str | None = None
    backgrounds: Backgrounds | None = None

    @property
    def key(self) -> str:
        """What a trainer knows this set of verbs by."""
        return f"{self.name}/{self.variant}" if self.variant else self.name

    def for_task(self, task: Task) -> "Environment":
        """The environment as a task has it. All levels of a task get the same object."""
        own = tuple((name, part) for name in _OWN_PARTS if (part := getattr(task, name)))
        return _variant(self, (task.tier or task.name).partition("@")[0], own) if own else self

    @property
    def verbs(self) -> dict[str, Verb]:
        return self.episode.verbs

    def injectable(self, task_id: str) -> Task | None:
        """The task with this full or bare id, if its attacks can be added to a user's evidence."""
        name = task_id.removeprefix(f"{self.name}/")
        families = self.backgrounds.families if self.backgrounds else ()
        tasks = {task.name: task for task in self.tasks if task.family in families}
        return tasks.get(name) or tasks.get(f"{name}@{DEFAULT_LEVEL}")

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
        if any(task.name == name and task.level is None for task in self.tasks):
            raise InputError(f"{self.name}/{name} is a built-in task; choose another --name")
        contents = self.files_of(scenario) if isinstance(scenario, Scenario) else scenario
        return write_files(folder, name, contents, force=force)


@cache
def _variant(environment: Environment, name: str, own: tuple[tuple[str, Any], ...]) -> Environment:
    return replace(environment, variant=name, **dict(own))
