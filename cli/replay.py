"""`blueteam replay`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from blueteam_env.cli.display import note, printable, tracked
from blueteam_env.cli.eval import Url
from blueteam_env.cli.options import Json, Scenarios, print_json, registry_with
from blueteam_env.errors import InputError


def replay(
    file: Annotated[Path, typer.Argument(help="An episode file, or the folder that holds it.")],
    url: Url = None,
    as_json: Json = False,
    scenarios: Scenarios = None,
) -> None:
    """Play recorded episodes again and check every reward. Exits 1 if any differs."""
    from blueteam_env.evaluation.records import read_episodes
    from blueteam_env.evaluation.replay import replay as replay_one
    from blueteam_env.evaluation.venue import Venue

    records, venue = read_episodes(file, note), Venue(registry_with(scenarios), url)
    venue.task_ids()  # fails at once if there is no such server
    differences = []
    for record in tracked(records, len(records), "Episodes"):
        try:
            reason = venue.visit(partial(replay_one, record, salted=venue.salted))
        except ConnectionError as error:
            raise InputError(f"cannot play on {url}: {error}") from None
        if reason:
            differences.append((record.slot, reason))
    same = len(records) - len(differences)
    if as_json:
        rows = [vars(slot) | {"reason": reason} for slot, reason in differences]
        print_json({"episodes": len(records), "reproduced": same, "differences": rows})
    else:
        for slot, reason in differences:
            print(printable(f"{slot}: {reason}"))
        print(f"{same} of {len(records)} episodes reproduced, reward for reward.")
    if differences:
        raise typer.Exit(1)
