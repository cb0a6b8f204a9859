"""Every live session, on `/ws`, HTTP or MCP, in OpenEnv's one table: one limit and one reaper."""

import asyncio
from collections.abc import Callable, Hashable, Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any, cast

from openenv.core.env_server.exceptions import SessionCapacityError
from openenv.core.env_server.types import ConcurrencyConfig

from blueteam_env.envs.models import Observation, State
from blueteam_env.envs.registry import Registry
from blueteam_env.server import telemetry
from blueteam_env.server.lanes import Departure
from blueteam_env.server.memory import Memory
from blueteam_env.server.openenv_private import Server
from blueteam_env.server.session import NAME, Session
from blueteam_env.server.wire import action_class, observation_class
from blueteam_env.settings import settings

# How a socket learns of the session that OpenEnv's handler creates for it.
ON_CREATION: ContextVar[Callable[[Session], None] | None] = ContextVar("on_creation", default=None)


class SessionTable(Server):
    """OpenEnv's server, with sessions that an HTTP client names for itself."""

    def __init__(self, registry: Registry) -> None:
        environments = registry.variants()
        self.memory = Memory()
        super().__init__(
            partial(Session, registry, self.memory),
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
        self._names: dict[Hashable, str] = {}  # a named session, to its name
        self._naming = asyncio.Lock()

    def named(self, name: str) -> Session | None:
        """The session with this name, if it is still live."""
        session_id = self._ids.get(name, "")
        self.touch(session_id)
        return self._session(session_id)

    async def open_named(self, name: str) -> Session:
        """The session with this name, new if need be."""
        async with self._naming:
            if session := self.named(name):
                return session
            session_id, created = await self.create_session()
            self._ids[name], self._names[created] = session_id, name
            return cast(Session, created)

    async def start_named(
        self, name: str, arguments: Mapping[str, Any], departure: Departure
    ) -> Observation:
        """Reset the session with this name. A reset that is refused does not take up a new one."""
        session = await self.open_named(name)
        try:
            return await session.start(arguments, departure)
        finally:
            if session in self._names and not (session.env.started or session.is_in_use):
                await self.close_named(name)

    async def close_named(self, name: str) -> None:
        if name in self._ids:
            await self.destroy_session(self._ids[name])

    def any_playing(self) -> bool:
        return any(session and session.is_in_use for session in self.sessions.values())

    async def create_session(self) -> tuple[str, Any]:
        if self.active_sessions >= self.max_concurrent_envs:
            await self._evict_finished()
        while self.memory.keeps_too_many_finished and await self._evict_finished():
            pass
        try:
            session_id, session = await super().create_session()
        except SessionCapacityError:
            telemetry.REFUSALS.labels("full").inc()
            raise
        finally:
            telemetry.SESSIONS.set(self.active_sessions)
        if tell_socket := ON_CREATION.get():
            # The socket keeps its own idle time. The reaper would miss some of its frames.
            self.spare(session_id)
            tell_socket(session)
        return session_id, session

    async def destroy_session(self, session_id: str) -> None:
        if (session := self._session(session_id)) in self._names:
            del self._ids[self._names.pop(session)]
        await super().destroy_session(session_id)

    def session_left(self, environment: Session | None) -> None:
        if environment:
            environment.leave()
        telemetry.SESSIONS.set(self.active_sessions)

    def _session(self, session_id: str) -> Session | None:
        return self.sessions.get(session_id)

    async def _evict_finished(self) -> bool:
        """HTTP has no goodbye, so the session that finished first gives way to a newcomer."""
        for session in self.memory.finished:
            if session in self._names and not cast(Session, session).is_in_use:
                await self.close_named(self._names[session])
                return True
        return False
