"""The workbench: a static page, and the things that it needs besides a `/ws` session."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from blueteam_env.envs import prompts
from blueteam_env.envs.env import Env
from blueteam_env.envs.environment import Environment, resolve
from blueteam_env.envs.models import Observation
from blueteam_env.envs.registry import RegisteredTask, Registry
from blueteam_env.envs.run import Run
from blueteam_env.envs.tools import tools
from blueteam_env.errors import ProtocolError
from blueteam_env.server import lanes
from blueteam_env.server.http_api import departure
from blueteam_env.server.origins import page_pass

T = TypeVar("T")
_FILES = Path(__file__).parent / "data" / "web"
# Attackers wrote the evidence, so the browser is told to run no inline script and to parse no
# string as markup. There is no frame-ancestors, since a Space shows the page in a frame.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # or an upgrade could leave a browser with modules of two releases
}
_WHY_REPORT = "No lead is left to follow, so report what the evidence showed."
# One at a time, so that a crowd of spectators cannot starve the sessions.
_ANALYSTS = ThreadPoolExecutor(1, thread_name_prefix="analyst")


def install(app: FastAPI, registry: Registry) -> None:
    """Serve the page at `/web`, unless `ENABLE_WEB_INTERFACE` turns it off."""
    if os.environ.get("ENABLE_WEB_INTERFACE", "").strip().lower() in ("false", "0", "no", "off"):
        return
    files = _Files(directory=_FILES)
    app.include_router(_page_routes(files), include_in_schema=False)
    app.include_router(_data_routes(registry), include_in_schema=False)
    app.mount("/web", files)


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def _page_routes(files: StaticFiles) -> APIRouter:
    router = APIRouter()

    @router.api_route("/web", methods=["GET", "HEAD"])
    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    # Redirects are relative: a proxy may have stripped a prefix, or ended the TLS.
    @router.api_route("/", methods=["GET", "HEAD"])
    async def from_root(request: Request) -> Response:
        return _redirect("web", request)

    @router.api_route("/web/", methods=["GET", "HEAD"])
    @router.api_route("/web/index.html", methods=["GET", "HEAD"])
    async def from_below(request: Request) -> Response:
        return _redirect("../web", request)

    return router


def _redirect(path: str, request: Request) -> Response:
    query = request.url.query
    return RedirectResponse(f"{path}?{query}" if query else path)


def _data_routes(registry: Registry) -> APIRouter:
    """These are outside `/web/`, all of which is public, so that they need the token."""
    router = APIRouter(prefix="/workbench")

    @router.get("/catalogue")
    def catalogue() -> dict[str, Any]:
        return {
            "environments": [_describe(each, registry) for each in registry.environments()],
            "tools": {each.key: tools(each) for each in registry.variants()},
            "prompts": _prompt_templates(),
        }

    @router.get("/pass")
    async def socket_pass() -> dict[str, str]:
        return {"pass": page_pass()}

    # These two take a seed and no split, so they can tell nothing of validation or test.
    @router.get("/analyst")
    async def analyst(
        request: Request, task_id: str, seed: int | None = None
    ) -> list[dict[str, Any] | None]:
        return await _in_turn(request, partial(_analyst_actions, registry, task_id, seed))

    @router.get("/guide")
    async def guide(request: Request, task_id: str, seed: int | None = None) -> dict[str, Any]:
        return await _in_turn(request, partial(_guide_script, registry, task_id, seed))

    return router


async def _in_turn(request: Request, work: Callable[[], T]) -> T:
    async with lanes.queued("analysts", partial(departure, request)):
        return await asyncio.get_running_loop().run_in_executor(_ANALYSTS, work)


def _describe(environment: Environment, registry: Registry) -> dict[str, Any]:
    tasks = [
        task.summary()
        | {
            "task_id": task.id,  # each level is a choice of its own
            "family": task.summary()["task_id"],
            "level": task.task.level,
            "variant": task.environment.key,
            "has_file": task.task.file is not None,
            "has_generator": task.task.generator is not None,
            "has_analyst": _may_be_watched(task),
            "has_guide": _has_guide(task),
        }
        for task in registry.every_task()
        if task.environment.name == environment.name
    ]
    return {"name": environment.name, "tools": tools(environment), "tasks": tasks}


def _prompt_templates() -> dict[str, str]:
    """The messages that a model reads, with `{field}` where an observation's field goes."""
    blanks: dict[str, Any] = {name: f"{{{name}}}" for name in Observation.model_fields}
    running, ended = (
        Observation().model_copy(update=blanks | {"done": end}) for end in (False, True)
    )
    return {
        "system": prompts.SYSTEM_PROMPT,
        "opening": prompts.opening_message(running),
        "result": prompts.result_message(running),
        "last_result": prompts.result_message(ended),
    }


def _may_be_watched(task: RegisteredTask) -> bool:
    return task.environment.analyst is not None and not task.is_own


def _has_guide(task: RegisteredTask) -> bool:
    """A guide reads the key, so it is kept off a user's own scenario, as the review is."""
    return task.task.is_guided and not task.is_own


def _guide_script(registry: Registry, task_id: str, seed: int | None) -> dict[str, Any]:
    task, options = Env(registry=registry).plan({"task_id": task_id, "seed": seed})
    if not _has_guide(task):
        raise ProtocolError(f"no guide may be watched on {task.id}")
    episode = task.environment.episode(task.scenario(options.place))
    actions, reasons = episode.solution(), episode.reasons()
    padding = [""] * (len(actions) - len(reasons) - 1)
    return {"actions": actions, "reasons": [*reasons, *padding, _WHY_REPORT][: len(actions)]}


def _analyst_actions(
    registry: Registry, task_id: str, seed: int | None
) -> list[dict[str, Any] | None]:
    """As in an episode file, a last action of None means that the analyst gave up."""
    task, options = Env(registry=registry).plan({"task_id": task_id, "seed": seed, "view": "text"})
    if not _may_be_watched(task):
        raise ProtocolError(f"no reference analyst may be watched on {task.id}")
    assert task.environment.analyst
    # It goes past the cache, where it would stay without having been weighed.
    run = Run(task, task.scenario(options.place), options)
    observation = run.observation
    actions: list[dict[str, Any] | None] = []
    with closing(resolve(task.environment.analyst)(observation)) as steps, suppress(StopIteration):
        while not observation.done:
            actions.append(action := steps.send(observation if actions else None))
            observation = run.step(action)
    return actions if observation.done else [*actions, None]
