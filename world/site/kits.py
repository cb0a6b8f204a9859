"""Draws the programs that attackers and partners run."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from blueteam_env.world.dice import Dice
from blueteam_env.world.site.clients import Never, combine, traits
from blueteam_env.world.site.programs import SPREAD, Program
from blueteam_env.world.site.setting import SiteSetting
from blueteam_env.world.site.shop import Errand, errands

_MOST_AT_AN_ERRAND = 3  # kits
# Traits besides the fixed ones. With SPREAD, a main kit and two spares have 16 + 8 + 8 forms.
_MAIN_LOOSE, _SPARE_LOOSE = 3, 2
_SPARE_TRIES, _SPARE_STINT = 110, 0.4
_COSTS, _SPREAD_COSTS = (0.05, 0.15), (0.2, 0.5)


@dataclass(frozen=True)
class Workshop:
    setting: SiteSetting

    def kits(self, dice: Dice) -> list[Program]:
        """Every attacker's. Those that work one errand have no trait in common."""
        setting, plans = self.setting, list[tuple[int, Errand, bool]]()
        room = _MOST_AT_AN_ERRAND if setting.is_cunning else 1
        loud = (1 - setting.stealth) / 2
        appeal = {name: loud if each.is_loud else 1 for name, each in errands().items()}
        for attacker in range(setting.attackers):
            count = 1 + int(setting.spares + dice.random())
            taken = Counter(errand.name for _, errand, _ in plans)
            free = {name: odds for name, odds in appeal.items() if taken[name] + count <= room}
            errand = errands()[dice.weighted(free)]
            plans += [(attacker, errand, number > 0) for number in range(count)]
        used: dict[str, list[str]] = {name: [] for name in errands()}
        sets: list[list[str]] = []
        for _, errand, _ in plans:
            sets.append(self.fixed(dice, list(map(frozenset, sets)), used=used[errand.name]))
            used[errand.name] += sets[-1]
        kits = []
        for (attacker, errand, is_spare), own in zip(plans, sets, strict=True):
            never = [frozenset(each) for each in sets if each is not own]
            kit = self.program(dice, errand, own, never, used[errand.name], is_brief=is_spare)
            used[errand.name] += kit.traits_in(())
            price = _cost(dice, _COSTS) if is_spare else 0.0
            kits.append(replace(kit, attacker=attacker, price=price))
        return kits

    def fixed(
        self, dice: Dice, never: Never, first: Sequence[str] = (), used: Collection[str] = ()
    ) -> list[str]:
        """The stealthier the program, the more of them are subtle ones."""
        setting = self.setting
        firm = dice.shuffled(name for name, t in traits().items() if t.grip and name not in used)
        subtle = [name for name in firm if traits()[name].grip == "subtle"]
        if not setting.is_cunning:
            firm = [name for name in firm if name not in subtle]
        least = int(setting.stealth * (setting.fixed - 1)) if setting.is_cunning else 0
        wanted = [*first, *combine(subtle, least), *dice.shuffled(firm)]
        return combine(wanted, setting.fixed, never)

    def program(
        self,
        dice: Dice,
        errand: Errand,
        fixed: Sequence[str],
        never: Never,
        used: Collection[str] = (),
        *,
        is_brief: bool,
    ) -> Program:
        """A brief one works for a part of the log only, as a spare kit does."""
        setting = self.setting
        spare = dice.shuffled(name for name in traits() if name not in used)
        room = len(fixed) + (_SPARE_LOOSE if is_brief else _MAIN_LOOSE)
        loose = combine([*fixed, *spare], room, never)[len(fixed) :]
        costly = loose[: min(1, setting.costly) if is_brief else setting.costly]
        costs = {name: _cost(dice, _COSTS) if name in costly else 0.0 for name in loose}
        costs[SPREAD] = 0.0 if dice.chance(setting.stealth) else _cost(dice, _SPREAD_COSTS)
        start = dice.uniform(0, 1 - _SPARE_STINT)
        return Program(
            errand=errand,
            fixed=tuple(fixed),
            costs=costs,
            fails=dice.uniform(*errand.fails[1:]),
            tries=(_SPARE_TRIES if is_brief else setting.tries) * dice.uniform(0.9, 1.25),
            stint=(start, start + _SPARE_STINT) if is_brief else (0, 1),
        )


def _cost(dice: Dice, bounds: tuple[float, float]) -> float:
    return round(dice.uniform(*bounds), 2)
