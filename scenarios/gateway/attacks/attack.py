"""What all attacks share: the forms that an attacker can take, and a rule right for them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.rules import Rule
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.programs import Programs
from blueteam_env.scenarios.gateway.targets import Targets
from blueteam_env.scenarios.internet import Internet, device


class Call(NamedTuple):
    """What is asked for, and how the application answers."""

    method: str
    path: str
    query_string: str
    status_code: int


@dataclass(frozen=True)
class Guise:
    """One form of an attacker. Each request takes one of the addresses and one of the agents."""

    addresses: Sequence[str]
    user_agents: Sequence[str]
    call: Callable[[Dice, int], Call]  # given how many requests the attacker has sent before

    def request(self, dice: Dice, turn: int, timestamp: float) -> Request:
        method, path, query, status_code = self.call(dice, turn)
        ip, user_agent = dice.pick(self.addresses), dice.pick(self.user_agents)
        return Request("", timestamp, ip, method, path, query, user_agent, status_code)


@dataclass(frozen=True)
class Attack:
    """An attacker begins in the first guise, and takes the next whenever it is blocked."""

    guises: Sequence[Guise]
    rule: Rule  # refuses every guise, and no honest request
    techniques: tuple[str, ...]


@dataclass(frozen=True)
class Scene:
    """What an attack is planned against."""

    targets: Targets
    internet: Internet
    programs: Programs
    honest_addresses: Sequence[str]
    neighbour: str  # a busy honest IPv4 address, next to which an attacker may rent a range
    honest_browsers: Sequence[str] = ()  # a real log's, which may be older than the generator's

    def addresses(self, dice: Dice, count: int) -> list[str]:
        return [self.internet.address(dice) for _ in range(count)]

    def browsers(self, dice: Dice, count: int) -> list[str]:
        """User agents as customers have them."""
        if self.honest_browsers:
            return [dice.pick(self.honest_browsers) for _ in range(count)]
        return [device(dice, "", hops=0).user_agent for _ in range(count)]


Planner: TypeAlias = Callable[[Dice, Scene], Attack]
