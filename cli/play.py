"""`blueteam play`: one episode from a shell, a command at a time."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from blueteam_env.errors import InputError
from blueteam_env.scenarios.draws import Split

Session = Annotated[str, typer.Option(metavar="NAME", help="Names this episode in later commands.")]

app = typer.Typer(help="Play one episode on a server, from a shell.", no_args_is_help=True)


@app.command()
def start(
    task_id: Annotated[str, typer.Argument(metavar="TASK")],
    session: Session,
    url: Annotated[str, typer.Option(help="The server.")] = "http://127.0.0.1:8000",
    split: Annotated[Split | None, typer.Option(help="[default: train, with an index]")] = None,
    index: Annotated[
        int | None, typer.Option(min=0, help="[default: the bundled one, or 0]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the finished episode to this file.")
    ] = None,
    agent: Annotated[str, typer.Option(help="Who plays, for the record.")] = "shell",
    force: Annotated[
        bool, typer.Option("--force", help="Drop the session's unfinished episode.")
    ] = False,
) -> None:
    """Start an episode, and print the brief and the actions."""
    from blueteam_env.evaluation.shell_play import ShellEpisode

    scenario = {"task_id": task_id, "split": split, "index": (index or 0) if split else index}
    _show(ShellEpisode.start(session, url, scenario, out, agent, force=force))


@app.command()
def step(
    actions: Annotated[
        list[str],
        typer.Argument(metavar="JSON...", help="Actions, in order; - reads them from stdin."),
    ],
    session: Session,
) -> None:
    """Take actions, and print their results. The last of an episode is followed by the score."""
    from blueteam_env.evaluation.shell_play import ShellEpisode

    texts = [sys.stdin.read() if each == "-" else each for each in actions]
    parsed = [action for text in texts for action in _actions(text)]
    with ShellEpisode.resume(session) as episode:
        for action in parsed:
            _show(episode.step(action))
            if episode.is_over:
                break


def _show(text: str) -> None:
    """The step has been taken, so a character that stdout lacks must not lose its result."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _actions(text: str) -> Iterator[dict[str, Any]]:
    """Text that the shell has mangled is refused, and costs no step."""
    decoder, rest = json.JSONDecoder(strict=False), text.strip()
    while True:
        try:
            action, end = decoder.raw_decode(rest)
        except (ValueError, RecursionError) as error:
            raise InputError(f"not JSON, so no step was taken: {error}: {rest[:80]!r}") from None
        if not isinstance(action, dict):
            raise InputError('an action is a JSON object, such as {"action_type": "submit_report"}')
        yield action
        if not (rest := rest[end:].lstrip()):
            return
