"""OpenEnv clients: one for any task, and a typed one for each environment."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from openenv.core.client_types import StepResult
from openenv.core.env_server import types as openenv
from pydantic import BaseModel
from websockets.exceptions import ConnectionClosed, InvalidStatus

from blueteam_env.envs import models
from blueteam_env.envs.actions import as_fields, as_json, stand_in
from blueteam_env.envs.gateway import models as gateway
from blueteam_env.envs.host import models as host
from blueteam_env.envs.incident import models as incident
from blueteam_env.envs.packet import models as packet
from blueteam_env.envs.siem import models as siem
from blueteam_env.errors import InputError, ProtocolError
from blueteam_env.server.openenv_private import Client, Starting
from blueteam_env.settings import settings

Obs = TypeVar("Obs", bound=models.Observation)
_TRUNCATE = {"type": "truncate"}
_UNREADABLE = ("VALIDATION_ERROR", "INVALID_JSON")  # the codes of a frame that was not taken


class BlueteamAction(models.Action, openenv.Action, extra="allow"):
    """An action of any environment: `action_type` and that verb's fields."""


class _Observation(models.Observation, openenv.Observation):
    reward: float = 0.0  # OpenEnv's may be None; ours never is


class BlueteamObservation(_Observation, extra="allow"):
    """An observation of any environment. Its own fields are attributes too."""


class PacketAction(packet.PacketAction, openenv.Action):
    """An action of the packet environment."""


class PacketObservation(packet.PacketObservation, _Observation):
    """An observation of the packet environment."""


class HostAction(host.HostAction, openenv.Action):
    """An action of the host environment."""


class HostObservation(host.HostObservation, _Observation):
    """An observation of the host environment."""


class GatewayAction(gateway.GatewayAction, openenv.Action):
    """An action of the gateway environment."""


class GatewayObservation(gateway.GatewayObservation, _Observation):
    """An observation of the gateway environment."""


class IncidentAction(incident.IncidentAction, openenv.Action):
    """An action of the incident environment."""


class IncidentObservation(incident.IncidentObservation, _Observation):
    """An observation of the incident environment."""


class SiemAction(siem.SiemAction, openenv.Action):
    """An action of the siem environment."""


class SiemObservation(siem.SiemObservation, _Observation):
    """An observation of the siem environment."""


class BlueteamState(models.State, openenv.State):
    """Where a session stands."""


class _Client(Client[Mapping[str, Any] | BaseModel, Obs, BlueteamState], Generic[Obs]):
    environment: ClassVar[str | None] = None  # where bare task ids are looked up
    observation_model: type[Obs]

    def __init__(
        self, base_url: str | None = None, *args: Any, token: str | None = None, **options: Any
    ) -> None:
        """Takes `EnvClient`'s arguments, and the server's `token` (default: `BLUETEAM_TOKEN`)."""
        if token := token or settings().token.get_secret_value():
            headers = options.get("headers") or {}
            options["headers"] = {"Authorization": f"Bearer {token}", **headers}
        super().__init__(base_url, *args, **options)

    @classmethod
    def from_env(cls, repo_id: str, *, use_docker: bool = True, **options: Any) -> Starting[Self]:
        """Start a Space's server here. Use the result in `with` or `async with`, or await it."""
        if not use_docker and options.get("provider") is None:
            options.setdefault("app", "blueteam_env.server.app:app")
        return Starting(lambda: cls._on_space(repo_id, use_docker=use_docker, **options))

    @classmethod
    def from_docker_image(cls, image: str, provider: Any = None, **options: Any) -> Starting[Self]:
        """Start a container. Use the result in `with` or `async with`, or await it."""
        return Starting(lambda: cls._on_container(image, provider, **options))

    if TYPE_CHECKING:  # OpenEnv's are annotated as giving the base class

        def __enter__(self) -> Self: ...
        async def __aenter__(self) -> Self: ...

    def reset(self, task_id: str | None = None, seed: int | None = None, **options: Any) -> Any:
        """Start an episode. The arguments are those of `blueteam_env.Env.reset`."""
        return super().reset(task_id=task_id, seed=seed, **options)

    def truncate(self) -> Any:
        """End the episode now, graded as when the steps run out."""
        return self.step(_TRUNCATE)

    async def _take_reset(self, **options: Any) -> StepResult[Obs]:
        return await super()._take_reset(**{"default_environment": self.environment, **options})

    async def _take_step(self, action: Any, **options: Any) -> StepResult[Obs]:
        # OpenEnv would quietly reconnect, to a session that knows nothing of the episode.
        if cause := self._why_closed():
            raise ConnectionError(f"the connection closed ({cause}), and its episode with it")
        try:
            return await super()._take_step(action, **options)
        except RuntimeError as error:
            message, code = _server_error(error)
            if code not in _UNREADABLE:
                raise
        # An action past the server's limits is a mistake, and costs its step.
        return await super()._take_step(stand_in(action, message), **options)

    def _step_payload(self, action: Mapping[str, Any] | BaseModel) -> dict[str, Any]:
        return as_json(action)

    def _parse_result(self, payload: dict[str, Any]) -> StepResult[Obs]:
        fields = payload["observation"] | {"reward": payload["reward"], "done": payload["done"]}
        # A typed client can still play another environment's task, and a newer server's fields.
        observation = self.observation_model.model_validate(fields, extra="allow")
        return StepResult(observation, observation.reward, observation.done, observation.metadata)

    def _parse_state(self, payload: dict[str, Any]) -> BlueteamState:
        return BlueteamState.model_validate(payload, extra="allow")


