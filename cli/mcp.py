"""`blueteam mcp`."""

import secrets
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blueteam_env.cli.options import Scenarios, registry_with
from blueteam_env.envs.env import Env
from blueteam_env.envs.models import Observation
from blueteam_env.settings import settings

if TYPE_CHECKING:
    from blueteam_env.evaluation.records import EpisodeRecord

_SEED_BITS = 53  # too many to search, and still exact as a number in any JSON reader


def mcp(
    task_id: Annotated[str, typer.Argument(metavar="TASK")],
    seed: Annotated[int | None, typer.Option(help="[default: a secret one]")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the finished episode to this file.")
    ] = None,
    scenarios: Scenarios = None,
) -> None:
    """Serve one episode to an MCP client on stdin and stdout. The score goes to stderr."""
    env = Env(task_id, registry_with(scenarios))
    if seed is None and env.registry.find(task_id).task.generator:
        # An assistant with a shell could export the key of any scenario that it can name.
        seed = secrets.randbits(_SEED_BITS)
    first = env.reset(seed=seed, view="text", reward_mode="terminal")
    record = _new_record(first)
    if out:
        _append(out, b"", wait_seconds=2)  # fail now, not after the assistant's work

    def note(action: dict[str, Any] | None, observation: Observation) -> None:
        record.add(action, observation)
        if observation.done:
            place = "" if seed is None else f" seed={seed}"
            result = f"steps={record.steps} score={observation.score:.3f}"
            print(f"task={first.task_id}{place} {result}", file=sys.stderr, flush=True)
            if out:
                _append(out, record.line(), wait_seconds=600)

    from blueteam_env.server.mcp_stdio import serve_episode

    serve_episode(env, note)


def _new_record(first: Observation) -> "EpisodeRecord":
    from blueteam_env.evaluation.records import AgentRecord, EpisodeRecord

    record = EpisodeRecord(
        task_id=first.task_id,
        split=first.metadata["split"],
        index=first.metadata["index"],
        salted=bool(settings().salt.get_secret_value()),
        agent=AgentRecord(name="mcp"),
    )
    record.begin(first)
    return record


def _append(path: Path, line: bytes, wait_seconds: float) -> None:
    from blueteam_env.evaluation.journal import add_line

    add_line(path, line, wait_seconds=wait_seconds)
