"""Chooses a queue in which the false alerts look like the true ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from blueteam_env.scenarios.siem.triage.levels import Level
from blueteam_env.world.dice import Dice
from blueteam_env.world.state import Deed

_MOST_AT_ONE_PLACE = 2  # true alerts, on one machine under one account
# How much likelier a false alert is to be chosen, for each trait that it shares with a true one.
_TRAITS = {
    "rule": 300,
    "origin": 30,
    "is_ticketed": 30,
    "links": 12,
    "role": 6,
    "kind": 40,
    "day": 2,
    "form": 4,
}
_TIES = ("host", "account", "beginning")  # which some alerts of a queue share
_SAME_TIE = 30


@dataclass(frozen=True, eq=False)
class Candidate:
    """An alert that the trail decides rightly.

    Attributes:
        origin: Where its session began.
        is_ticketed: A ticket names that, whether or not it vouches.
        beginning: The event with which it began.
        links: The number of machines and tunnels on the way back there.
        role: That of its machine.
        kind: That of its account, and whether the holder is technical staff.
        form: The first word of its detail, such as a command's parent.
        proofs: If it is true, the other steps that the trail shows and that would prove it.
    """

    alert_id: int
    deed: Deed
    host: str
    account: str
    rule: str
    origin: str
    is_ticketed: bool
    beginning: int
    links: int
    role: str
    kind: str
    day: str
    form: str
    proofs: tuple[Deed, ...]


def fewest_true(level: Level) -> int:
    return max(2, -(-level.alerts // 10))


def choose(dice: Dice, level: Level, candidates: Sequence[Candidate]) -> list[Candidate] | None:
    """A queue, or None if the candidates are too few for one."""
    wanted = dice.integer(fewest_true(level), level.alerts * 2 // 5)
    true = _true(dice, level, [each for each in candidates if each.proofs], wanted)
    honest = [each for each in candidates if not each.proofs]
    if len(true) < fewest_true(level) or len(true) + len(honest) < level.alerts:
        return None
    queue = list(true)
    while room := level.alerts - len(queue):
        queue += _shadow(dice, level, dice.shuffled(true)[:room], honest)
    return queue


def _true(dice: Dice, level: Level, options: list[Candidate], wanted: int) -> list[Candidate]:
    """They are spread over intruders and places, and each keeps a proof that raises no alert."""
    chosen: list[Candidate] = []
    while len(chosen) < wanted:
        alerted = {each.deed for each in chosen}
        places = Counter((each.host, each.account) for each in chosen)
        intruders = Counter(each.deed.intruder for each in chosen)
        beginnings = Counter(each.beginning for each in chosen)
        options = [
            each
            for each in options
            if each.deed not in alerted
            and all(set(one.proofs) - alerted - {each.deed} for one in (each, *chosen))
        ]
        if not options:
            break
        weights = {
            each: (1 + 7 * level.distance) ** each.links
            / (1 + intruders[each.deed.intruder])
            / (1 + 30 * level.distance) ** places[each.host, each.account]
            / (1 + 5 * level.distance) ** beginnings[each.beginning]
            / 1000 ** (places[each.host, each.account] >= _MOST_AT_ONE_PLACE)
            for each in options
        }
        chosen.append(dice.weighted(weights))
    return chosen


def _shadow(
    dice: Dice, level: Level, models: Sequence[Candidate], honest: list[Candidate]
) -> list[Candidate]:
    """Take a false alert for each true one. Where those share a tie, so do these."""
    pairs: list[tuple[Candidate, Candidate]] = []
    for model in models:
        ties = {
            (tie, getattr(copy, tie))
            for other, copy in pairs
            for tie in _TIES
            if getattr(other, tie) == getattr(model, tie)
        }
        weights = {}
        for each in honest:
            weight = _SAME_TIE ** sum((tie, getattr(each, tie)) in ties for tie in _TIES)
            for trait, factor in _TRAITS.items():
                weight *= factor if getattr(each, trait) == getattr(model, trait) else 1
            weights[each] = weight ** (1 + level.likeness)
        taken = dice.weighted(weights)
        honest[:] = [each for each in honest if each is not taken]
        pairs.append((model, taken))
    return [copy for _, copy in pairs]
