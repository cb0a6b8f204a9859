"""The episode file: JSON Lines, one whole episode a line."""

import hashlib
import json
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from blueteam_env.envs.actions import as_json
from blueteam_env.envs.models import Observation, Picture, PicturedReview, RewardMode
from blueteam_env.errors import InputError
from blueteam_env.scenarios.draws import Split
from blueteam_env.validation import explain

FORMAT_VERSION = 1
FILE_NAME = "episodes.jsonl"
SUCCESS = 0.6  # the lowest score that counts as a success


@dataclass(frozen=True)
class Slot:
    """An episode's place in a run. A scenario that is a file has no split or index."""

    task_id: str
    split: Split | None = None
    index: int | None = None
    repeat: int = 0

    @property
    def scenario(self) -> dict[str, Any]:
        """The arguments of the reset that starts the episode."""
        return {"task_id": self.task_id, "split": self.split, "index": self.index}

    def __str__(self) -> str:
        place = f" {self.split} {self.index}" if self.split else ""
        return f"{self.task_id}{place}" + (f" repeat {self.repeat}" if self.repeat else "")


class AgentRecord(BaseModel):
    """Who played. All but the name are null unless it was a language model.

    Attributes:
        endpoint: The model's address, without credentials.
        api: `responses`, or null for chat completions.
    """

    name: str
    model: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    context_tokens: int | None = None
    reasoning_effort: str | None = None
    extra_body: dict[str, Any] | None = None
    api: str | None = None
    endpoint: str | None = None

    def is_like(self, other: "AgentRecord") -> bool:
        """Whether the two are the same agent with the same settings, wherever each was served."""
        return self.model_dump(exclude={"endpoint"}) == other.model_dump(exclude={"endpoint"})

    def __str__(self) -> str:
        given = self.model_dump(exclude={"name"}, exclude_none=True)
        details = ", ".join(f"{name} {value}" for name, value in given.items())
        return f"{self.name} ({details})" if details else self.name


class EpisodeRecord(BaseModel, allow_inf_nan=False):
    """One episode. Fields that a later release adds are ignored.

    Attributes:
        salted: Whether `BLUETEAM_SALT` was set. Null when a server played, since it does not tell.
        opening_digest: Tells whether a later reset gives the same scenario.
        opening: The first observation's `output`.
        actions: One for each step, as are `outputs`, `action_errors` and `rewards`. A last action
            of null means that the agent gave up, and the episode was truncated.
        messages: A language model's whole conversation. Empty for other agents.
        tokens: `prompt` and `completion`, summed as the endpoint reported them. Where it reports
            them, also `reasoning`, a part of `completion`, and `cached`, a part of `prompt`.
        cost: US dollars, if the endpoint reports them.
        refused: The model or its provider declined, in the words of `refusal`. The score is 0.
        finish_reasons: The endpoint's, one for each assistant message.
        cut_off: Replies that ended unfinished. Each cost a step.
        tools_as_text: The endpoint took no tools, so the model wrote its actions as text.
        history_dropped: Some request left out a part of the conversation, for lack of room.
        reasoning_withheld: The endpoint would not take the model's reasoning back.
        picture: The intrusion and what the answer made of it, where the review had one.
        error: Why the episode could not be finished. It then has no score.
    """

    format_version: int = FORMAT_VERSION
    task_id: str
    split: Split | None = None
    index: int | None = Field(None, ge=0)
    repeat: int = 0
    generator_version: int | None = None
    salted: bool | None = None
    opening_digest: str | None = None
    agent: AgentRecord
    reward_mode: RewardMode = "terminal"
    score: float | None = None
    score_breakdown: dict[str, Any] | None = None
    tokens: dict[str, int] | None = None
    cost: float | None = None
    refused: bool = False
    refusal: str | None = None
    finish_reasons: list[str | None] = []
    cut_off: int = 0
    tools_as_text: bool = False
    history_dropped: bool = False
    reasoning_withheld: bool = False
    error: str | None = None
    task_description: str = ""
    opening: str = ""
    actions: list[dict[str, Any] | None] = []
    outputs: list[str] = []
    action_errors: list[str | None] = []
    rewards: list[float] = []
    messages: list[dict[str, Any]] = []
    picture: Picture | None = None

    @model_validator(mode="after")
    def _steps_line_up(self) -> Self:
        columns = (self.actions, self.outputs, self.action_errors, self.rewards)
        if len({len(column) for column in columns}) > 1:
            raise ValueError("actions, outputs, action_errors and rewards differ in length")
        return self

    @property
    def slot(self) -> Slot:
        return Slot(self.task_id, self.split, self.index, self.repeat)

    @property
    def steps(self) -> int:
        return sum(action is not None for action in self.actions)

    @property
    def invalid_actions(self) -> int:
        return sum(error is not None for error in self.action_errors)

    @property
    def total_tokens(self) -> int | None:
        """Those of the prompts and the replies. The other counts are parts of these."""
        if not self.tokens:
            return None
        return self.tokens.get("prompt", 0) + self.tokens.get("completion", 0)

    def begin(self, first: Observation) -> None:
        """Note the first observation."""
        self.generator_version = first.metadata.get("generator_version")
        self.opening_digest = digest(first)
        self.task_description, self.opening = first.task_description, first.output

    def add(self, action: dict[str, Any] | None, observation: Observation) -> None:
        """Note a step."""
        self.actions.append(None if action is None else as_json(action))
        self.outputs.append(observation.output)
        self.action_errors.append(observation.action_error)
        self.rewards.append(observation.reward)
        self.score, self.score_breakdown = observation.score, observation.score_breakdown
        if isinstance(observation.review, PicturedReview):
            self.picture = observation.review.picture

    def line(self) -> bytes:
        return json.dumps(self.model_dump(), separators=(",", ":")).encode() + b"\n"


