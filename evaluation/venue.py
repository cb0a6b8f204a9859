"""Where episodes are played: in this process, or on a server."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from json import JSONDecodeError
from typing import TypeVar

from blueteam_env.envs.env import Env, Playable
from blueteam_env.envs.environment import Environment
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.evaluation.records import Slot
from blueteam_env.scenarios.draws import Split
from blueteam_env.settings import settings

T = TypeVar("T")

# Seconds before each new try: at once for a balancer with replicas left, then long enough for a
# server to restart.
RETRY_PAUSES = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)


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
        for pause in RETRY_PAUSES:
            try:
                return self._visit(work)
            except ConnectionError:
                time.sleep(pause)
        return self._visit(work)

    def task_ids(self) -> list[str]:
        """The tasks on offer. A server that is not there is reported at once, with no retry."""
        return self._served(self.url) if self.url else [task.id for task in self.registry.tasks()]

    def targets(self, task_ids: list[str] | None = None) -> list[Target]:
        """The tasks with these full or bare ids, or all of them."""
        offered = self.task_ids() if self.url or not task_ids else []
        wanted = task_ids or offered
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

        return RemoteEnv(self.url)

    def _describe(self, env: Playable, task_id: str) -> Target:
        first = env.reset(task_id, view="text")
        return Target(
            self.registry.environment(first.task_id.partition("/")[0]),
            Slot(first.task_id, first.metadata["split"], first.metadata["index"]),
            generated=first.metadata["generator_version"] is not None,
        )

    def _served(self, url: str) -> list[str]:
        """The server's tasks, less those of environments that are not installed here."""
        import httpx

        address = url if "://" in url else f"http://{url}"
        address = address.replace("ws", "http", 1) if address.startswith("ws") else address
        token = settings().token.get_secret_value()
        try:
            response = httpx.get(
                f"{address.rstrip('/')}/tasks",
                headers={"Authorization": f"Bearer {token}"} if token else {},
                follow_redirects=True,
                timeout=60,
            )
            if response.status_code == httpx.codes.UNAUTHORIZED:
                raise InputError(f"{url} wants its token: set BLUETEAM_TOKEN")
            ids = [row["task_id"] for row in response.json()]
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise InputError(f"cannot reach {url}: {error}") from None
        except (JSONDecodeError, TypeError, KeyError):
            raise InputError(f"{url} is not a blueteam server: it lists no tasks") from None
        return [each for each in ids if each.partition("/")[0] in self.registry.names]
