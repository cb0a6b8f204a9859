"""`blueteam compare`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from blueteam_env.cli.display import note, print_table
from blueteam_env.cli.options import Json, print_json


def compare(
    a: Annotated[Path, typer.Argument(help="A folder that eval --out wrote, or its episode file.")],
    b: Annotated[Path, typer.Argument(help="Another.")],
    as_json: Json = False,
) -> None:
    """Give the paired difference, B less A, of two runs on the same scenarios."""
    from blueteam_env.evaluation import comparison, records, tables

    first, second = records.read_episodes(a, note), records.read_episodes(b, note)
    result = comparison.compare(first, second)
    note(f"A is {first[0].agent}. B is {second[0].agent}.")
    if result.unpaired:
        note(f"Left out: {result.unpaired} scenarios that only one of the runs scored.")
    if as_json:
        print_json(asdict(result))
    else:
        print_table(tables.comparison_table(result))
