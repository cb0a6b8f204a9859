"""Assembles the app: OpenEnv's routes, our stateful ones, and the guards in front of both."""

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from blueteam_env import __version__, offload
from blueteam_env.envs.registry import Registry, default_registry
from blueteam_env.server import http_api, telemetry, web
from blueteam_env.server.access import TokenGate
from blueteam_env.server.drain import Drain
from blueteam_env.server.guard import Guard
from blueteam_env.server.interpreter import Tuning
from blueteam_env.server.launch import listening_address
from blueteam_env.server.origins import OriginGate
from blueteam_env.server.session import DESCRIPTION
from blueteam_env.server.session_table import SessionTable
from blueteam_env.settings import settings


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
    web.install(app, sessions.registry)
    # In production mode OpenEnv leaves out /reset, /step and /state, which it keeps no state for.
    sessions.register_routes(app, mode="production")
    tuning = Tuning()
    app.router.on_startup += [
        drain.catch_sigterm,
        tuning.start,
        offload.start,
        sessions.memory.start_watching,
    ]
    app.router.on_shutdown += [tuning.stop, offload.stop, sessions.memory.stop_watching]
    app.add_middleware(Guard, drain=drain)
    if token := settings().token.get_secret_value():
        app.add_middleware(TokenGate, token=token)
    if origins := settings().origins:  # a browser asks first, and without the token
        app.add_middleware(
            CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"]
        )
    app.add_middleware(OriginGate, listens_on=listening_address())
    return app
