"""Results as rows of text, for the terminal, the HTML report and Markdown alike."""

from collections.abc import Mapping
from dataclasses import dataclass

from blueteam_env.evaluation.comparison import Comparison
from blueteam_env.evaluation.summary import TaskSummary

ABSENT = "-"


@dataclass(frozen=True)
class Table:
    """`figures` names the columns that hold numbers, which are set flush right."""

    header: list[str]
    rows: list[list[str]]
    figures: frozenset[str] = frozenset()

    def markdown(self) -> str:
        rule = ["--:" if name in self.figures else "---" for name in self.header]
        lines = [[cell.replace("|", "\\|") for cell in row] for row in [self.header, *self.rows]]
        return "\n".join(f"| {' | '.join(row)} |" for row in [lines[0], rule, *lines[1:]])


def figure(value: float | None, form: str = ".3f") -> str:
    return ABSENT if value is None else format(value, form)


def span(interval: tuple[float, float] | None, form: str = ".3f") -> str:
    return ABSENT if interval is None else f"{interval[0]:{form}} to {interval[1]:{form}}"


def scores_table(summaries: Mapping[str, TaskSummary]) -> Table:
    header = [
        "task",
        "mean",
        "95% interval",
        "n",
        "errors",
        "success",
        "steps",
        "invalid",
        "tokens",
    ]
    rows = [
        [
            task_id,
            figure(each.mean),
            span(each.ci95),
            str(each.n),
            str(each.errors),
            figure(each.success_rate, ".0%"),
            figure(each.steps, ".1f"),
            figure(each.invalid_actions, ".1f"),
            figure(each.tokens, ",.0f"),
        ]
        for task_id, each in summaries.items()
    ]
    return Table(header, rows, frozenset(header[1:]))


def components_table(summaries: Mapping[str, TaskSummary]) -> Table:
    rows = [
        [task_id, ", ".join(f"{name} {mean:.3g}" for name, mean in each.components.items())]
        for task_id, each in summaries.items()
        if each.components
    ]
    return Table(["task", "mean of each component"], rows)


def comparison_table(comparison: Comparison) -> Table:
    header = ["task", "A", "B", "B - A", "95% interval", "n"]
    rows = [
        [
            name,
            figure(each.a),
            figure(each.b),
            figure(each.difference, "+.3f"),
            span(each.ci95, "+.3f"),
            str(each.n),
        ]
        for name, each in (comparison.tasks | {"all": comparison.overall}).items()
    ]
    return Table(header, rows, frozenset(header[1:]))
