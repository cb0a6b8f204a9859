"""Finds environments and tasks by name."""

import difflib
import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from blueteam_env.envs.environment import DEFAULT_LEVEL as DEFAULT_LEVEL
from blueteam_env.envs.environment import Environment, Task, resolve
from blueteam_env.errors import InputError, ProtocolError
from blueteam_env.scenarios.backgrounds.file import Background
from blueteam_env.scenarios.draws import Draw, Split, bundled_draw, draw
from blueteam_env.scenarios.files import read_document
from blueteam_env.scenarios.scenario import Scenario
from blueteam_env.settings import settings
from blueteam_env.validation import explain

ENTRY_POINT_GROUP = "blueteam_env.environments"
DEFAULT_ENVIRONMENT = "packet"
_RANGE = re.compile(r"(.+)@(\d{1,4})\.\.@?(\d{1,4})")
_MOST_STEPS = 1000
_LEVEL_FIELDS = ("format_version", "environment", "tier", "level")
_log = logging.getLogger(__name__)
_BUILT_IN = {
    "packet": "blueteam_env.envs.packet:ENVIRONMENT",
    "host": "blueteam_env.envs.host:ENVIRONMENT",
    "gateway": "blueteam_env.envs.gateway:ENVIRONMENT",
    "incident": "blueteam_env.envs.incident:ENVIRONMENT",
    "siem": "blueteam_env.envs.siem:ENVIRONMENT",
}


class RegisteredTask:
    """A task together with its environment."""

    def __init__(
        self,
        environment: Environment,
        task: Task,
        own_scenario: Scenario[Any] | None = None,
        *,
        own_tier: str | None = None,
    ) -> None:
        """A user's own task has its scenario at hand, or else the tier that `task.file` names."""
        self.environment = environment.for_task(task)
        self.task = task
        self.is_own = any(each is not None for each in (own_scenario, own_tier, task.background))
        self._given = own_scenario
        self._own_tier = own_tier

    def __repr__(self) -> str:
        return f"<task {self.id}>"

    @property
    def own_scenario(self) -> Scenario[Any] | None:
        """A user's own scenario. A file is read each time."""
        return self.scenario() if self.is_own else None

    @property
    def id(self) -> str:
        return f"{self.environment.name}/{self.task.name}"

    def summary(self) -> dict[str, Any]:
        """The task as `blueteam tasks` and `GET /tasks` list it."""
        task = self.task
        family = [each for each in self.environment.tasks if each.family == task.family]
        levels = [each.level for each in family if each.level]
        return {
            "task_id": self.id.partition("@")[0] if task.level else self.id,
            "description": task.description,
            "max_steps": task.max_steps,
            "levels": [min(levels), max(levels)] if task.level else None,
            "version": task.version if task.generator else None,
        }

    def locate(self, place: tuple[Split, int] | None) -> tuple[Split, int] | None:
        """The split and index that a reset plays, or None for the task's file."""
        if place is None:
            return None if self.task.file else ("train", 0)
        if not self.task.generator:
            raise ProtocolError(f"{self.id} is one fixed scenario, so it takes no seed or index")
        return place

    def scenario(self, place: tuple[Split, int] | None = None) -> Scenario[Any]:
        """Generate or load a scenario. Nothing is cached here."""
        place = self.locate(place)
        if self._given is not None:
            return self._given
        if place is not None:
            return self._generate(draw(self.id, self.task.version, *place))
        assert self.task.file
        scenario = _load(self.environment, read_document(self.task.file), self.task.file)
        if self._own_tier not in (None, scenario.tier):
            raise InputError(f"{self.task.file}: its tier was {self._own_tier} when it was listed")
        return scenario

    def frozen_files(self) -> dict[str, bytes]:
        """What the generator says the bundled scenario's files hold, by suffix."""
        return self.environment.files_of(self._generate(bundled_draw(self.id)))

    def _generate(self, chosen: Draw) -> Scenario[Any]:
        task = self.task
        assert task.generator
        more = [each for each in (task.background, task.attributes) if each is not None]
        scenario: Scenario[Any] = resolve(task.generator)(task.tier or task.name, chosen, *more)
        return scenario


