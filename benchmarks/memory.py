"""Asks a server for more than its memory limit allows, and prints what it took, as Markdown."""

import asyncio
import json
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Annotated, Any

import httpx
import typer
import uvloop
from websockets.asyncio.client import ClientConnection

from blueteam_env.benchmarks.recordings import record, solvable_tasks
from blueteam_env.benchmarks.servers import HOST, OURS, Server, started
from blueteam_env.benchmarks.speed.report import Section, Target, markdown
from blueteam_env.envs.registry import RegisteredTask, default_registry
from blueteam_env.server.launch import allow_many_sockets

LIMIT_MB, BAR_MB, EPISODES = 500, 800, 300
_WAVES = 4  # later ones meet a heap that earlier ones have left in pieces
_HEAVIEST = "packet/expert"
_COLUMNS = ("episodes", "scored", "refused", "failed", "idle MB", "peak MB")

# Sends a reset or a step, and gives the result, or None for a clear refusal.
Send = Callable[[dict[str, Any]], Awaitable[dict[str, Any] | None]]


@dataclass(frozen=True)
class Script:
    """A reference episode's steps, and the score that they earn."""

    steps: list[dict[str, Any]]
    score: float | None


def main(
    episodes: Annotated[int, typer.Option(min=1, help="On each transport.")] = EPISODES,
) -> None:
    """Exit with 1 if a target is missed."""
    allow_many_sockets()
    experts = [task for task in solvable_tasks() if task.task.name == "expert"]
    mixes = {"expert tasks": experts, _HEAVIEST: [default_registry().find(_HEAVIEST)]}
    section = Section(f"{2 * episodes} episodes at once, in {LIMIT_MB} MB", _COLUMNS)
    for title, tasks in mixes.items():
        print(f"Measuring: {title}", file=sys.stderr)
        with started(*OURS, BLUETEAM_MAX_MEMORY_MB=str(LIMIT_MB)) as server:
            uvloop.run(_measure(server, title, tasks, episodes, section))
    print(markdown([section]))
    raise typer.Exit(any(target.figure > target.limit for target in section.targets))


async def _measure(
    server: Server, title: str, tasks: list[RegisteredTask], episodes: int, section: Section
) -> None:
    """Each client has a seed of its own. Those refused try again in the next wave."""
    draws = list(zip(cycle(tasks), range(2 * episodes + 2), strict=False))
    idle, peaks = server.megabytes, [0.0]
    watching = asyncio.create_task(_watch(server, peaks))
    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(
            httpx.AsyncClient(
                base_url=f"http://{HOST}:{server.port}",
                trust_env=False,
                timeout=600,
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            )
        )
        clients: list[Send] = []
        for number in range(episodes + 1):
            socket = await stack.enter_async_context(server.connect())
            clients += [partial(_over_http, http, str(number)), partial(_over_socket, socket)]
        waiting = dict(zip(clients, draws, strict=True))
        late = {client: waiting.pop(client) for client in clients[-2:]}
        ends: dict[Send, str] = {}
        for _ in range(_WAVES):
            ends |= await _wave(waiting)
            waiting = {each: draw for each, draw in waiting.items() if ends[each] == "refused"}
        afterwards = Counter((await _wave(late)).values())
    watching.cancel()

    count = Counter(ends.values())
    figures = (count["scored"], count["refused"], count["failed"], idle, max(peaks))
    section.rows.append([title, *(f"{each:,.0f}" for each in figures)])
    section.targets += [
        Target(f"{title}: peak memory", max(peaks), BAR_MB, " MB"),
        Target(f"{title}: neither the right score nor a clear refusal", count["failed"], 0),
        Target(f"{title}: not served afterwards", len(late) - afterwards["scored"], 0),
    ]


async def _wave(clients: dict[Send, tuple[RegisteredTask, int]]) -> dict[Send, str]:
    """Everyone resets before anyone plays, and none ends until all have built their indexes."""
    resets = (
        send({"type": "reset", "data": {"task_id": task.id, "seed": seed}})
        for send, (task, seed) in clients.items()
    )
    firsts = dict(zip(clients, await asyncio.gather(*resets, return_exceptions=True), strict=True))
    scripts = {send: _script(*clients[send]) for send in clients if isinstance(firsts[send], dict)}
    for part in (slice(-1), slice(-1, None)):
        plays = (_play(send, script.steps[part]) for send, script in scripts.items())
        lasts = dict(
            zip(scripts, await asyncio.gather(*plays, return_exceptions=True), strict=True)
        )
    ends = {}
    for send, result in (firsts | lasts).items():
        outcome = result["observation"]["score"] if isinstance(result, dict) else result
        if firsts[send] is None:
            ends[send] = "refused"
        elif send in scripts and outcome == scripts[send].score:
            ends[send] = "scored"
        else:
            ends[send] = "failed"
            print(f"{clients[send]} ended with {outcome!r}", file=sys.stderr)
    return ends


def _script(task: RegisteredTask, seed: int) -> Script:
    recording = record(task, seed, "text")
    return Script(list(map(json.loads, recording.steps)), recording.observations[-1].score)


async def _play(send: Send, frames: Iterable[dict[str, Any]]) -> dict[str, Any] | None:
    result = None
    for frame in frames:
        result = await send(frame)
    return result


async def _over_http(
    http: httpx.AsyncClient, name: str, frame: dict[str, Any]
) -> dict[str, Any] | None:
    reply = await http.post(f"/{frame['type']}", json=frame["data"], headers={"X-Session-Id": name})
    if reply.status_code == 503 and "memory" in reply.json()["detail"]:
        return None
    result: dict[str, Any] = reply.raise_for_status().json()
    return result


async def _over_socket(socket: ClientConnection, frame: dict[str, Any]) -> dict[str, Any] | None:
    await socket.send(json.dumps(frame))
    data: dict[str, Any] = json.loads(await socket.recv())["data"]
    if data.get("code") == "CAPACITY_REACHED" and "memory" in data["message"]:
        return None
    if "observation" not in data:
        raise RuntimeError(data)
    return data


async def _watch(server: Server, peaks: list[float]) -> None:
    while True:
        peaks.append(server.megabytes)
        await asyncio.sleep(0.05)


if __name__ == "__main__":
    typer.run(main)
