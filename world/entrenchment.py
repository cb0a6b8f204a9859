"""An intruder that digs in as it goes, and all that it could go on from if it were thrown out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from blueteam_env.world import access, events
from blueteam_env.world.actor import Step
from blueteam_env.world.dice import Dice
from blueteam_env.world.footholds import Foothold
from blueteam_env.world.intruder import Intruder
from blueteam_env.world.organisation import Account, Machine
from blueteam_env.world.state import World
from blueteam_env.world.techniques import Technique
from blueteam_env.world.wordlists import table

# A machine that it has left something on, an account whose credential it has, or the step that
# made a grant: a mail rule, a consent, a key.
Hold = Machine | Account | Step
FEWEST_HOLDS = 3
FROM_MEMORY = ("logged_on", "local_services")


@cache
def listed(name: str) -> frozenset[str]:
    """The techniques of one of the lists in data/holds.toml."""
    return frozenset(table("data/holds.toml")[name].split())


def holds(world: World, steps: Sequence[Step]) -> dict[Hold, list[Step]]:
    """What these steps leave an intruder with, each with the steps that gave it, in their order.

    Ask once the world has been lived, since honest work leaves credentials in memory too.
    """
    found: defaultdict[Hold, list[Step]] = defaultdict(list)
    for step in steps:
        if step.has_worked and step.at < world.end:
            for hold in _gains(world, step):
                found[hold].append(step)
    return dict(found)


def _gains(world: World, step: Step) -> Iterator[Hold]:
    technique, machine = step.technique, step.spot.machine
    if technique.key in listed("granted"):
        yield step
    elif technique.key in listed("on_the_machine") or "resident" in technique.gives:
        yield machine
    elif technique.steals in FROM_MEMORY:
        exposed = access.in_memory(world, machine, step.at)
        yield from (a for a in exposed if technique.steals == "logged_on" or a.kind == "service")
    elif technique.steals == "with_spn":
        cracked = (
            event.service
            for event, deed in world.provenance.items()
            if deed is step.deed and isinstance(event, events.Authentication) and event.is_weak
        )
        yield from (world.org.accounts[name] for name in dict.fromkeys(cracked))
    elif technique.steals or (technique.reaches and step.spot.account.kind != "builtin"):
        yield world.org.accounts[str(step.login)]


class Entrencher(Intruder):
    """It is caught before it does harm. It is no insider, whom no reset would keep out.

    Args:
        backdoors: The chance that it leaves a way back in each place.
        spares: The chance that it takes a credential there for which it has no use yet.
    """

    def __init__(
        self,
        world: World,
        dice: Dice,
        length: int,
        at: float,
        number: int,
        *,
        backdoors: float,
        spares: float,
    ) -> None:
        super().__init__(world, dice, length, at, number)
        self._backdoors, self._spares = backdoors, spares
        self._settled: list[Foothold] = []

    def liking(self, technique: Technique) -> float:
        is_shunned = technique.key in listed("shunned") or technique.tactic == "impact"
        return 0 if is_shunned else super().liking(technique)

    def _victims(self, way_in: Technique) -> list[Account]:
        leads_nowhere = "insider" in way_in.gives or way_in.reaches == "aws"
        return [] if leads_nowhere else super()._victims(way_in)

    def look_around(self, here: Foothold, count: int) -> None:
        until = len(self.steps) + count
        if here not in self._settled:
            self._settled.append(here)
            super().look_around(here, count // 3)
            self._dig_in(here)
        super().look_around(here, until - len(self.steps))

    def _dig_in(self, here: Foothold) -> None:
        for act, chance in self.dice.shuffled(
            [(self._leave_a_way_back, self._backdoors), (self._take_a_spare, self._spares)]
        ):
            if self.dice.chance(chance):
                act(here)
        # However the dice fall, it does not stake everything on one or two things.
        wanted = min(FEWEST_HOLDS, 1 + len(self._settled))
        while len(holds(self.world, self.steps)) < wanted:
            if not (self._leave_a_way_back(here) or self._take_a_spare(here)):
                return

    def _leave_a_way_back(self, here: Foothold) -> bool:
        is_held = here.machine in holds(self.world, self.steps)
        kinds = listed("granted") | (frozenset() if is_held else listed("on_the_machine"))
        ways = {
            key: self.liking(each)
            for key, each in self.repertoire.items()
            if key in kinds and self._is_possible(each, here)
        }
        return bool(ways) and self._use(self.repertoire[self.dice.weighted(ways)], here)

    def _take_a_spare(self, here: Foothold) -> bool:
        held = holds(self.world, self.steps)
        spares = {
            (account, theft[0]): weight
            for account, _, theft, weight in self._credentials(here)
            if theft and theft[1] is here and account not in held
        }
        return bool(spares) and self.steal(*self.dice.weighted(spares), here)