def digest(first: Observation) -> str:
    """A fingerprint of the text that opens an episode."""
    return hashlib.sha256(f"{first.task_description}\n{first.output}".encode()).hexdigest()[:32]


def read_episodes(path: Path, warn: Callable[[str], object] = warnings.warn) -> list[EpisodeRecord]:
    """The episodes in a file, or in the folder that `blueteam eval --out` wrote.

    A last line that a killed writer left unfinished is left out, and `warn` is told.
    """
    if path.is_dir():
        path /= FILE_NAME
    try:
        contents = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    whole = without_torn_line(contents)
    # With nothing else in the file, the torn line is the error to report.
    records = parse_episodes(BytesIO(whole), path) or parse_episodes(BytesIO(contents), path)
    if not records:
        raise InputError(f"{path} holds no episodes")
    if len(whole) < len(contents):
        number = whole.count(b"\n") + 1
        warn(f"warning: {path}, line {number} is cut short, so that episode is left out")
    return records


def without_torn_line(contents: bytes) -> bytes:
    """An episode file up to its last line, if that is only the start of an episode; else all."""
    end = len(contents.rstrip())
    start = contents.rfind(b"\n", 0, end) + 1
    # After a power cut, what never reached the disk may read as zeros.
    line, opening = contents[start:end].rstrip(b"\0"), b'{"format_version":'
    if start == end or not opening.startswith(line[: len(opening)]) or line.count(opening) > 1:
        return contents
    try:
        json.JSONDecoder().raw_decode(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return contents[:start]
    return contents  # it holds a whole episode, which must not be dropped


def parse_episodes(lines: Iterable[bytes], path: Path) -> list[EpisodeRecord]:
    """The episodes on these lines of the file `path`."""
    return [
        _parse(line, f"{path}, line {number}")
        for number, line in enumerate(lines, start=1)
        if line.strip()
    ]


def _parse(line: bytes, where: str) -> EpisodeRecord:
    try:
        document = json.loads(line)
    except (ValueError, RecursionError):
        raise InputError(
            f"{where} is not one JSON object: the file is cut short, or is not UTF-8 JSON Lines"
        ) from None
    if not isinstance(document, dict) or "format_version" not in document:
        raise InputError(f"{where} is not an episode written by blueteam eval")
    if (version := document["format_version"]) != FORMAT_VERSION:
        raise InputError(
            f"{where} has format_version {version!r:.20}; this release reads {FORMAT_VERSION}"
        )
    try:
        return EpisodeRecord.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{where}: {explain(error)}") from None
