"""Draws docs/images/slope.svg: each task's score as the analyst's findings are damaged."""

from itertools import cycle
from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import typer
from matplotlib.ticker import PercentFormatter

from blueteam_env.cli.display import print_table, tracked
from blueteam_env.cli.main import run
from blueteam_env.envs.registry import RegisteredTask, default_registry
from blueteam_env.evaluation.slope import SHARES, slope
from blueteam_env.evaluation.tables import Table, figure
from blueteam_env.evaluation.workers import workers

DEFAULT_OUT = Path(__file__).parents[1] / "docs" / "images" / "slope.svg"
MARKERS = "osD^v"
app = typer.Typer(add_completion=False)


@app.command()
def plot_slope(
    count: Annotated[int, typer.Option("-n", min=2, help="Test scenarios a task.")] = 20,
    out: Path = DEFAULT_OUT,
) -> None:
    """Measure the slope of every task, print the figures, and draw them."""
    tasks = [t for t in default_registry().tasks() if t.task.generator and t.environment.analyst]
    with workers() as spread:
        curves = {task: slope(task, count, spread) for task in tracked(tasks, len(tasks), "Tasks")}
    header = ["task", *(f"{share:.0%}" for share in SHARES)]
    rows = [[task.id, *map(figure, curve)] for task, curve in curves.items()]
    print_table(Table(header, rows, frozenset(header[1:])))
    draw(curves, count, out)


def draw(curves: dict[RegisteredTask, list[float]], count: int, out: Path) -> None:
    """One panel for each environment."""
    names = list(dict.fromkeys(task.environment.name for task in curves))
    plt.rcParams.update({"svg.hashsalt": "slope", "svg.fonttype": "none", "font.size": 10})
    sheet, panels = plt.subplots(
        ncols=len(names), sharey=True, squeeze=False, figsize=(10, 3.4), layout="constrained"
    )
    for name, panel in zip(names, panels[0], strict=True):
        own = [task for task in curves if task.environment.name == name]
        for task, marker in zip(own, cycle(MARKERS)):
            panel.plot(SHARES, curves[task], marker=marker, markersize=4, label=task.task.name)
        panel.set(title=name, ylim=(-0.03, 1.03), xticks=(0, 0.5, 1))
        panel.xaxis.set_major_formatter(PercentFormatter(1))
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
        panel.legend(frameon=False, fontsize=9)
    sheet.supxlabel("Share of the analyst's findings dropped or corrupted", fontsize=10)
    panels[0][0].set_ylabel(f"Mean score over {count} test scenarios")
    out.parent.mkdir(parents=True, exist_ok=True)
    sheet.savefig(out, metadata={"Date": None} if out.suffix == ".svg" else None)


if __name__ == "__main__":
    run(app)
