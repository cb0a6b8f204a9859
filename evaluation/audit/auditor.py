"""Audits one task: plays its agents in rounds until every bar is met or missed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import partial
from statistics import fmean
from typing import Any

from blueteam_env.envs.environment import resolve
from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.evaluation import memorisers
from blueteam_env.evaluation.agents import REFERENCE, blind_agents, scripted_agents, shortcut_agents
from blueteam_env.evaluation.audit import bars, surface
from blueteam_env.evaluation.audit.bars import Bar, Result
from blueteam_env.evaluation.audit.findings import TaskAudit
from blueteam_env.evaluation.audit.rules import Stage
from blueteam_env.evaluation.audit.surface import TREE, SurfaceTree
from blueteam_env.evaluation.audit.trials import (
    GUIDED,
    UNSEEN_FORM,
    Informed,
    Trial,
    guide,
    has_guide,
    study,
    try_agents,
    try_pair,
    unseen_forms,
)
from blueteam_env.evaluation.workers import Map

_FEWEST_TO_TRAIN_ON = 20
# Wraps an iterable of known length, to show progress under a caption.
Tracker = Callable[[Iterable[Any], int, str], Iterable[Any]]


def _untracked(items: Iterable[Any], total: int, caption: str) -> Iterable[Any]:
    return items


def audit_task(
    task: RegisteredTask, count: int, spread: Map = map, track: Tracker = _untracked
) -> TaskAudit:
    """Audit a task on at least `count` test scenarios, or report on its one fixed scenario."""
    auditor = _Auditor(task, spread, track)
    return auditor.generated(count) if task.task.generator else auditor.fixed()


class _Auditor:
    def __init__(self, task: RegisteredTask, spread: Map, track: Tracker) -> None:
        self._task, self._spread, self._track = task, spread, track
        self._results: defaultdict[str, list[Result]] = defaultdict(list)
        self._faults: defaultdict[str, list[str]] = defaultdict(list)
        self._notes: list[str] = []
        self._scripts: dict[str, memorisers.Script] = {}
        self._informed: Informed | None = None
        self._tree: SurfaceTree | None = None

    def generated(self, count: int) -> TaskAudit:
        totals = bars.rounds(count)
        self._learn(max(totals[0], _FEWEST_TO_TRAIN_ON))
        held = self._bars()
        playing, missed, played = list(held), [], 0
        for total in totals:
            self._play(playing, range(played, total, 2))
            verdicts = {
                name: bar.judge(self._results[name], last=total == totals[-1])
                for name in playing
                if (bar := held[name]) and self._results[name]
            }
            missed += [name for name, verdict in verdicts.items() if verdict == "missed"]
            playing = [name for name, verdict in verdicts.items() if verdict == "open"]
            played = total
            if not playing:
                break
        audit = self._findings(totals[0], missed)
        audit.passed = not audit.failures
        return audit

    def fixed(self) -> TaskAudit:
        """One scenario proves little either way, so nothing found here fails the audit."""
        stage = Stage.at(self._task, None)
        self._tally(
            try_agents(
                stage,
                scripted_agents(self._task.environment) | guide(stage),
                self._spare_key(stage),
            )
        )
        missed = [
            name
            for name, bar in self._bars().items()
            if bar and bar.judge(self._results[name], last=True) == "missed"
        ]
        audit = self._findings(1, missed)
        audit.notes += ["one fixed scenario, so no memorisers, no tree and no verdict."]
        audit.notes, audit.failures = audit.notes + audit.failures, []
        return audit

    def _spare_key(self, stage: Stage) -> Any:
        """Another key of the same environment, for the no-leak check of a fixed scenario."""
        environment = self._task.environment
        if donor := next((each for each in environment.tasks if each.generator), None):
            return RegisteredTask(environment, donor).scenario(("train", 0)).key
        self._notes.append("NOT CHECKED: no leak, for want of a second answer key.")
        return stage.scenario.key

    def _learn(self, count: int) -> None:
        """Fit the memorisers and the tree on the train split."""
        lessons = self._spread(partial(study, self._task), range(count))
        solutions, rows, studied = zip(
            *self._track(lessons, count, f"{self._task.id} train"), strict=True
        )
        self._scripts = memorisers.memorised(self._task, solutions)
        if informed := self._task.environment.informed_shortcuts:
            self._informed = resolve(informed)(studied)
        if not any(rows):
            self._notes.append("NOT CHECKED: the surface tree, as the task gives no surface rows.")
        elif not surface.is_available():
            self._notes.append("NOT CHECKED: the surface tree, as scikit-learn is not installed.")
        else:
            self._tree = SurfaceTree(rows)

    def _bars(self) -> dict[str, Bar | None]:
        """Everyone who plays, with the bar that they are held to."""
        task, environment = self._task.task, self._task.environment
        held: dict[str, Bar | None] = {}
        if environment.analyst:
            held[REFERENCE] = None if has_guide(task) else bars.reference_bar(task)
        if has_guide(task):
            held[GUIDED] = bars.reference_bar(task)
        held |= dict.fromkeys(self._blind_names(), bars.blind_bar(task))
        helped = self._informed.names if self._informed else []
        held |= dict.fromkeys([*shortcut_agents(environment), *helped], bars.shortcut_bar(task))
        held |= {name: None for name in task.fair_shortcuts if name in held and name != REFERENCE}
        held |= dict.fromkeys(unseen_forms(self._task), bars.UNSEEN_FORM_BAR)
        return held | ({TREE: bars.SURFACE_BAR} if self._tree else {})

    def _blind_names(self) -> list[str]:
        return [*blind_agents(self._task.environment), *self._scripts]

    def _play(self, names: Collection[str], starts: range) -> None:
        pairs = self._spread(
            partial(try_pair, self._task, names, self._scripts, informed=self._informed), starts
        )
        for pair in self._track(pairs, len(starts), f"{self._task.id} test"):
            for trial in pair:
                self._tally(trial)

    def _tally(self, trial: Trial) -> None:
        for name, score in trial.scores.items():
            self._results[name].append(Result(score, trial.clean))
        for kind, fault in trial.faults:
            self._faults[kind].append(fault)
        if self._tree and (correlation := self._tree.correlation(trial.rows)) is not None:
            self._results[TREE].append(Result(correlation))

    def _findings(self, count: int, missed: list[str]) -> TaskAudit:
        task, held = self._task.task, self._bars()
        means = {k: fmean(each.value for each in v) for k, v in self._results.items() if v}
        fair = {name: why for name, why in task.fair_shortcuts.items() if name in means}
        blind = {name: means[name] for name in self._blind_names() if name not in fair}
        shortcuts = {k: v for k, v in means.items() if k not in (REFERENCE, GUIDED, TREE, *blind)}
        if not means.keys() & {REFERENCE, GUIDED}:
            self._notes.append("NOT CHECKED: that the task can be solved, as it has no analyst.")
        if self._tree and TREE not in means:
            self._notes.append("NOT CHECKED: the surface tree, as no scenario has mixed rows.")
        return TaskAudit(
            n=count,
            reference=means.get(REFERENCE),
            guided=means.get(GUIDED),
            best_blind=max(blind.values(), default=None),
            blind=blind,
            best_shortcut=max((v for k, v in shortcuts.items() if k not in fair), default=None),
            shortcuts=shortcuts,
            fair=fair,
            surface_tree=means.get(TREE),
            bars={
                "reference": None if has_guide(task) else bars.reference_bar(task).level,
                "guided": bars.reference_bar(task).level if has_guide(task) else None,
                "blind": bars.blind_bar(task).level,
                "shortcut": task.shortcut_bar,
                "surface_tree": bars.SURFACE_BAR.level,
            }
            | ({UNSEEN_FORM: bars.UNSEEN_FORM_BAR.level} if task.background else {}),
            extended={k: len(v) for k, v in self._results.items() if len(v) > count},
            failures=[self._miss(name, means[name], held[name]) for name in missed]
            + [f"{each[0]}; {len(each)} such in all." for each in self._faults.values()],
            notes=self._notes,
        )

    def _miss(self, name: str, mean: float, bar: Bar | None) -> str:
        count = len(self._results[name])
        clue = f" It leans most on {self._tree.favourite}." if self._tree and name == TREE else ""
        return f"{name} averages {mean:.3f} (n = {count}), and the bar is {bar}.{clue}"
