"""The key of host/enterprise. It is graded as host/expert is, but for files that have no trail."""

from dataclasses import dataclass, replace

from pydantic import with_config

from blueteam_env.graders.host import Findings, HostKey

RULES = "expert"


@with_config(extra="forbid")
@dataclass(frozen=True)
class Sitting:
    """One session of work by hand.

    Attributes:
        address: As the server's logs have it.
        door: The file of keys or the page that let it in, if the sitting before left that.
        trace: When it first left a mark that a general look shows: a file, a root shell or a
            statement in the database's log.
    """

    start: int
    end: int
    account: str
    address: str
    door: str | None = None
    trace: int | None = None


@with_config(extra="forbid")
@dataclass(frozen=True)
class Chain:
    """A sitting that began afresh, and those that each came through a door of the one before.

    Attributes:
        verdict: In a sentence, what allowed its first sitting, or that nothing did.
        source: Where the first came from, behind any bastion.
        marks: What a ticket would call that machine. Empty if it is the engineer's own.
        holder: If it is their workstation in the office, the engineer who had to be present.
        files: Those that it was the last to change.
        program: The binary that it left, if any.
    """

    sittings: tuple[Sitting, ...]
    is_hostile: bool
    verdict: str
    source: str
    marks: tuple[str, ...] = ()
    holder: str | None = None
    files: tuple[str, ...] = ()
    program: str | None = None


@with_config(extra="forbid")
@dataclass(frozen=True)
class EnterpriseKey(HostKey):
    """`neutral_files` were changed again by others, or are by-products of adding an account."""

    neutral_files: tuple[str, ...] = ()
    chains: tuple[Chain, ...] = ()

    @property
    def intrusion(self) -> list[Chain]:
        return [each for each in self.chains if each.is_hostile]

    def graded(self, answer: Findings) -> Findings:
        return replace(answer, files=answer.files.difference(self.neutral_files))