class BlueteamEnv(_Client[BlueteamObservation]):
    """Plays any task."""

    observation_model = BlueteamObservation


class PacketEnv(_Client[PacketObservation]):
    """Plays the packet tasks."""

    environment = "packet"
    observation_model = PacketObservation


class HostEnv(_Client[HostObservation]):
    """Plays the host tasks."""

    environment = "host"
    observation_model = HostObservation


class GatewayEnv(_Client[GatewayObservation]):
    """Plays the gateway tasks."""

    environment = "gateway"
    observation_model = GatewayObservation


class IncidentEnv(_Client[IncidentObservation]):
    """Plays the incident task."""

    environment = "incident"
    observation_model = IncidentObservation


class SiemEnv(_Client[SiemObservation]):
    """Plays the siem tasks."""

    environment = "siem"
    observation_model = SiemObservation


class RemoteEnv:
    """A server's environment behind the interface of `blueteam_env.Env`.

    A refused call raises `ProtocolError`. A lost connection, or a server that is full or shutting
    down, raises `ConnectionError`; the episode is then gone, and the next reset connects anew.
    """

    def __init__(self, url: str | BlueteamEnv, token: str | None = None) -> None:
        client = BlueteamEnv(url, token=token) if isinstance(url, str) else url
        self._client = client.sync()

    @classmethod
    def from_docker_image(cls, image: str) -> Self:
        """Start a container, which `close` stops."""
        return cls(BlueteamEnv._on_container(image))

    def reset(
        self, task_id: str | None = None, seed: int | None = None, **options: Any
    ) -> BlueteamObservation:
        return self._call(lambda: self._client.reset(task_id=task_id, seed=seed, **options))

    def step(self, action: Mapping[str, Any] | BaseModel) -> BlueteamObservation:
        fields = as_fields(action)
        fields.setdefault("action_type", None)  # or a field named `type` could command the server
        return self._call(lambda: self._client.step(fields))

    def truncate(self) -> BlueteamObservation:
        return self._call(lambda: self._client.step(_TRUNCATE))

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, call: Callable[[], StepResult[BlueteamObservation]]) -> BlueteamObservation:
        try:
            with _plain_errors():
                return call().observation
        except ConnectionError:
            self._client.disconnect()
            raise


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (ConnectionClosed, TimeoutError) as error:
        raise ConnectionError(f"the connection was lost: {str(error) or 'no answer'}") from error
    except ConnectionError as error:
        if isinstance(refusal := error.__cause__, InvalidStatus):
            if refusal.response.status_code == 401:
                raise InputError("the server wants its token: set BLUETEAM_TOKEN") from None
            if b"BLUETEAM_ORIGINS" in (body := refusal.response.body):
                raise InputError(json.loads(body)["detail"]) from None
        raise
    except RuntimeError as error:
        message, code = _server_error(error)
        if code is None:
            raise
        raise (ConnectionError if code == "CAPACITY_REACHED" else ProtocolError)(message) from None


def _server_error(error: RuntimeError) -> tuple[str, str | None]:
    """The two parts of OpenEnv's "Server error: <message> (code: <code>)"."""
    message, marker, code = str(error).removeprefix("Server error: ").rpartition(" (code: ")
    return message, code.removesuffix(")") if marker else None
