"""`blueteam import flows`."""

from pathlib import Path
from typing import Annotated

import typer

from blueteam_env.cli.importing import shared
from blueteam_env.cli.options import Force, Json


def flows(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="CIC-IDS flow tables.")],
    packets: Annotated[
        int, typer.Option(min=200, max=50_000, help="About the most packets to make.")
    ] = 10_000,
    seed: Annotated[int, typer.Option(help="Varies all that the tables do not say.")] = 0,
    out: shared.Out = shared.DEFAULT_OUT,
    name: shared.Name = None,
    dry_run: shared.DryRun = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn labelled flow tables into a packet task, with synthesised payloads."""
    from blueteam_env.scenarios.importers.flow_sample import Sample
    from blueteam_env.scenarios.importers.flows import build, nothing_to_find
    from blueteam_env.scenarios.packet.scenario import OWN_TIER

    with shared.progress_bar(files) as progress:
        sample = Sample(files, packets, progress)
    summary, warnings = sample.census.summary(), sample.warnings()
    if not dry_run:
        if not sample.attacks:
            raise nothing_to_find(sample)
        built = build(sample, sample.attacks, tier=OWN_TIER, packets=packets, seed=seed)
        name = name or shared.default_name(files[0])
        summary |= built.summary | shared.save("packet", built.scenario, out, name, force=force)
        warnings += built.warnings
    shared.report(summary, warnings, as_json=as_json)
