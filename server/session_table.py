"""Every live session, on `/ws`, HTTP or MCP, in OpenEnv's one table: one limit and one reaper."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, cast

from openenv.core.env_server.exceptions import SessionCapacityError
from openenv.core.env_server.http_server import HTTPEnvServer
from openenv.core.env_server.types import ConcurrencyConfig

from blueteam_env.envs.models import State
from blueteam_env.envs.registry import Registry
from blueteam_env.server import telemetry
from blueteam_env.server.session import NAME, Session
from blueteam_env.server.wire import action_class, observation_class
from blueteam_env.settings import settings

# How a socket learns of the session that OpenEnv's handler creates for it.
ON_CREATION: ContextVar[Callable[[Session], None] | None] = ContextVar("on_creation", default=None)


class SessionTable(HTTPEnvServer):
    """OpenEnv's server, with sessions that an HTTP client names for itself."""

    def __init__(self, registry: Registry) -> None:
        environments = registry.environments()
        super().__init__(
            partial(Session, registry),
            action_class(environments),
            observation_class(environments),
            concurrency_config=ConcurrencyConfig(
                max_concurrent_envs=settings().max_sessions,
                session_timeout=settings().idle_seconds,
            ),
            env_name=NAME,
            state_cls=cast(Any, State),
        )
        self.registry = registry
        self._ids: dict[str, str] = {}  # a client's name for a session, to OpenEnv's id
        self._names: dict[str, str] = {}
        self._naming = asyncio.Lock()

    def named(self, name: str) -> Session | None:
        """The session with this name, if it is still live."""
        session_id = self._ids.get(name, "")
        self._update_session_activity(session_id)
        return self._session(session_id)

    async def open_named(self, name: str) -> Session:
        """The session with this name, new if need be."""
        async with self._naming:
            if session := self.named(name):
                return session
            session_id, created = await self._create_session()
            self._ids[name], self._names[session_id] = session_id, name
            return cast(Session, created)

    def any_playing(self) -> bool:
        sessions = map(self._session, self._sessions)
        return any(session and session.is_in_use for session in sessions)

    def _session(self, session_id: str) -> Session | None:
        return cast(Session | None, self._sessions.get(session_id))

    def _factory_produces_harness_env(self) -> bool:
        return False  # to find that out, OpenEnv would import an MCP server and the OpenAI client

    async def _create_session(self) -> tuple[str, Any]:
        if self.active_sessions >= self.max_concurrent_envs:
            await self._evict_finished()
        try:
            session_id, session = await super()._create_session()
        except SessionCapacityError:
            telemetry.REFUSALS.labels("full").inc()
            raise
        finally:
            telemetry.SESSIONS.set(self.active_sessions)
        if tell_socket := ON_CREATION.get():
            # The socket keeps its own idle time. The reaper would miss some of its frames.
            self._session_websocket_attachments.add(session_id)
            tell_socket(cast(Session, session))
        return session_id, session

    async def _evict_finished(self) -> None:
        """HTTP has no goodbye, so a session whose episode is over gives way to a newcomer."""
        for session_id in self._names:
            if (
                (session := self._session(session_id))
                and session.env.started
                and not session.is_in_use
            ):
                await self._destroy_session(session_id)
                return

    async def _destroy_session(self, session_id: str) -> None:
        if session_id in self._names:
            del self._ids[self._names.pop(session_id)]
        await super()._destroy_session(session_id)

    async def _cleanup_session_resources(self, *resources: Any, **named: Any) -> None:
        # Every way of ending a session passes through here.
        await super()._cleanup_session_resources(*resources, **named)
        telemetry.SESSIONS.set(self.active_sessions)
