"""Episodes over plain HTTP, keyed by the header `X-Session-Id`."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from openenv.core.env_server.exceptions import SessionCapacityError
from pydantic_core import to_json

from blueteam_env.envs.env import Env
from blueteam_env.envs.models import Observation, ResetOptions, State
from blueteam_env.errors import BlueteamError, EpisodeStateError
from blueteam_env.server.launch import worker_count
from blueteam_env.server.messages import RefusedError
from blueteam_env.server.session import Session
from blueteam_env.server.session_table import SessionTable
from blueteam_env.validation import describe_faults

_DEFAULT_ENVIRONMENT = "gateway"

SessionName = Annotated[
    str,
    Header(alias="X-Session-Id", max_length=255, description="Leave it out to share one session."),
]


def install(app: FastAPI, sessions: SessionTable) -> None:
    """Add the routes, and the handlers that turn errors into a `detail`."""
    app.include_router(_episode_routes(sessions))

    @app.get("/tasks", tags=["Task API"])
    async def tasks() -> list[dict[str, Any]]:
        """List the tasks."""
        return [task.summary() for task in sessions.registry.listed()]

    for kind in (BlueteamError, RequestValidationError, SessionCapacityError):
        app.add_exception_handler(kind, _refusal)


def _episode_routes(sessions: SessionTable) -> APIRouter:
    checks = [Depends(_refuse_across_workers)] if worker_count() > 1 else []
    router = APIRouter(tags=["Episodes"], dependencies=checks)

    def existing(name: str) -> Session:
        if session := sessions.named(name):
            return session
        raise EpisodeStateError("this session has no episode, or it has expired; POST /reset first")

    @router.post("/reset", openapi_extra=_body(ResetOptions.model_json_schema()))
    async def reset(
        request: Request, body: Annotated[Any, Body()] = None, name: SessionName = ""
    ) -> Response:
        """Start an episode."""
        if request.query_params:
            raise HTTPException(422, "send the arguments as a JSON body, not in the query string")
        arguments = _object({} if body is None else body)
        arguments["default_environment"] = (
            arguments.get("default_environment") or _DEFAULT_ENVIRONMENT
        )
        Env(registry=sessions.registry).plan(arguments)  # a bad reset must not evict a session
        return _result(await sessions.start_named(name, arguments, partial(departure, request)))

    @router.post("/step", openapi_extra=_body(sessions.action_cls.model_json_schema()))
    async def step(body: Annotated[Any, Body()] = None, name: SessionName = "") -> Response:
        """Take an action, sent flat or as `{"action": {…}}`."""
        fields = _object(body)
        if "action" in fields and "action_type" not in fields:
            fields = _object(fields["action"])
        return _result(await existing(name).act(fields))

    @router.get("/state")
    async def state(name: SessionName = "") -> Response:
        """The state, with the latest observation's fields beside it."""
        session = sessions.named(name)
        if session is None or not session.env.started:
            return _json(State())
        return _json(vars(session.env.run.observation) | vars(session.state))

    @router.get("/grader")
    async def grader(name: SessionName = "") -> Response:
        """The score. Before the end, only in shaped mode and where grading is live."""
        return _json(await existing(name).grade())

    return router


async def departure(request: Request) -> None:
    """Wait until a request's client has gone."""
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _refuse_across_workers() -> None:
    raise HTTPException(
        409,
        "this server runs several workers, so an HTTP request may not reach its episode; "
        "play over /ws, or run one worker",
    )


async def _refusal(_: Request, error: Exception) -> Response:
    match error:
        case SessionCapacityError() | RefusedError(status=503):
            return _json({"detail": str(error)}, 503, {"Retry-After": "5"})
        case RefusedError():
            return _json({"detail": str(error)}, error.status)
        case RequestValidationError():
            return _json({"detail": describe_faults(error.errors())}, 422)
        case _:
            return _json(
                {"detail": str(error)}, 409 if isinstance(error, EpisodeStateError) else 422
            )


def _object(body: object) -> dict[str, Any]:
    if not isinstance(body, dict):
        raise HTTPException(422, "expected a JSON object")
    return body


def _body(schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}


def _result(observation: Observation) -> Response:
    return _json(
        {"observation": vars(observation), "reward": observation.reward, "done": observation.done}
    )


def _json(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(to_json(content), status, headers, media_type="application/json")
