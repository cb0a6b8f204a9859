"""Two servers that do no work: each step returns the next observation of a recording.

`stock` is OpenEnv's as it comes. `bare` is one FastAPI WebSocket with our uvicorn options, which is
as fast as this stack goes.
"""

import json
import pickle
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal

import typer
import uvicorn
from fastapi import FastAPI, WebSocket, WebSocketDisconnect
from pydantic import create_model
from pydantic_core import to_json

from blueteam_env.benchmarks.recordings import Recording
from blueteam_env.benchmarks.servers import HOST
from blueteam_env.envs.models import Observation


def hand_over(recording: Recording, folder: Path) -> None:
    (folder / recording.name).write_bytes(pickle.dumps(recording.observations))


def _recorded(folder: Path, name: str) -> list[Observation]:
    observations: list[Observation] = pickle.loads((folder / name).read_bytes())
    return observations


def _stock_app(folder: Path) -> FastAPI:
    from openenv.core.env_server import create_fastapi_app, interfaces, types

    @cache
    def for_openenv(model: type[Observation]) -> Any:
        return create_model(model.__name__, __base__=(model, types.Observation))

    class AnyAction(types.Action, extra="allow"):
        pass

    class DoNothing(interfaces.Environment[Any, Any, Any]):
        SUPPORTS_CONCURRENT_SESSIONS = True

        def reset(self, seed: Any = None, episode_id: Any = None, **_: Any) -> Any:
            seen = _recorded(folder, episode_id)
            self._coming = iter([for_openenv(type(x)).model_construct(**vars(x)) for x in seen])
            return next(self._coming)

        def step(self, *_: Any, **__: Any) -> Any:
            return next(self._coming)

        @property
        def state(self) -> types.State:
            return types.State()

    return create_fastapi_app(DoNothing, AnyAction, types.Observation, max_concurrent_envs=256)


def _bare_app(folder: Path) -> FastAPI:
    app = FastAPI()

    @app.websocket("/ws")
    async def session(socket: WebSocket) -> None:
        await socket.accept()
        coming: Iterator[dict[str, Any]] = iter(())
        with suppress(WebSocketDisconnect):
            while True:
                message = json.loads(await socket.receive_text())
                if message["type"] == "reset":
                    seen = _recorded(folder, message["data"]["episode_id"])
                    coming = iter([each.model_dump() for each in seen])
                reply = {"type": "observation", "data": {"observation": next(coming)}}
                await socket.send_text(to_json(reply).decode())

    return app


def main(kind: Literal["stock", "bare"], folder: Path, port: int = 0) -> None:
    place: dict[str, Any] = {"host": HOST, "port": port, "log_level": "warning"}
    if kind == "stock":
        uvicorn.run(_stock_app(folder), loop="asyncio", **place)
    else:
        uvicorn.run(_bare_app(folder), ws_per_message_deflate=False, **place)


if __name__ == "__main__":
    typer.run(main)
