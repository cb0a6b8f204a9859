"""What the benchmark prints."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Target:
    """A figure that should be at most `limit`."""

    measure: str
    figure: float
    limit: float
    unit: str = ""

    def cells(self) -> list[str]:
        figure = f"{self.figure:.3g}" if self.figure < 100 else f"{self.figure:,.0f}"
        verdict = "met" if self.figure <= self.limit else "**missed**"
        return [self.measure, f"{self.limit:,g}{self.unit}", f"{figure}{self.unit}", verdict]


@dataclass
class Section:
    """One part of the benchmark: its figures, and the targets that they bear on."""

    title: str
    columns: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)


def markdown(sections: Sequence[Section]) -> str:
    targets = [target.cells() for section in sections for target in section.targets]
    tables = [_table("Targets", ["measure", "at most", "measured", ""], targets)]
    tables += [_table(each.title, each.columns, each.rows) for each in sections]
    return "\n\n".join(tables)


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[int(share * (len(ordered) - 1))]


def _table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(columns) - 1)]
    lines = (f"| {' | '.join(cells)} |" for cells in (columns, rule, *rows))
    return "\n".join([f"### {title}\n", *lines])