class Registry:
    """The built-in environments, those of installed plug-ins, and a user's own scenarios."""

    def __init__(self, scenarios: Path | None = None) -> None:
        """Each scenario file in the folder `scenarios` becomes `<environment>/<file's stem>`.

        Only its header is checked now. Its evidence and key are loaded when it is played.
        """
        self._tasks: dict[str, dict[str, RegisteredTask]] = {}
        self._environments: dict[str, Environment] = {}
        if scenarios is not None:
            self._add_folder(scenarios)

    def add(self, environment: Environment) -> None:
        """Register an environment in this registry alone, without an entry point."""
        if environment.name in self.names:
            raise InputError(f"the environment name {environment.name!r} is taken")
        self._environments[environment.name] = environment
        self._tasks[environment.name] = _tasks_of(environment)

    @property
    def names(self) -> list[str]:
        """The environments' names, built-in ones first."""
        return list(dict.fromkeys([*_BUILT_IN, *self._plug_ins, *self._tasks]))

    def environment(self, name: str) -> Environment:
        self._tasks_in(name)
        return self._environments[name]

    def environment_of(self, task_id: str) -> Environment:
        """The environment as a task has it. The id is a full one, which only a server may know."""
        name, _, task = task_id.partition("/")
        tasks = self._tasks_in(name)
        return (self._lookup(name, task) or next(iter(tasks.values()))).environment

    def variants(self) -> list[Environment]:
        """Each environment as its tasks have it: between them, they hold every verb."""
        return list(dict.fromkeys(task.environment for task in self.every_task()))

    def environments(self) -> list[Environment]:
        return [self.environment(name) for name in self.names]

    def tasks(self, environment: str | None = None) -> list[RegisteredTask]:
        """The tasks that an omitted list means, or that an environment's name does.

        Levels are left out, so that no program begins to play them unasked, unless the
        environment that is named has nothing else built in.
        """
        if environment is None:
            return [each for each in self.every_task() if each.task.level is None]
        found = list(self._tasks_in(environment).values())
        has_plain = any(task.level is None for task in self._environments[environment].tasks)
        return [each for each in found if each.task.level is None or not has_plain]

    def every_task(self) -> list[RegisteredTask]:
        return [task for name in self.names for task in self._tasks_in(name).values()]

    def listed(self) -> list[RegisteredTask]:
        """Every task once: one with levels at the level that its bare id means."""
        return [each for each in self.every_task() if self._stands_for_its_levels(each)]

    def _stands_for_its_levels(self, task: RegisteredTask) -> bool:
        if task.task.level is None:
            return True
        return task is self._lookup(task.environment.name, task.task.family)

    def expand(self, names: Iterable[str], others: Iterable[str] = ()) -> list[str]:
        """Ids, with each environment's name, glob and range of levels written out.

        `others` are the ids of tasks that only a server has, which names and globs also match.
        """
        others = list(others)
        return [task_id for name in names for task_id in self._expand(name, others)]

    def select(self, names: Iterable[str]) -> list[RegisteredTask]:
        """The tasks that `expand` names, in that order, each once."""
        return list(dict.fromkeys(map(self.find, self.expand(names))))

    def _expand(self, name: str, others: list[str]) -> list[str]:
        if name in self.names:
            found = [each.id for each in self.tasks(name)]
            found += [each for each in others if each.startswith(f"{name}/")]
        elif span := _RANGE.fullmatch(name):
            found = [f"{span[1]}@{level}" for level in range(int(span[2]), int(span[3]) + 1)]
        elif any(mark in name for mark in "*?["):
            ids = [*(each.id for each in self.every_task()), *others]
            if any(name in (each, each.partition("/")[2]) for each in ids):
                return [name]  # a file that is called, say, easy[1].json
            found = [each for each in ids if _matches(each, name)]
        else:
            return [name]
        if not found:
            raise ProtocolError(f"no task matches {name!r:.80}")
        return list(dict.fromkeys(found))

    def _lookup(self, environment: str, name: str) -> RegisteredTask | None:
        tasks = self._tasks_in(environment)
        return tasks.get(name) or tasks.get(f"{name}@{DEFAULT_LEVEL}")

    def check_files(self) -> None:
        """Load each of the user's files, one at a time, and raise `InputError` for a bad one."""
        for task in self.tasks():
            if task.is_own:
                task.scenario()

    def find(self, task_id: str | None, default: str = DEFAULT_ENVIRONMENT) -> RegisteredTask:
        """The task with a full or bare id. `default` settles a bare id that several share."""
        if task_id is None:
            return self.tasks(default)[0]
        environment, slash, name = task_id.partition("/")
        if not slash:
            matches = [each for each in self.tasks() if each.task.name == task_id] or [
                found for each in self.names if (found := self._lookup(each, task_id))
            ]
            if len(matches) == 1:
                return matches[0]
            environment, name = default, task_id
        known = environment in _BUILT_IN or environment in self.names
        if known and (found := self._lookup(environment, name)):
            return found
        family = self._lookup(environment, name.partition("@")[0]) if known else None
        if family and (levels := family.summary()["levels"]):
            raise ProtocolError(
                f"unknown task {task_id!r:.80}; its levels are @{levels[0]} to @{levels[1]}"
            )
        ids = [each.summary()["task_id"] for each in self.listed()]
        near = [each for each in ids if _alike(task_id[:80], each)]
        advice = f"did you mean {' or '.join(near)}?" if near else f"the tasks are {', '.join(ids)}"
        raise ProtocolError(f"unknown task {task_id!r:.80}; {advice}")

    @cached_property
    def _plug_ins(self) -> dict[str, str]:
        found = {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
        if taken := sorted(found.keys() & _BUILT_IN.keys()):
            raise InputError(f"a plug-in claims the built-in environment name {taken[0]!r}")
        return dict(sorted(found.items()))

    def _tasks_in(self, name: str) -> dict[str, RegisteredTask]:
        # An environment is imported when first named, so a process pays only for those it plays.
        if name not in self._tasks:
            reference = _BUILT_IN.get(name) or self._plug_ins.get(name)
            if reference is None:
                raise ProtocolError(
                    f"unknown environment {name!r:.80}; there are {', '.join(self.names)}"
                )
            environment = resolve(reference)
            if environment.name != name:
                raise InputError(f"the entry point {name!r} must be named {environment.name!r}")
            self._environments.setdefault(name, environment)
            self._tasks.setdefault(name, _tasks_of(environment))
        return self._tasks[name]

    def _add_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        paths = sorted(path for path in folder.glob("*.json") if not path.name.startswith("."))
        if not paths:
            raise InputError(f"{folder} holds no scenario (*.json) files")
        for path in paths:
            self._add_file(path)

    def _add_file(self, path: Path) -> None:
        document = read_document(path)
        # A bare five-field packet key has no header.
        name = document.get("environment", DEFAULT_ENVIRONMENT)
        if name not in self.names:
            known = ", ".join(self.names)
            raise InputError(f"{path}: environment must be one of {known}, not {name!r:.40}")
        environment, tasks = self.environment(name), self._tasks_in(name)
        if taken := self._lookup(name, path.stem):
            if taken.task.level is None:
                raise InputError(f"{path}: the task {name}/{path.stem} exists; rename the file")
            _log.warning("%s hides the built-in task %s/%s", path, name, path.stem)
        tiers = {task.name: task for task in environment.tasks}
        if document.get("background") is not None:
            task = _own_background(environment, document, path)
            tasks[task.name] = RegisteredTask(environment, task)
            return
        if environment.level_model and document.get("level") is not None:
            task = _own_level(environment, document, path)
            tasks[task.name] = RegisteredTask(environment, task)
            return
        tier = document.get("tier")
        if not (environment.load and isinstance(tier, str) and tier in tiers):
            tier = _load(environment, document, path).tier  # its loader has a default, or refuses
        if tier not in tiers:
            raise InputError(f"{path}: tier must be one of {', '.join(tiers)}")
        description = f"A scenario file, played by the rules of {name}/{tier}."
        task = Task(
            path.stem,
            description,
            _budget(tiers[tier], document, path),
            file=path.absolute(),
            tier=tier,
            is_guided=tiers[tier].is_guided,
        )
        tasks[task.name] = RegisteredTask(environment.for_task(tiers[tier]), task, own_tier=tier)


def _budget(tier: Task, document: dict[str, Any], path: Path) -> int:
    """A file made from a level keeps the budget of its row, which may have been a user's own."""
    steps = document.get("max_steps") if tier.level else None
    if steps is None:
        return tier.max_steps
    if isinstance(steps, bool) or steps not in range(1, _MOST_STEPS + 1):
        raise InputError(f"{path}: max_steps must be a whole number from 1 to {_MOST_STEPS}")
    return int(steps)


def _own_level(environment: Environment, document: dict[str, Any], path: Path) -> Task:
    """A generator made of a built-in level's row, with some attributes changed."""
    given = {name: value for name, value in document.items() if value is not None}
    if unknown := [name for name in given if name not in _LEVEL_FIELDS]:
        fields = ", ".join(_LEVEL_FIELDS)
        raise InputError(f"{path}: a level's file has only {fields}, not {unknown[0]!r:.40}")
    levels = {task.name: task for task in environment.tasks if task.level}
    tier = str(given.get("tier", next(iter(levels.values())).family))
    like = levels.get(tier) or levels.get(f"{tier}@{DEFAULT_LEVEL}")
    if like is None or like.attributes is None:
        raise InputError(f"{path}: tier must be one of {', '.join(levels)}")
    attributes = ", ".join(like.attributes)
    if not isinstance(given["level"], dict):
        raise InputError(f"{path}: level must be an object with any of {attributes}")
    changes = {name: value for name, value in given["level"].items() if value is not None}
    model = environment.for_task(like).level_model
    assert model
    try:
        row = resolve(model)(**{**like.attributes, **changes}).model_dump()
    except ValidationError as error:
        advice = f"; the attributes are {attributes}" if changes.keys() - like.attributes else ""
        raise InputError(f"{path}: level: {explain(error)}{advice}") from None
    description = f"A level of your own, made from {environment.name}/{like.name}."
    return replace(
        like,
        name=path.stem,
        description=description,
        max_steps=row["max_steps"],
        attributes=row,
        tier=like.name,
    )


def _own_background(environment: Environment, document: dict[str, Any], path: Path) -> Task:
    """A generator that adds a built-in task's attacks to the user's evidence."""
    if environment.backgrounds is None:
        raise InputError(f"{path}: the {environment.name} environment takes no background")
    like = environment.injectable(str(document.get("tier")))
    if like is None:
        families = ", ".join(environment.backgrounds.families)
        raise InputError(f"{path}: a background's tier must be one of {families}")
    return replace(
        like,
        name=path.stem,
        description=f"Your own evidence, with the attacks of {environment.name}/{like.name} added.",
        generator=environment.backgrounds.generator,
        file=None,
        may_be_clean=False,  # real evidence may hold a real attack, so "none" could be wrong
        tier=like.name,
        background=Background.of(document, path),
    )


@cache
def default_registry() -> Registry:
    """The process's registry, with the scenarios in `BLUETEAM_SCENARIOS` if that is set."""
    return Registry(settings().scenarios)


def _tasks_of(environment: Environment) -> dict[str, RegisteredTask]:
    return {task.name: RegisteredTask(environment, task) for task in environment.tasks}


def _load(environment: Environment, document: dict[str, Any], path: Path) -> Scenario[Any]:
    if not environment.load:
        raise InputError(f"{path}: the {environment.name} environment has no scenario files")
    try:
        scenario: Scenario[Any] = resolve(environment.load)(document, path)
    except InputError as error:
        if "environment" in document:
            raise
        raise InputError(
            f"{error} (read as {environment.name}: the file names no environment)"
        ) from None
    return scenario


def _matches(task_id: str, glob: str) -> bool:
    """A glob without a slash is also tried on the task's name alone, as a bare id is."""
    return fnmatchcase(task_id, glob) or fnmatchcase(task_id.partition("/")[2], glob)


def _alike(asked: str, task_id: str) -> bool:
    environment, _, name = task_id.partition("/")
    if "/" in asked:
        return bool(difflib.get_close_matches(asked.lower(), [task_id], cutoff=0.8))
    return bool(difflib.get_close_matches(asked.lower(), [name, environment], cutoff=0.7))
