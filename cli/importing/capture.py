"""`blueteam import capture`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from blueteam_env.cli.importing import shared
from blueteam_env.cli.options import Force, Json
from blueteam_env.errors import InputError


def capture(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="pcap or pcapng, compressed or not.")
    ],
    attack: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN=FILTER", help="Label what a display filter selects; repeatable."
        ),
    ] = None,
    labels: Annotated[
        list[Path] | None,
        typer.Option(metavar="FLOWS.csv", help="Label connections from a flow table; repeatable."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILTER", help="Leave packets of unknown nature ungraded; repeatable."
        ),
    ] = None,
    whole_flows: Annotated[
        bool, typer.Option("--whole-flows", help="Widen each --attack to whole connections.")
    ] = False,
    frames: Annotated[str, typer.Option(metavar="A-B", help="Keep only these frames.")] = "1-",
    out: shared.Out = shared.DEFAULT_OUT,
    name: shared.Name = None,
    dry_run: shared.DryRun = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn a capture into a packet task."""
    from blueteam_env.evidence.packets.frameset import members
    from blueteam_env.scenarios.importers import capture_key, capture_labels
    from blueteam_env.scenarios.importers.capture import Window, count, read_capture, survey
    from blueteam_env.scenarios.importers.flow_table import Census, read_rows

    window = Window.parse(frames)
    attacks = [capture_key.Attack.parse(text) for text in attack or ()]
    ignores = [capture_key.parse_filter("--ignore", text) for text in ignore or ()]
    if not (attacks or labels):
        if not dry_run:
            raise InputError("say which packets are attacks, with --attack or --labels")
        with shared.progress_bar(files) as progress:
            counts, unread = survey(files, window, progress)
        shared.report(counts, [*unread, *window.warnings(counts["packets"])], as_json=as_json)
        return

    census = Census()
    with shared.progress_bar([*files, *(labels or ())]) as progress:
        packets = read_capture(files, window, progress)
        tables = (
            read_rows(path, census, capture_labels.COLUMNS, progress) for path in labels or ()
        )
        joined = capture_labels.join(packets, (row for rows in tables for row in rows))
    if labels and not (attacks or joined.roles):
        raise InputError(capture_labels.why_no_attack(joined, census))
    roles, warnings = capture_key.apply_attacks(packets, attacks, whole_flows=whole_flows)
    roles = joined.roles | roles
    unknown = joined.unknown.union(*(members(each.select(packets)) for each in ignores))
    scenario, imbalance = capture_key.labelled(packets, roles, unknown)

    counts, unread = count(packets.packets)
    summary: dict[str, Any] = dict(counts)
    if labels:
        summary |= {"connections": dict(joined.connections), "skipped": dict(census.skipped)}
    summary |= {"attacks": dict(Counter(roles.values())), "ignored": len(scenario.key.ignored)}
    if not dry_run:
        name = name or shared.default_name(files[0])
        summary |= shared.save("packet", scenario, out, name, force=force, sources=files)
    warnings += [*imbalance, *unread, *census.warnings(), *window.warnings(len(packets))]
    shared.report(summary, warnings, as_json=as_json)
