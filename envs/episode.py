"""The contract that an environment's episode class fulfils."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, TypeVar

from blueteam_env.envs.models import Picture, Review
from blueteam_env.envs.verbs import Verb
from blueteam_env.graders.grade import Grade
from blueteam_env.scenarios.scenario import Scenario

S = TypeVar("S", bound=Scenario[Any])


class Episode(ABC, Generic[S]):
    """One play of one scenario: the verbs, and the work done with them so far.

    A subclass declares its verbs with `@verb`. One of them is `submit_report`, which sets
    `submitted`. Counting steps, paying rewards and reporting mistakes is left to `Env`.

    Only `grade`, `potential`, `solution`, `reasons`, `review` and `picture` may read the key.
    """

    verbs: ClassVar[dict[str, Verb]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        declared = (getattr(member, "verb", None) for member in vars(cls).values())
        inherited = {
            name: each
            for base in reversed(cls.__bases__)
            for name, each in getattr(base, "verbs", {}).items()
        }
        own = {each.name: each for each in declared if isinstance(each, Verb)}
        cls.verbs = vars(cls).get("verbs", inherited) | own

    def __init__(self, scenario: S) -> None:
        self.scenario = scenario
        self.submitted = False
        self.mistakes = 0
        self.steps = 0

    @abstractmethod
    def brief(self) -> str:
        """What the agent must find out, and how it is graded. Every observation repeats it."""

    @abstractmethod
    def opening(self) -> str:
        """The `output` of the first observation: a first look at the evidence."""

    def advance(self) -> str:
        """Let the world move on after a step, and return any text to add to its output."""
        return ""

    def fields(self, *, full: bool, score: float | None) -> dict[str, Any]:
        """The observation's own fields. They are not copied, so they must not change later.

        Args:
            full: Whether to fill the bulky lists and maps.
            score: The final score, or None while the episode runs.
        """
        return {}

    def extras(self) -> dict[str, Any]:
        """What the page at `/web` needs besides the full view, to draw the last step truly.

        It is asked once a step, before `fields`, and only under `view="workbench"`.
        """
        return {}

    @abstractmethod
    def grade(self) -> Grade:
        """The grade if the episode ended now, whether `submitted` or out of steps."""

    def tells_progress(self) -> bool:
        """Whether the grade so far may be told, in an environment that has a live grader."""
        return True

    def potential(self) -> float:
        """What shaped rewards have paid so far. It starts at 0, and is asked after every step."""
        return 0.0

    @abstractmethod
    def solution(self) -> list[dict[str, Any]]:
        """Actions, read off the key, that earn the best score from the start of an episode."""

    def reasons(self) -> list[str]:
        """Why each action of `solution` is taken, where a guide can say."""
        return []

    def review(self) -> Review:
        """What the answer missed and wrongly accused, in a few short lines for a person."""
        return Review()

    def picture(self) -> Picture | None:
        """The intrusion, to be drawn. It goes with the review, and is withheld where that is."""
        return None
