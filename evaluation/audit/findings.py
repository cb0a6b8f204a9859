"""What an audit found, as data and as a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from blueteam_env.evaluation.audit.trials import UNSEEN_FORM
from blueteam_env.evaluation.tables import ABSENT, Table, figure


@dataclass
class TaskAudit:
    """One task's mean scores, and what is wrong with it.

    Attributes:
        n: The scenarios that every agent played.
        guided: The guide's mean, on a task that has one.
        extended: Agents that were too near their bar to judge, with the scenarios they went on to.
        fair: Agents that the task declares to be a good answer, with the reason. They are listed
            under `shortcuts`, and held to no bar.
        surface_tree: The tree's mean correlation with guilt on test scenarios.
        notes: What was not checked and why; on a fixed scenario, also what would have failed.
    """

    n: int
    passed: bool = True
    reference: float | None = None
    best_blind: float | None = None
    blind: dict[str, float] = field(default_factory=dict)
    best_shortcut: float | None = None
    shortcuts: dict[str, float] = field(default_factory=dict)
    fair: dict[str, str] = field(default_factory=dict)
    surface_tree: float | None = None
    bars: dict[str, float | None] = field(default_factory=dict)
    extended: dict[str, int] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    guided: float | None = None


def table(audits: Mapping[str, TaskAudit]) -> Table:
    header = ["task", "n", "reference", "best blind", "best shortcut", "surface tree", "verdict"]
    rows = [
        [
            task_id,
            str(audit.n),
            figure(audit.reference),
            _best(audit.blind),
            _best({k: v for k, v in audit.shortcuts.items() if k not in audit.fair})
            + ("*" if audit.best_shortcut is not None and audit.bars["shortcut"] is None else ""),
            figure(audit.surface_tree, "+z.3f"),
            "reported" if audit.n == 1 else "pass" if audit.passed else "FAIL",
        ]
        for task_id, audit in audits.items()
    ]
    if any(each.guided is not None for each in audits.values()):
        header.insert(2, "guide")
        for row, audit in zip(rows, audits.values(), strict=True):
            row.insert(2, figure(audit.guided))
    return Table(header, rows, frozenset({"n", "guide", "reference", "surface tree"}))


def remarks(audits: Mapping[str, TaskAudit]) -> list[str]:
    """What goes under the table. Failures come last, where they are seen."""
    lines = []
    if any(
        each.best_shortcut is not None and each.bars["shortcut"] is None for each in audits.values()
    ):
        lines.append(
            "A star marks a task that sets no bar for shortcuts, as it is meant to be easy."
        )
    for task_id, audit in audits.items():
        for name, reason in audit.fair.items():
            score = figure(audit.shortcuts[name])
            lines.append(f"{task_id}: {name} scores {score}, a fair answer: {reason.rstrip('.')}.")
        if unseen := [v for k, v in audit.shortcuts.items() if k.startswith(UNSEEN_FORM)]:
            most = figure(max(unseen))
            lines.append(f"{task_id}: accusing what your evidence lacks scores at most {most}.")
        if audit.extended:
            played = ", ".join(f"{name} {count}" for name, count in audit.extended.items())
            lines.append(f"{task_id}: more scenarios were played to settle close calls: {played}.")
        lines += [f"{task_id}: {note}" for note in audit.notes]
    return lines + [
        f"FAIL {task_id}: {failure}"
        for task_id, audit in audits.items()
        for failure in audit.failures
    ]


def _best(means: Mapping[str, float]) -> str:
    if not means:
        return ABSENT
    name = max(means, key=means.__getitem__)
    return f"{figure(means[name])} {name}" if round(means[name], 3) else figure(0)
