"""`blueteam rules`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blueteam_env.cli.display import note
from blueteam_env.errors import ActionError, InputError

if TYPE_CHECKING:
    from blueteam_env.evaluation.records import EpisodeRecord

_LEAKY_BUCKET = (
    "nginx counts a rate limit as a leaky bucket, not over a sliding minute, so it will let other "
    "requests through than the simulation did"
)


class Format(StrEnum):
    EXPRESS = "express"
    NGINX = "nginx"


def rules(
    file: Annotated[Path, typer.Argument(metavar="EPISODES.jsonl", help="From blueteam eval.")],
    target: Annotated[Format, typer.Option("--format", help="The server to write for.")],
    task: Annotated[str | None, typer.Option(help="Take the last episode of this task.")] = None,
    episode: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Take the file's Nth episode.")
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Leave a rule out; repeatable.")
    ] = None,
) -> None:
    """Print the gateway rules that an agent ended with, for Express or nginx."""
    from blueteam_env.envs.gateway.recorded import final_rules
    from blueteam_env.evaluation.records import read_episodes
    from blueteam_env.evidence.gateway.export.formats import write
    from blueteam_env.evidence.gateway.rules import RateLimit

    candidates = _candidates(read_episodes(file, note), task, episode)
    if not candidates:
        which = " that --task and --episode name" if task or episode else ""
        raise InputError(f"{file} holds no finished gateway episode{which}")
    number, record = candidates[-1]
    steps = zip(record.actions, record.action_errors, strict=True)
    try:
        found = final_rules(action for action, error in steps if error is None)
    except ActionError as error:
        raise InputError(f"{file}, episode {number}: {error}") from None
    for rule_id in dict.fromkeys(skip or ()):
        if found.pop(rule_id, None) is None:
            raise InputError(f"--skip: episode {number} ended with no rule {rule_id!r}")
    text = write(found, target)

    notes = [
        f"episode {number} ({str(record.slot)!a}) scored {record.score:.3f}; rules: {len(found)}"
    ]
    if len(candidates) > 1:
        notes.append(f"it is the last of {len(candidates)}; choose with --task or --episode")
    if target == Format.NGINX and any(isinstance(each, RateLimit) for each in found.values()):
        notes.append(_LEAKY_BUCKET)
    print("\n".join(f"note: {each}" for each in notes), file=sys.stderr)
    print(text, end="")


def _candidates(
    records: list["EpisodeRecord"], task: str | None, episode: int | None
) -> list[tuple[int, "EpisodeRecord"]]:
    from blueteam_env.envs.gateway.recorded import changes_rules

    return [
        (number, record)
        for number, record in enumerate(records, 1)
        if record.score is not None
        and (record.task_id.startswith("gateway/") or any(map(changes_rules, record.actions)))
        and episode in (None, number)
        and task in (None, record.task_id, record.task_id.removeprefix("gateway/"))
    ]
