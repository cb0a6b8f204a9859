"""The work that is spread over processes. A scenario is built once, for all of the agents."""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, cast

from blueteam_env.baselines.agent import Agent, play
from blueteam_env.baselines.blind import reciter
from blueteam_env.envs.env import Playable
from blueteam_env.envs.environment import Task, resolve
from blueteam_env.envs.models import Observation
from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.evaluation.agents import scripted_agents
from blueteam_env.evaluation.audit.rules import Actions, Stage, breaches
from blueteam_env.evaluation.audit.surface import TREE, Rows
from blueteam_env.evaluation.memorisers import Script, solution
from blueteam_env.evaluation.records import Slot
from blueteam_env.evaluation.runner import describe
from blueteam_env.scenarios.draws import draw

GUIDED = "guided"
UNSEEN_FORM = "unseen_form"


class Informed(Protocol):
    """Shortcuts that are helped by answer keys. An object of the class must be fit to pickle."""

    names: list[str]

    def __init__(self, lessons: Sequence[Any]) -> None: ...

    @staticmethod
    def study(scenario: Any) -> Any:
        """The lesson of one training scenario."""

    def scripts(self, scenario: Any, names: Iterable[str]) -> dict[str, Script]:
        """The actions of those of its shortcuts that are named."""


@dataclass
class Trial:
    """What happened on one scenario.

    Attributes:
        faults: Broken rules and exceptions, each as its kind and one line about it.
    """

    clean: bool = False
    scores: dict[str, float] = field(default_factory=dict)
    faults: list[tuple[str, str]] = field(default_factory=list)
    rows: Rows = ()


def study(task: RegisteredTask, index: int) -> tuple[Script, Rows, Any]:
    """What the memorisers, the tree and the informed shortcuts learn from a training scenario."""
    stage = Stage.at(task, ("train", index))
    informed = task.environment.informed_shortcuts
    lesson = resolve(informed).study(stage.scenario) if informed else None
    return solution(task, stage.scenario), _rows(stage), lesson


def has_guide(task: Task) -> bool:
    """No analyst was written for a user's evidence, so there the answer key plays the guide."""
    return task.is_guided or task.background is not None


def guide(stage: Stage) -> dict[str, Agent]:
    """The guide of a task that has one, by its name in the audit."""
    if not has_guide(stage.task.task):
        return {}
    return {GUIDED: reciter(solution(stage.task, stage.scenario))}


def unseen_forms(task: RegisteredTask) -> dict[str, Callable[[Any], Script]]:
    """A background's own shortcuts. They know the user's evidence, and accuse what it lacks."""
    background, kinds = task.task.background, task.environment.backgrounds
    if not (background and kinds):
        return {}

    def script(variant: tuple[str, ...], scenario: Any) -> Script:
        actions: Script = resolve(kinds.unseen_form)(scenario, background, *variant)
        return actions

    variants = [(), *((each,) for each in kinds.variants)]
    return {"_".join([UNSEEN_FORM, *each]): partial(script, each) for each in variants}


def try_pair(
    task: RegisteredTask,
    names: Collection[str],
    scripts: Mapping[str, Script],
    index: int,
    informed: Informed | None = None,
) -> list[Trial]:
    """Play the test scenarios `index` and `index + 1`. Each lends the other its key."""
    agents = scripted_agents(task.environment) | {k: reciter(v) for k, v in scripts.items()}
    stages = [Stage.at(task, ("test", each)) for each in (index, index + 1)]
    trials = []
    for number, (stage, other) in enumerate(zip(stages, reversed(stages), strict=True), index):
        helped = informed.scripts(stage.scenario, names) if informed else {}
        helped |= {k: take(stage.scenario) for k, take in unseen_forms(task).items() if k in names}
        players = agents | guide(stage) | {name: reciter(each) for name, each in helped.items()}
        chosen = {name: agent for name, agent in players.items() if name in names}
        trial = try_agents(stage, chosen, other.scenario.key)
        trial.clean = (
            task.task.may_be_clean and draw(task.id, task.task.version, "test", number).clean
        )
        trial.rows = _rows(stage) if TREE in names else ()
        trials.append(trial)
    return trials


def try_agents(stage: Stage, agents: Mapping[str, Agent], other_key: Any) -> Trial:
    """Score each agent in terminal mode, and check the rules on its episode."""
    trial, slot = Trial(), Slot(stage.task.id, *(stage.place or ()))
    for name, agent in agents.items():
        trial.scores[name] = 0.0
        try:
            actions, seen = episode(stage, agent)
            trial.scores[name] = seen[-1].score or 0.0
            found = list(breaches(stage, other_key, actions, seen))
        except Exception as error:  # an agent or a verb that raises is a finding, like any other
            found = [f"exception: {describe(error)}"]
        trial.faults += [(each.partition(":")[0], f"{each} ({name}, {slot})") for each in found]
    return trial


def episode(stage: Stage, agent: Agent) -> tuple[Actions, list[Observation]]:
    """An agent's actions, and every observation from the first on."""
    run = stage.start("terminal")
    actions, seen = [], [run.observation]
    for action, observation in play(agent, cast(Playable, run), run.observation):
        actions.append(copy.deepcopy(action))
        seen.append(observation)
    return actions, seen


def _rows(stage: Stage) -> Rows:
    surface = stage.task.environment.surface
    return list(resolve(surface)(stage.scenario)) if surface else ()
