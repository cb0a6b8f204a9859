"""The fields that every environment's actions, observations and state have."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from blueteam_env.scenarios.draws import Split

View = Literal["full", "text", "workbench"]
Outcome = Literal["found", "missed", "wrong", "given"]
RewardMode = Literal["shaped", "terminal"]
_Index = Annotated[int, Field(strict=True, ge=0, lt=1 << 64)]
_Name = Annotated[str, Field(max_length=255)]


class Model(BaseModel):
    """Refuses unknown fields, and builds its validator on first use to keep imports quick."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class Action(Model):
    """A verb's name. An environment's subclass adds its verbs' arguments, all optional."""

    action_type: str


class Review(Model):
    """How an answer differed from the key."""

    missed: list[str] = []
    wrongly_accused: list[str] = []


class Query(Model):
    """A query of a trail, with the reason for it."""

    why: str
    sql: str


class PicturedStep(Model):
    """A step of the intruder's, or honest work that was taken for one."""

    outcome: Outcome
    name: str
    event_id: int
    time: str
    host: str
    account: str | None = None
    technique: str | None = None
    is_entry: bool = False
    sources: list[str] = Field(default=[], description="The machines that its logons came from.")
    record: str = Field(default="", description="The event, on one line.")
    notes: list[str] = []
    trail: list[int] = Field(default=[], description="Places in the picture's queries.")


class Picture(Model):
    """An intrusion in order of time, with what an answer made of each step and each name."""

    steps: list[PicturedStep] = []
    hosts: dict[str, Outcome] = {}
    accounts: dict[str, Outcome] = {}
    queries: list[Query] = []
    left_out: int = Field(default=0, description="Wrong findings that are not among the steps.")
    words: dict[Outcome, str] = Field(default={}, description="What the task calls an outcome.")

    @model_validator(mode="after")
    def _has_its_queries(self) -> Self:
        if any(not 0 <= place < len(self.queries) for step in self.steps for place in step.trail):
            raise ValueError("a step's trail names a query that is not there")
        return self


class PicturedReview(Review):
    """The review of a task that can draw its key."""

    picture: Picture


class Observation(Model):
    """What an agent sees after a reset or a step."""

    task_id: str = ""
    task_description: str = ""
    output: str = Field(
        default="", description="The last action's result, as at most 16 KiB of text."
    )
    steps_remaining: int = 0
    action_error: str | None = None
    done: bool = False
    reward: float = 0.0
    metadata: dict[str, Any] = {}
    score: float | None = None
    score_breakdown: dict[str, Any] | None = None
    review: PicturedReview | Review | None = Field(
        default=None, description="Given once done, and only for bundled and train scenarios."
    )


class State(Model):
    """Where a session stands. Before the first reset there is no episode or task."""

    episode_id: str | None = None
    step_count: int = 0
    task_id: str | None = None
    done: bool = False
    score: float | None = None


class ResetOptions(Model):
    """The arguments of `reset`."""

    task_id: _Name | None = None
    seed: _Index | None = Field(
        default=None, description="Short for split='train' with this index."
    )
    split: Split | None = None
    index: _Index | None = None
    view: View = "full"
    reward_mode: RewardMode = "shaped"
    episode_id: _Name | None = None
    default_environment: _Name | None = Field(
        default=None, description="Where a bare or missing task id is looked up."
    )

    @model_validator(mode="after")
    def _names_one_scenario(self) -> Self:
        if self.seed is not None and self.index is not None:
            raise ValueError("give seed or index, not both")
        if self.seed is not None and self.split not in (None, "train"):
            raise ValueError(f"seed means the train split; for {self.split!r}, give index")
        if self.split and self.seed is None and self.index is None:
            raise ValueError("split needs an index")
        return self

    @property
    def place(self) -> tuple[Split, int] | None:
        """The split and index asked for, or None for the bundled scenario."""
        number = self.index if self.seed is None else self.seed
        return None if number is None else (self.split or "train", number)
