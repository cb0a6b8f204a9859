"""Programs that work one errand of the site. Attackers and approved partners are made alike."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from blueteam_env.world.dice import Dice
from blueteam_env.world.outside import Uplink
from blueteam_env.world.site.clients import Client, Never, by_chance, combine, traits
from blueteam_env.world.site.shop import Errand, Shop, Visit, errands

SPREAD, CLIENT_ID = "spread", "client_id"
_TRIAL = 30  # tries in each costly form
_TURNS, _TRIAL_LENGTH = 4, 0.15


@dataclass(frozen=True)
class Program:
    """A form of a program is the set of changes that it has made.

    A change drops the trait of that name, or the client id; or, with `SPREAD`, makes each try from
    a new address and session.

    Attributes:
        fixed: The traits that it cannot drop.
        costs: The changes that it can make, each with the share of its yield that this costs.
        fails: The share of its tries that the site refuses.
        tries: How many it makes during the log.
        stint: When it works, in shares of the log's length.
        attacker: The number of the attacker whose kit it is. None for a partner's.
        price: The share of that attacker's yield that it costs to turn to this kit.
        block: An address in the /24 from which it always comes, with that network's type.
    """

    errand: Errand
    fixed: tuple[str, ...]
    costs: dict[str, float]
    fails: float
    tries: float
    stint: tuple[float, float]
    attacker: int | None = None
    price: float = 0
    client_id: str | None = None
    block: tuple[str, Uplink] | None = None

    def forms(self) -> list[tuple[str, ...]]:
        sizes = range(len(self.costs) + 1)
        return [form for size in sizes for form in combinations(self.costs, size)]

    def keeps(self, form: Collection[str]) -> float:
        """The share of its yield that it keeps in a form."""
        kept = 1.0 - self.price
        for change in form:
            kept *= 1 - self.costs[change]
        return kept

    def traits_in(self, form: Collection[str]) -> list[str]:
        return [*self.fixed, *(c for c in self.costs if c in traits() and c not in form)]


def waves(dice: Dice, program: Program) -> Iterator[tuple[tuple[str, ...], float, float, float]]:
    """What a program does during its stint: forms, their tries, and from when to when.

    Every change shows. Each free one is made in half of the waves, and each costly one is given one
    short trial. Times are shares of the stint's length.
    """
    free = [name for name, cost in program.costs.items() if not cost]
    costly = [name for name, cost in program.costs.items() if cost]
    turns = {name: dice.sample(range(_TURNS), _TURNS // 2) for name in free}
    for turn in range(_TURNS):
        form = tuple(name for name in free if turn in turns[name])
        tries = (program.tries - _TRIAL * len(costly)) / _TURNS
        yield form, tries, turn / _TURNS, (turn + 1) / _TURNS
    for name in costly:
        form = (name, *(each for each in free if dice.chance(0.5)))
        start = dice.uniform(0, 1 - _TRIAL_LENGTH)
        yield form, _TRIAL, start, start + _TRIAL_LENGTH


@dataclass(frozen=True)
class Operator:
    """Runs programs.

    Attributes:
        stealth: At 0 a program goes straight to its work, from a few devices. At 1 it shops a
            little first, as a new device each time, with the odd traits that any visitor has.
        oddness: How many times their usual share of visitors have each trait by chance.
    """

    shop: Shop
    stealth: float
    oddness: float

    def run(
        self,
        dice: Dice,
        program: Program,
        form: Collection[str],
        tries: int,
        span: tuple[float, float],
        never: Never = (),
    ) -> Iterator[Visit]:
        """Visits in one form, until they have made so many tries."""
        errand, used = program.errand, list[Client]()
        client_id = None if CLIENT_ID in form else program.client_id
        while tries > 0:
            if used and SPREAD not in form and dice.chance(0.95 * (1 - self.stealth)):
                client = dice.pick(used)
            else:
                used.append(client := self._client(dice, program, form, never))
            visit = Visit(self.shop, dice, client, dice.uniform(*span), client_id)
            cover = [n for n, each in errands().items() if dice.chance(each.share * self.stealth)]
            visit.shop_for(cover, until=errand.name)
            for _ in range(1 if SPREAD in form else dice.integer(*errand.tries)):
                visit.attempt(errand, program.fails, is_probe=errand.name == "search")
            tries -= len(visit.tries)
            yield visit

    def _client(self, dice: Dice, program: Program, form: Collection[str], never: Never) -> Client:
        chance = by_chance(dice, self.oddness * self.stealth)
        barred = {*form, *(("hosting", "tethered", "abroad") if program.block else ())}
        wanted = [*program.traits_in(form), *(each for each in chance if each not in barred)]
        client = self.shop.clients.make(dice, combine(wanted, never=never))
        if program.block is None:
            return client
        kind, near = program.block
        ip = f"{near.ip.rpartition('.')[0]}.{dice.integer(1, 254)}"
        return replace(client, network_type=kind, uplink=replace(near, ip=ip))
