"""`blueteam report`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blueteam_env.cli.display import note, print_table, task_list
from blueteam_env.cli.options import Json, print_json
from blueteam_env.envs.registry import default_registry
from blueteam_env.errors import InputError
from blueteam_env.scenarios.files import write_files

if TYPE_CHECKING:
    from blueteam_env.evaluation.records import EpisodeRecord

_PAGE = "comparison"  # not "report", which a run's own folder already has
_PRICE = re.compile(r"(.+)=(\d{1,6}(?:\.\d+)?),\s*(\d{1,6}(?:\.\d+)?)")


def report(
    runs: Annotated[
        list[Path], typer.Argument(help="Folders that eval --out wrote, or episode files.")
    ],
    tasks: Annotated[
        str | None, typer.Option(help="Only these: ids, environments, globs or ranges of levels.")
    ] = None,
    price: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL=IN,OUT", help="Dollars a million prompt and reply tokens."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help=f"Write the page {_PAGE}.html there.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Set runs side by side, on the scenarios that they share."""
    from blueteam_env.evaluation.records import read_episodes
    from blueteam_env.evaluation.report import render_standings
    from blueteam_env.evaluation.standings import Price, side_by_side, standings_table

    episodes = {str(path): read_episodes(path, note) for path in runs}
    models = {each.agent.model for found in episodes.values() for each in found}
    prices = {}
    for text in price or ():
        if not (parts := _PRICE.fullmatch(text)):
            raise InputError(f"--price must be like my-model=1.25,10, not {text!r:.80}")
        if parts[1] not in models:
            raise InputError(f"--price names {parts[1]!r:.80}, which played in none of the runs")
        prices[parts[1]] = Price(float(parts[2]), float(parts[3]))
    if names := task_list(tasks):
        episodes = _only(names, episodes)
    standings = side_by_side(episodes, prices)
    if standings.left_out:
        note(f"Left out: {standings.left_out} episodes with no score, or no match in another run.")
    if out:
        (page,) = write_files(out, _PAGE, {".html": render_standings(standings)}, force=True)
        note(f"Wrote {page}")
    if as_json:
        print_json({"runs": [each.as_json() for each in standings.runs]})
    else:
        print_table(standings_table(standings))


def _only(
    names: list[str], runs: dict[str, list["EpisodeRecord"]]
) -> dict[str, list["EpisodeRecord"]]:
    registry = default_registry()
    played = {each.task_id for found in runs.values() for each in found}
    wanted = {
        each if each in played else registry.find(each).id
        for each in registry.expand(names, sorted(played))
    }
    chosen = {
        source: [each for each in found if each.task_id in wanted] for source, found in runs.items()
    }
    if empty := [source for source, found in chosen.items() if not found]:
        raise InputError(f"{empty[0]} has no episode of {', '.join(names):.200}")
    return chosen
