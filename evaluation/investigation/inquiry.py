"""An episode without a key. It has a task's verbs, and ends in findings instead of a score."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, Field

from blueteam_env.envs.episode import Episode
from blueteam_env.graders.grade import Grade
from blueteam_env.scenarios.scenario import Scenario

S = TypeVar("S", bound=Scenario[Any])
Summary = Annotated[str, Field(max_length=20_000)]
MOST_CITED = 20  # records, for one finding
_TERMS = (
    "This is real evidence, which may hold no attack, one or several. Nothing is graded: a person "
    "will read your report, and check what it cites. Report only what the evidence shows. In "
    "submit_report's summary, tell them what happened, how sure you are, and what you could not "
    "check. Keep your last step for submit_report."
)


class Finding(BaseModel):
    """One of the model's claims, beside what the evidence itself holds.

    Attributes:
        evidence: The records that the claim points to, read from the user's files.
        is_found: False if the claim points to nothing that the files hold.
    """

    claim: str
    evidence: list[str]
    is_found: bool = True

    @classmethod
    def citing(cls, claim: str, records: list[str], more: int = 0) -> "Finding":
        """`more` is how many further records the claim points to."""
        rest = [f"[and {more:,} more]"] * (more > 0)
        return cls(claim=claim, evidence=records + rest, is_found=bool(records))


class Inquiry(Episode[S]):
    """A base to put before a task's episode class."""

    environment: ClassVar[str]
    summary = ""

    @abstractmethod
    def assignment(self) -> str:
        """What to look for, and how to report it."""

    @abstractmethod
    def findings(self) -> list[Finding]:
        """The report so far."""

    def brief(self) -> str:
        return f"{self.assignment()}\n{_TERMS}"

    def grade(self) -> Grade:
        return Grade(0.0, {})

    def solution(self) -> list[dict[str, Any]]:
        return []
