"""Somebody who takes one step after another, choosing among the techniques whose needs are met."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from blueteam_env.world import access
from blueteam_env.world.casting import Spot
from blueteam_env.world.dice import Dice
from blueteam_env.world.footholds import Foothold
from blueteam_env.world.organisation import HOUR, Account, Machine
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import RefusedError, Session
from blueteam_env.world.state import Deed, World
from blueteam_env.world.techniques import Technique, techniques

_SIDE_WORK = {
    "discovery": 5,
    "persistence": 3,
    "evasion": 2,
    "execution": 1.2,
    "control": 1.2,
    "collection": 0.6,
}


@dataclass(frozen=True)
class Step:
    """`at` is when it ended, and `login` the account that it was meant to take or to use."""

    deed: Deed
    technique: Technique
    spot: Spot
    at: float
    has_worked: bool = True
    login: str | None = None


class Actor(ABC):
    """Attributes:
    length: About how many steps it will take.
    held: Credentials, each with its form.
    habits: Blanks that keep their value from step to step.
    device: The actor's own, on the internet.
    """

    def __init__(self, world: World, dice: Dice, length: int, at: float, device: Machine) -> None:
        self.world, self.dice, self.length, self.at, self.device = world, dice, length, at, device
        self.stealth = world.setting.stealth
        self.steps: list[Step] = []
        self.footholds: list[Foothold] = []
        self.held: list[tuple[Account, str]] = []
        self.knows: set[str] = set()
        self.habits: dict[str, str] = {}
        self._pause = dice.skewed(8, 60)
        self._deadline = world.moment(world.workdays[-1], world.org.opens + 6.5)

    @property
    def repertoire(self) -> Mapping[str, Technique]:
        """The techniques that it chooses among, by key."""
        return techniques()

    @abstractmethod
    def deed(self, technique: Technique) -> Deed:
        """Whose step it is."""

    @abstractmethod
    def liking(self, technique: Technique) -> float:
        """How ready the actor is to use a technique: from 0, never, to 1."""

    def way(self, technique: Technique) -> str:
        return self.dice.pick(technique.ways)

    def _do(self, technique: Technique, session: Session, **given: str) -> Performance | None:
        """Take a step. Returns None if it failed."""
        session.deed, session.dice = self.deed(technique), self.dice
        session.pause, session.process = self._pause, None
        session.device = session.device or self.device
        performance = Performance(session, **self.habits | given)
        before, has_worked = len(self.world.provenance), False
        with suppress(RefusedError):
            performance.play(self.way(technique))
            has_worked = True
        last = performance.session if technique.reaches else session
        if len(self.world.provenance) > before:
            spot = Spot(last.place, last.machine, last.account, last.runs is not None)
            step = Step(session.deed, technique, spot, last.at, has_worked, given.get("login"))
            self.steps.append(step)
        # Whoever waits for a way in to work is seldom at the keyboard when it does.
        minutes = (6, 40) if technique.login else (1.5, 10 + 14 * self.stealth)
        self.at = max(session.at, performance.session.at) + 60 * self.dice.skewed(*minutes)
        return performance if has_worked else None

    def _is_possible(self, technique: Technique, here: Foothold, depth: int = 0) -> bool:
        if technique.reaches or here.place not in technique.where or technique.key in here.done:
            return False
        if not self.liking(technique) or not access.fits(technique, here.account, here.machine):
            return False
        return depth < 3 and all(
            self._means(here, fact, depth + 1) for fact in self._unmet(technique, here)
        )

    def _unmet(self, technique: Technique, here: Foothold) -> list[str]:
        known = (access.RIGHTS, access.MOVE_NEEDS, here.facts, self.knows)
        return [fact for fact in technique.needs if not any(fact in each for each in known)]

    def _means(self, here: Foothold, fact: str, depth: int = 0) -> list[Technique]:
        return [
            t
            for t in self.repertoire.values()
            if fact in t.gives and self._is_possible(t, here, depth)
        ]

    def achieve(self, here: Foothold, fact: str) -> bool:
        if fact in here.facts or fact in self.knows:
            return True
        means = {each.key: self.liking(each) for each in self._means(here, fact)}
        return bool(means) and self._use(self.repertoire[self.dice.weighted(means)], here)

    def _use(self, technique: Technique, here: Foothold, **given: str) -> bool:
        if not all(self.achieve(here, fact) for fact in self._unmet(technique, here)):
            return False
        here.done.add(technique.key)
        performance = self._do(technique, here.enter(self.at), **here.blanks | given)
        if performance is None:
            return False
        here.note_files(performance.blanks)
        for fact in technique.gives:
            (self.knows if fact.startswith("knows_") else here.facts).add(fact)
        session = performance.session
        if session.runs and session.runs is not here.session.runs:
            self.footholds.append(Foothold(session, None, None))
        return True

    def look_around(self, here: Foothold, count: int) -> None:
        """Take about so many steps that the goal does not call for."""
        until = len(self.steps) + count
        while (room := until - len(self.steps)) > 0:
            options = [
                each
                for each in self.repertoire.values()
                if each.tactic in _SIDE_WORK
                and self._is_possible(each, here)
                and len(self._unmet(each, here)) < room
            ]
            if not options:
                return
            taken = [step.technique.key for step in self.steps]
            tactics = [each.tactic for each in options]
            lately = [step.technique.tactic for step in self.steps[-3:]]
            weights = {
                each.key: self.liking(each) * _SIDE_WORK[each.tactic] / tactics.count(each.tactic)
                / 2 ** lately.count(each.tactic) / 6 ** taken.count(each.key)
                for each in options
            }  # fmt: skip
            self._use(self.repertoire[self.dice.weighted(weights)], here)
            if self.dice.chance(0.25 * self.stealth):
                self._rest(3 * (self.length - len(self.steps)) // 4 + 3)

    def _rest(self, shares: int) -> None:
        """Wait for about one in so many shares of the time that is left, mostly office hours."""
        world, last = self.world, 27 if self.dice.chance(0.25) else 16
        hours = [
            world.moment(day, world.org.opens + half / 2)
            for day in world.workdays
            for half in range(2, last)
        ]
        later = [each for each in hours if self.at < each < self._deadline]
        if skipped := min(
            len(later), int(len(later) / max(2, shares) * self.dice.uniform(0.2, 1.4))
        ):
            self.at = later[skipped - 1] + self.dice.uniform(0, 0.5) * HOUR
