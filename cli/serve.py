"""`blueteam serve`."""

from typing import Annotated

import typer

from blueteam_env.cli.options import Scenarios


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="[default: $PORT, or 8000]")
    ] = None,
    scenarios: Scenarios = None,
    workers: Annotated[
        int, typer.Option(min=1, help="Processes. With several, episodes are played on /ws only.")
    ] = 1,
    sealed: Annotated[
        bool,
        typer.Option("--sealed", help="Tell only the final score of a validation or test episode."),
    ] = False,
) -> None:
    """Run the server."""
    from blueteam_env.server.launch import launch

    launch(host=host, port=port, workers=workers, scenarios=scenarios, sealed=sealed)
