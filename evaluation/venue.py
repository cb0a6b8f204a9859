"""Where episodes are played: in this process, or on a server."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from blueteam_env.envs.env import Env, Playable
from blueteam_env.envs.environment import Environment
from blueteam_env.envs.models import Observation
from blueteam_env.envs.registry import Registry
from blueteam_env.envs.retry import RETRY_PAUSES, retry
from blueteam_env.errors import InputError
from blueteam_env.evaluation.plain_http import ask
from blueteam_env.evaluation.records import Slot
from blueteam_env.scenarios.draws import Split
from blueteam_env.settings import settings

T = TypeVar("T")


@dataclass(frozen=True)
class Target:
    """A task as its venue describes it."""

    environment: Environment
    bundled: Slot
    generated: bool

    @property
    def id(self) -> str:
        return self.bundled.task_id

    def slots(self, split: Split, count: int | None, repeats: int) -> list[Slot]:
        """The first `count` scenarios of a split, or else the one that a plain reset plays."""
        places = [(self.bundled.split, self.bundled.index)]
        if count and self.generated:
            places = [(split, index) for index in range(count)]
        return [Slot(self.id, *place, repeat) for place in places for repeat in range(repeats)]


@dataclass(frozen=True)
class Venue:
    """The server at `url`, or this process. Verbs and agents always come from `registry`."""

    registry: Registry
    url: str | None = None

    @property
    def salted(self) -> bool | None:
        return None if self.url else bool(settings().salt.get_secret_value())

    def visit(self, work: Callable[[Playable], T]) -> T:
        """Do some work on a session of its own, again from the start if the connection is lost."""
        return retry(lambda: self._visit(work), RETRY_PAUSES)

    def task_ids(self) -> list[str]:
        """The tasks on offer whose environment is installed here. It does not retry a server."""
        if self.url is None:
            return [task.id for task in self.registry.tasks()]
        return [each for each in _served(self.url) if each.partition("/")[0] in self.registry.names]

    def targets(self, task_ids: list[str] | None = None) -> list[Target]:
        """The tasks with these full or bare ids, or all of them."""
        offered = self.task_ids() if self.url or not task_ids else []
        wanted = self.registry.expand(task_ids, offered) if task_ids else offered
        try:
            found = self.visit(lambda env: [self._describe(env, each) for each in wanted])
        except ConnectionError as error:
            raise InputError(f"cannot play on {self.url}: {error}") from None
        return list({target.id: target for target in found}.values())

    def _visit(self, work: Callable[[Playable], T]) -> T:
        with closing(self._connect()) as env:
            return work(env)

    def _connect(self) -> Playable:
        if self.url is None:
            return Env(registry=self.registry)
        from blueteam_env.client import RemoteEnv

        return _Typed(RemoteEnv(self.url), self.registry)

    def _describe(self, env: Playable, task_id: str) -> Target:
        first = env.reset(task_id, view="text")
        return Target(
            self.registry.environment_of(first.task_id),
            Slot(first.task_id, first.metadata["split"], first.metadata["index"]),
            generated=first.metadata["generator_version"] is not None,
        )


@dataclass(frozen=True)
class _Typed:
    """Gives a server's observations their own model, so that an agent cannot tell the venue."""

    remote: Playable
    registry: Registry

    def reset(self, task_id: str | None = None, *args: Any, **options: Any) -> Observation:
        return self._typed(self.remote.reset(task_id, *args, **options))

    def step(self, action: Mapping[str, Any] | BaseModel) -> Observation:
        return self._typed(self.remote.step(action))

    def truncate(self) -> Observation:
        return self._typed(self.remote.truncate())

    def close(self) -> None:
        self.remote.close()

    def _typed(self, seen: Observation) -> Observation:
        name = seen.task_id.partition("/")[0]
        if name not in self.registry.names:  # a plug-in that only the server has
            return seen
        model = self.registry.environment(name).observation_model
        return model.model_validate(dict(seen), extra="allow")


def _served(url: str) -> list[str]:
    """The ids of a server's tasks, but for those with levels."""
    status, rows = ask(url, "/tasks")
    try:
        return [row["task_id"] for row in rows if not row.get("levels")]
    except (AttributeError, TypeError, KeyError):
        raise InputError(f"{url} gave no list of tasks (status {status})") from None
