"""Tables and progress bars for the commands that play episodes."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from blueteam_env.evaluation.tables import Table

T = TypeVar("T")
_PIPE_WIDTH = 160


def print_table(table: "Table") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in table.header:
        grid.add_column(name, justify="right" if name in table.figures else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(grid, "", sep="")


def tracked(items: Iterable[T], total: int, what: str) -> Iterator[T]:
    """The items, with a progress bar on stderr if that is a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        yield from bar.track(items, total=total, description=what)


def note(message: str) -> None:
    """A line on stderr. It may quote a file or an endpoint, so it cannot drive the terminal."""
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def task_list(text: str | None) -> list[str] | None:
    """The ids in `--tasks`, or None for all tasks."""
    return [each.strip() for each in (text or "").split(",") if each.strip()] or None
