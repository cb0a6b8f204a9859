"""A host's files, with what happened on it."""

from dataclasses import dataclass

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.tree import Tree
from blueteam_env.graders.host import HostKey
from blueteam_env.scenarios.scenario import Scenario


@dataclass(frozen=True, kw_only=True, eq=False)
class HostScenario(Scenario[HostKey]):
    """Everything but `key` is public."""

    hostname: str
    clock: Clock
    tree: Tree
    asks_for_times: bool
    known: tuple[str, ...] = ()  # the addresses, accounts and files that the brief sets aside

    @property
    def rules(self) -> str:
        """The row of the grader's weights that applies."""
        return self.tier
