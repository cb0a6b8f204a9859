"""An episode that is played a command at a time. Between commands it is kept in a file."""

import json
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from blueteam_env.disk import cache_folder
from blueteam_env.envs.actions import as_json, stand_in
from blueteam_env.envs.models import Observation
from blueteam_env.envs.prompts import SYSTEM_PROMPT, opening_message, result_message, verb_manual
from blueteam_env.envs.registry import DEFAULT_ENVIRONMENT, default_registry
from blueteam_env.errors import InputError
from blueteam_env.evaluation.journal import add_line, locked
from blueteam_env.evaluation.plain_http import ask
from blueteam_env.evaluation.records import AgentRecord, EpisodeRecord, digest
from blueteam_env.scenarios.files import write_files

_FORM = 'An action is one JSON object: {"action_type": "<name>", "<argument>": <value>}.'
_TIMEOUT = 600  # a reset may have to wait for other worlds to be built
_UNREADABLE = (400, 413, 422)


class ShellEpisode(BaseModel):
    """`secret` names the session on the server, where nobody else can guess it."""

    name: str
    url: str
    secret: str
    out: Path | None
    record: EpisodeRecord
    is_added: bool = False  # to `out`

    @classmethod
    def start(
        cls,
        name: str,
        url: str,
        scenario: dict[str, Any],
        out: Path | None,
        agent: str,
        *,
        force: bool,
    ) -> str:
        """Begin an episode, and return all that a model would be told."""
        with locked(path := _path(name), wait_seconds=_TIMEOUT):
            if path.exists() and not force and not cls._read(path).is_over:
                raise InputError(
                    f"the session {name} has an unfinished episode; "
                    "choose another name, or give --force"
                )
            if out:
                out = out.absolute()
                add_line(out, b"", wait_seconds=2)  # fail now, not after the work
            record = EpisodeRecord(task_id="", index=None, agent=AgentRecord(name=agent))
            episode = cls(name=name, url=url, secret=secrets.token_hex(16), out=out, record=record)
            first = episode._reset(scenario | {"default_environment": DEFAULT_ENVIRONMENT})
            record.task_id = first.task_id
            record.split, record.index = first.metadata["split"], first.metadata["index"]
            record.begin(first)
            episode._save()
        return f"{SYSTEM_PROMPT}\n\n{opening_message(first)}\n\n{_manual(first.task_id)}"

    @classmethod
    @contextmanager
    def resume(cls, name: str) -> Iterator[Self]:
        """Commands of one session take turns."""
        with locked(path := _path(name), wait_seconds=_TIMEOUT):
            if not path.exists():
                raise InputError(f"there is no session {name}; begin with `blueteam play start`")
            episode = cls._read(path)
            if episode.is_over:
                episode._add_to_out()  # in case that failed before
                raise InputError(f"the episode is over, with a score of {episode.record.score:.3f}")
            episode._catch_up()
            yield episode

    @property
    def is_over(self) -> bool:
        return self.record.score is not None

    def step(self, action: dict[str, Any]) -> str:
        seen = self._step(action)
        self.record.add(action, seen)
        self._save()
        if not seen.done:
            return result_message(seen)
        self._add_to_out()
        return f"{result_message(seen)}\nscore={seen.score:.3f}"

    def _catch_up(self) -> None:
        """Episodes are deterministic, so one that the server has lost can be played up to here."""
        _, state = ask(self.url, "/state", session=self.secret)
        is_kept = isinstance(state, dict) and state.get("task_id")
        if is_kept and state.get("step_count") == self.record.steps:
            return
        if digest(self._reset(self.record.slot.scenario)) != self.record.opening_digest:
            # Or the next command could take the episode that was just started for this one.
            self.secret = secrets.token_hex(16)
            self._save()
            raise InputError(
                f"{self.url} now gives another scenario; its salt or its release has changed"
            )
        for action in self.record.actions:
            self._step(action or {})

    def _reset(self, scenario: dict[str, Any]) -> Observation:
        options = {"view": "text", "reward_mode": "terminal"}
        return self._observed(*self._post("/reset", scenario | options))

    def _step(self, action: dict[str, Any]) -> Observation:
        # With an action_type, even a null one, no other field can command the server.
        status, answer = self._post("/step", {"action_type": None} | as_json(action))
        if status in _UNREADABLE and isinstance(answer, dict):
            status, answer = self._post("/step", stand_in(action, str(answer.get("detail"))))
        return self._observed(status, answer)

    def _post(self, path: str, body: dict[str, Any]) -> tuple[int, Any]:
        return ask(self.url, path, body, session=self.secret, timeout=_TIMEOUT)

    def _observed(self, status: int, answer: Any) -> Observation:
        if not isinstance(answer, dict) or "observation" not in answer:
            detail = answer.get("detail") if isinstance(answer, dict) else None
            raise InputError(str(detail or f"{self.url} gave no observation (status {status})"))
        return Observation.model_validate(answer["observation"], extra="ignore")

    def _add_to_out(self) -> None:
        if self.out and not self.is_added:
            add_line(self.out, self.record.line(), wait_seconds=_TIMEOUT)
            self.is_added = True
            self._save()

    def _save(self) -> None:
        content = json.dumps(self.model_dump() | {"out": self.out and str(self.out)}).encode()
        write_files(cache_folder("play"), self.name, {".json": content}, force=True)

    @classmethod
    def _read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(json.loads(path.read_bytes()))
        except (OSError, ValueError):
            raise InputError(f"{path} cannot be read; start again with --force") from None


def _manual(task_id: str) -> str:
    """The brief names the verbs too, which must do for a plug-in that only the server has."""
    registry = default_registry()
    if task_id.partition("/")[0] not in registry.names:
        return _FORM
    return f"{_FORM}\n{verb_manual(registry.environment_of(task_id))}"


def _path(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InputError(
            f"{name!r:.60} cannot name a session: use letters, digits, '_', '.' and '-'"
        )
    return cache_folder("play") / f"{name}.json"
