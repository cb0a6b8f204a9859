"""Rewrites the parts of the manual that come from the code, and the catalogue.

A page asks for a part with a line such as `<!-- generated: levels siem/hunt -->`. All from there
to the next `<!-- end -->` is replaced by what the function of that name in `PARTS` returns.
"""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, get_args

import typer
from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from blueteam_env.cli.main import app
from blueteam_env.envs.environment import Task, resolve
from blueteam_env.envs.registry import Registry
from blueteam_env.evaluation.audit.bars import blind_bar, reference_bar, shortcut_bar
from blueteam_env.scripts import build_catalogue
from blueteam_env.settings import Settings
from blueteam_env.world.session import ACTIONS
from blueteam_env.world.techniques import Place, techniques

DOCS = Path(__file__).parents[1] / "docs"
_PART = re.compile(r"^(<!-- generated: (.+?) -->\n).*?(?=^<!-- end -->)", re.DOTALL | re.MULTILINE)


def commands() -> str:
    """Every command, with its arguments and options."""
    return "\n\n".join(_described(typer.main.get_command(app), "blueteam"))


def _described(command: Any, name: str) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, each in command.commands.items():
            yield from _described(each, f"{name} {word}")
        return
    context = command.context_class(command)
    yield f"## {name}\n\n{inspect.cleandoc(command.help)}"
    yield f"```\n{' '.join([name, *command.collect_usage_pieces(context)])}\n```"
    records = filter(None, (each.get_help_record(context) for each in command.params))
    yield _table(
        ["argument or option", "meaning"],
        (
            [f"`{flag}`", " ".join(meaning.replace("<", "&lt;").split())]
            for flag, meaning in records
        ),
    )


def technique_words() -> str:
    """The words that the techniques' fields and scripts use."""
    entries = techniques().values()
    scripts = (way for each in entries for way in each.ways)
    first_words = (line.split()[0] for script in scripts for line in script.strip().splitlines())
    fields: dict[str, Iterable[str]] = {
        "`where`, `reaches`": get_args(Place),
        "`on`, `twin.on`": (role for each in entries for role in each.on + each.twin.on),
        "`twin.by`": (team for each in entries for team in each.twin.by),
        "`needs`": (fact for each in entries for fact in each.needs),
        "`steals`": (each.steals for each in entries if each.steals),
        "a script's actions": (word for word in first_words if word in ACTIONS),
    }
    return _table(
        ["field", "the words in use"],
        (
            [name, ", ".join(f"`{each}`" for each in sorted(set(words)))]
            for name, words in fields.items()
        ),
    )


def settings() -> str:
    """The `BLUETEAM_*` variables."""
    meanings = _meanings(Settings)
    return _table(
        ["variable", "default", "meaning"],
        (
            [f"`{field.alias}`", _value(field.default), meanings[name]]
            for name, field in Settings.model_fields.items()
        ),
    )


def tasks() -> str:
    """The built-in tasks."""
    rows = []
    for name, family in _families():
        budgets = sorted({task.max_steps for task in family})
        budget = f"{budgets[0]} to {budgets[-1]}" if budgets[1:] else str(budgets[0])
        rows.append([name, budget, family[0].description])
    return _table(["task", "budget of steps", "the job"], rows)


def bars() -> str:
    """What the audit holds each built-in task to."""
    rows = []
    for name, family in _families():
        first = family[0]
        held = next((task for task in family if task.shortcut_bar is not None), None)
        since = f", from level {held.level}" if held and held.level else ""
        rows.append(
            [
                name,
                f"{'guide' if first.is_guided else 'reference analyst'}: {reference_bar(first)}",
                str(blind_bar(first)),
                f"{shortcut_bar(held)}{since}" if held else "no bar",
            ]
        )
    return _table(["task", "the solver", "blind agents", "shortcuts"], rows)


def _families() -> Iterator[tuple[str, list[Task]]]:
    """Each built-in task with all its levels, under the name that a table gives it."""
    for environment in Registry().environments():
        for _, group in groupby(environment.tasks, lambda task: task.family):
            family = list(group)
            last = f" to `@{family[-1].level}`" if family[1:] else ""
            yield f"`{environment.name}/{family[0].name}`{last}", family


def attributes(task_id: str) -> str:
    """What a level of this task may set."""
    found = Registry().find(task_id)
    assert found.environment.level_model
    assert found.task.attributes
    model = resolve(found.environment.level_model)
    meanings = _meanings(model)
    return _table(
        ["attribute", "allowed", "meaning"],
        (
            [f"`{name}`", _allowed(model.model_fields[name]), meanings[name]]
            for name in found.task.attributes
        ),
    )


def levels(task_id: str) -> str:
    """What each built-in level of this task does set."""
    registry = Registry()
    rows = {f"@{n}": registry.find(f"{task_id}@{n}").task.attributes or {} for n in range(1, 11)}
    return _table(
        ["level", *rows],
        ([f"`{name}`", *(_value(row[name]) for row in rows.values())] for name in rows["@1"]),
    )


PARTS: dict[str, Callable[..., str]] = {
    part.__name__: part
    for part in (commands, settings, technique_words, tasks, bars, attributes, levels)
}


def _meanings(model: type[BaseModel]) -> dict[str, str]:
    """From the `name: meaning` lines of its docstring, and of those of its bases."""
    start = re.compile(rf"^\s*({'|'.join(model.model_fields)}): ", re.MULTILINE)
    found: dict[str, str] = {}
    for base in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        _, *pieces = start.split(base.__doc__ or "")
        found |= dict(zip(pieces[::2], pieces[1::2], strict=True))
    return {name: " ".join(text.split()) for name, text in found.items()}


def _allowed(field: FieldInfo) -> str:
    bounds = {
        name: getattr(each, name)
        for each in field.metadata
        for name in ("ge", "le")
        if hasattr(each, name)
    }
    if bounds:
        return " to ".join(_value(bounds.get(name, "any")) for name in ("ge", "le"))
    choices = (True, False) if field.annotation is bool else get_args(field.annotation)
    return ", ".join(map(_value, choices))


def _value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{value:,}".removesuffix(".0")
    return f"`{value}`" if value and not isinstance(value, SecretStr) else ""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def refreshed(text: str) -> str:
    """A page, with each of its generated parts made again."""

    def part(found: re.Match[str]) -> str:
        name, *arguments = found[2].split()
        return f"{found[1]}\n{PARTS[name](*arguments)}\n\n"

    return _PART.sub(part, text)


if __name__ == "__main__":
    build_catalogue.PAGE.write_text(build_catalogue.page(), encoding="utf-8")
    for page in DOCS.rglob("*.md"):
        page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8")
