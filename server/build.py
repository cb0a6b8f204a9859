"""Assembles the app: OpenEnv's routes, our stateful ones, and the guards in front of both."""

import gc
import sys

from fastapi import FastAPI

from blueteam_env import __version__
from blueteam_env.envs.registry import Registry, default_registry
from blueteam_env.server import http_api, telemetry
from blueteam_env.server.access import TokenGate
from blueteam_env.server.drain import Drain
from blueteam_env.server.guard import Guard
from blueteam_env.server.session import DESCRIPTION
from blueteam_env.server.session_table import SessionTable
from blueteam_env.settings import settings

# Slow verbs run on threads. By default such a thread keeps the interpreter for 5 ms at a time,
# and every other session's step waits that long, several times over.
_SWITCH_INTERVAL = 0.0002


def create_app(registry: Registry | None = None) -> FastAPI:
    """A server for the registry's tasks."""
    sessions = SessionTable(registry or default_registry())
    drain = Drain(sessions)
    app = FastAPI(
        title="blueteam_env",
        description=f"{DESCRIPTION} This is release {__version__}.",
        version="1.0.0",  # of the OpenEnv protocol, which `openenv validate` reads here
        redoc_url=None,
    )
    http_api.install(app, sessions)
    telemetry.install(app)
    # In production mode OpenEnv leaves out /reset, /step and /state, which it keeps no state for.
    sessions.register_routes(app, mode="production")
    app.router.on_startup += [drain.catch_sigterm, _tune_interpreter]
    app.add_middleware(Guard, drain=drain)
    if token := settings().token.get_secret_value():
        app.add_middleware(TokenGate, token=token)
    return app


async def _tune_interpreter() -> None:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    # OpenEnv's imports leave half a million objects that each full collection would walk.
    gc.freeze()
