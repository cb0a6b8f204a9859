"""Finds the subcommand, and turns bad input into one message and exit status 2."""

import sys

import typer

from blueteam_env.cli import audit, compare, dataset, export, mcp, play, replay, rules, serve, tasks
from blueteam_env.cli.eval import evaluate
from blueteam_env.cli.importing import access, capture, flows, host, logs
from blueteam_env.cli.investigate import investigate
from blueteam_env.cli.report import report
from blueteam_env.errors import BlueteamError

app = typer.Typer(
    help="Defensive security tasks for AI agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(serve.serve)
app.command()(tasks.tasks)
app.command()(export.export)
app.command("eval")(evaluate)
app.command()(compare.compare)
app.command()(report)
app.command()(replay.replay)
app.command()(audit.audit)
app.command()(rules.rules)
app.command()(dataset.dataset)
app.command()(investigate)
app.command()(mcp.mcp)
app.add_typer(play.app, name="play")

importers = typer.Typer(help="Turn your own evidence into a scenario.", no_args_is_help=True)
app.add_typer(importers, name="import")
importers.command()(capture.capture)
importers.command()(flows.flows)
importers.command()(host.host)
importers.command()(access.access)
importers.command()(logs.logs)


def main() -> None:
    run(app)


def run(command: typer.Typer) -> None:
    """Run a command line."""
    try:
        command()
    except BlueteamError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
