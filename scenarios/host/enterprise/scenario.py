"""A server's files as they are stored, and as a scenario."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, Field

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.made import Inode, MadeFile
from blueteam_env.evidence.host.packages import Verdict, verify
from blueteam_env.evidence.host.text import printable
from blueteam_env.evidence.host.timeline import Moment, timeline
from blueteam_env.evidence.host.tree import Tree
from blueteam_env.graders.host_enterprise import RULES, EnterpriseKey
from blueteam_env.scenarios.files import FilePart
from blueteam_env.scenarios.host.scenario import HostScenario

_BYTES_A_FILE = 3000  # its inode, its rows in the timeline and its verdict
_COPIES_OF_TEXT = 3.2  # as stored, as read, and in blocks for searching
_Line = Annotated[str, Field(max_length=500), AfterValidator(printable)]


class Case(FilePart):
    """All that the agent may see.

    Attributes:
        logs_from: When the logs begin.
        lead: The alert that opens the case, if there is one.
    """

    hostname: _Line
    logs_from: AwareDatetime
    collected_at: AwareDatetime
    lead: _Line | None = None
    files: dict[str, Inode] = Field(min_length=1)


@dataclass(frozen=True, kw_only=True, eq=False)
class EnterpriseScenario(HostScenario):
    """`max_steps` is the budget that it was made for, which its exported file keeps."""

    key: EnterpriseKey
    case: Case
    max_steps: int | None = None

    @classmethod
    def of(
        cls, tier: str, case: Case, key: EnterpriseKey, max_steps: int | None
    ) -> "EnterpriseScenario":
        return cls(
            tier=tier,
            key=key,
            hostname=case.hostname,
            clock=Clock(case.collected_at),
            tree=Tree({path: MadeFile(inode) for path, inode in case.files.items()}),
            asks_for_times=True,
            case=case,
            max_steps=max_steps,
        )

    @property
    def rules(self) -> str:
        return RULES

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        return verify(self.tree)

    @cached_property
    def timeline(self) -> list[Moment]:
        return timeline(self.tree, self.clock)

    def memory_bytes(self) -> int:
        """Most of it is taken only when the files are first searched."""
        text = sum(len(each.content.text) for each in self.case.files.values())
        return int(_COPIES_OF_TEXT * text) + _BYTES_A_FILE * len(self.case.files)
