"""Results as rows of text, for the terminal, the HTML report and Markdown alike."""

from collections.abc import Callable, Mapping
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
    """The columns that only a model's run can fill are left out when it has not."""
    columns: dict[str, Callable[[TaskSummary], str]] = {
        "mean": lambda each: figure(each.mean),
        "95% interval": lambda each: span(each.ci95),
        "n": lambda each: str(each.n),
        "errors": lambda each: str(each.errors),
        "refused": lambda each: str(each.refused),
        "success": lambda each: figure(each.success_rate, ".0%"),
        "steps": lambda each: figure(each.steps, ".1f"),
        "invalid": lambda each: figure(each.invalid_actions, ".1f"),
        "tokens": lambda each: figure(each.tokens, ",.0f"),
        "reasoning": lambda each: figure(each.reasoning_tokens, ",.0f"),
        "cost $": lambda each: figure(each.cost, ".4f"),
    }
    for name, field in [("refused",) * 2, ("reasoning", "reasoning_tokens"), ("cost $", "cost")]:
        if not any(getattr(each, field) for each in summaries.values()):
            del columns[name]
    rows = [
        [task_id, *(cell(each) for cell in columns.values())] for task_id, each in summaries.items()
    ]
    return Table(["task", *columns], rows, frozenset(columns))


def conduct_table(summaries: Mapping[str, TaskSummary]) -> Table:
    """How a model's replies ended, and whatever lowered its score that is not a lack of skill."""
    rows = [
        [task_id, "; ".join(remarks)]
        for task_id, each in summaries.items()
        if (remarks := _remarks(each))
    ]
    return Table(["task", "how the model was served"], rows)


def _remarks(summary: TaskSummary) -> list[str]:
    others = "" if summary.mean_unrefused is None else f" (the rest: {summary.mean_unrefused:.3f})"
    episodes = {
        f"refused and scored 0{others}": summary.refused,
        "with tools as text": summary.tools_as_text,
        "with history dropped": summary.history_dropped,
        "with reasoning not sent back": summary.reasoning_withheld,
    }
    remarks = [f"{count} of {summary.n} {what}" for what, count in episodes.items() if count]
    if summary.cut_off:
        remarks.append(f"replies cut off: {summary.cut_off}")
    if reasons := [f"{name} {count}" for name, count in summary.finish_reasons.items()]:
        remarks.append(f"finish reasons: {', '.join(reasons)}")
    return remarks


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
