"""Every use of a private name of OpenEnv. A new release of it can break this file alone."""

from collections.abc import Mapping
from typing import Any, Self, TypeVar

from openenv.core.client_types import StepResult
from openenv.core.env_client import EnvClient, _BootstrapResult
from openenv.core.env_server.http_server import HTTPEnvServer

Act = TypeVar("Act")
Obs = TypeVar("Obs")
St = TypeVar("St")
C = TypeVar("C", bound=EnvClient[Any, Any, Any])


class Server(HTTPEnvServer):
    """OpenEnv's server. Its handlers and its reaper go through the three methods to override."""

    async def create_session(self) -> tuple[str, Any]:
        """A new session's id and environment."""
        return await super()._create_session()

    async def destroy_session(self, session_id: str) -> None:
        await super()._destroy_session(session_id)

    def session_left(self, environment: Any) -> None:
        """Told, on the event loop, of each environment that has left the table."""

    @property
    def sessions(self) -> Mapping[str, Any]:
        """The environments by id. One that is still being made is None."""
        return self._sessions

    def touch(self, session_id: str) -> None:
        """Start a session's idle time again."""
        self._update_session_activity(session_id)

    def spare(self, session_id: str) -> None:
        """Keep the reaper off a session."""
        self._session_websocket_attachments.add(session_id)

    async def _create_session(self) -> tuple[str, Any]:
        return await self.create_session()

    async def _destroy_session(self, session_id: str) -> None:
        await self.destroy_session(session_id)

    async def _cleanup_session_resources(self, env: Any, *others: Any, **named: Any) -> None:
        self.session_left(env)
        await super()._cleanup_session_resources(env, *others, **named)

    def _factory_produces_harness_env(self) -> bool:
        return False  # to find that out, OpenEnv would import an MCP server and the OpenAI client


class Starting(_BootstrapResult[C]):
    """A client whose server is yet to start. OpenEnv's can only be awaited; ours can be entered."""

    def __enter__(self) -> C:
        self._client = self._consume()
        self._client.__enter__()
        return self._client

    def __exit__(self, *failure: Any) -> None:
        self._client.__exit__(*failure)

    async def __aenter__(self) -> C:
        self._client = self._consume()
        await self._client.__aenter__()
        return self._client

    async def __aexit__(self, *failure: Any) -> None:
        await self._client.__aexit__(*failure)


class Client(EnvClient[Act, Obs, St]):
    """OpenEnv's client. Sync or async, it goes through `_take_reset` and `_take_step`."""

    @classmethod
    def _on_space(cls, repo_id: str, **options: Any) -> Self:
        return cls._bootstrap_env(repo_id, **options)

    @classmethod
    def _on_container(cls, image: str, provider: Any = None, **options: Any) -> Self:
        return cls._bootstrap_container(image, provider, **options)

    def _why_closed(self) -> str | None:
        """Why the connection has closed, if it has."""
        if self._ws is None or self._ws.close_code is None:
            return None
        return self._ws.close_reason or f"code {self._ws.close_code}"

    async def _take_reset(self, **options: Any) -> StepResult[Obs]:
        return await super()._reset_async(**options)

    async def _take_step(self, action: Act, **options: Any) -> StepResult[Obs]:
        return await super()._step_async(action, **options)

    async def _reset_async(self, **options: Any) -> StepResult[Obs]:
        return await self._take_reset(**options)

    async def _step_async(self, action: Act, **options: Any) -> StepResult[Obs]:
        return await self._take_step(action, **options)
