"""Chooses a queue in which the false alerts look like the true ones."""

import heapq
import math
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

from blueteam_env.scenarios.siem.triage.levels import Level
from blueteam_env.world.dice import Dice
from blueteam_env.world.state import Deed

# How much likelier a false alert is to be chosen, for each trait that it shares with a true one.
# Those behind the queue count as far as the level's `likeness` says.
_SAME_RULE = 3000
_PLACE = {"account": 6, "host": 2}
_BEHIND_IT = {"kind": 40, "origin": 20, "is_ticketed": 20, "links": 6, "role": 3, "form": 3}
_SAME_TIME = 1200  # seconds. Beyond them, the likelihood falls with the gap
_BURST = 2400  # seconds, within which few true alerts fall if intruders work in one sitting
_TIES = ("host", "account", "beginning")  # which some alerts of a queue share
_SAME_TIE = 10
_CONSIDERED = 60  # false alerts, for each true one: those most like it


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
    at: float
    form: str
    proofs: tuple[Deed, ...]


def fewest_true(level: Level) -> int:
    return max(2, -(-level.alerts // 10))


def choose(dice: Dice, level: Level, candidates: Sequence[Candidate]) -> list[Candidate] | None:
    """A queue, or None if the candidates are too few for one."""
    wanted = dice.integer(fewest_true(level), level.alerts * 2 // 5)
    honest = [each for each in candidates if not each.proofs]
    if len(honest) < level.alerts:
        return None
    likeness = {model: _most_like(level, model, honest) for model in candidates if model.proofs}
    # A true alert can hide only as well as the last of the false ones that it will need.
    needed = (level.alerts - 1) // wanted
    hiding = {model: list(alike.values())[needed - 1] for model, alike in likeness.items()}
    true = _true(dice, level, hiding, wanted)
    if len(true) < fewest_true(level):
        return None
    queue, latest = list(true), {model: model for model in true}
    while room := level.alerts - len(queue):
        # Were all matched to the true alert itself, it would lie at the centre of its look-alikes.
        models = {
            model: {each: _likeness(level, model, each, latest[model]) for each in likeness[model]}
            for model in dice.shuffled(true)[:room]
        }
        copies = _shadow(dice, models, set(queue))
        latest |= dict(zip(models, copies, strict=True))
        queue += copies
    return queue


def _most_like(
    level: Level, model: Candidate, honest: Sequence[Candidate]
) -> dict[Candidate, float]:
    scored = ((each, _likeness(level, model, each, model)) for each in honest)
    return dict(heapq.nlargest(_CONSIDERED, scored, key=itemgetter(1)))


def _likeness(level: Level, model: Candidate, other: Candidate, beside: Candidate) -> float:
    """How like the model an alert is, and how near in place and time to `beside`."""

    def shared(one: Candidate, traits: Mapping[str, int]) -> int:
        return math.prod(n for t, n in traits.items() if getattr(other, t) == getattr(one, t))

    behind = math.pow(shared(model, _BEHIND_IT), level.likeness)
    near = shared(beside, _PLACE) / math.pow(1 + abs(other.at - beside.at) / _SAME_TIME, 2.5)
    return (_SAME_RULE if other.rule == model.rule else 1) * behind * near


def _true(
    dice: Dice, level: Level, hiding: Mapping[Candidate, float], wanted: int
) -> list[Candidate]:
    """They are spread over intruders and places, and each keeps a proof that raises no alert."""
    chosen: list[Candidate] = []
    options, burst = list(hiding), 1 + _BURST * (1 - level.stealth)
    while len(chosen) < wanted:
        alerted = {each.deed for each in chosen}
        accounts = Counter(each.account for each in chosen)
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
            each: math.sqrt(hiding[each])
            * (1 + 11 * level.distance) ** each.links
            / (1 + intruders[each.deed.intruder])
            # A burst of alerts would stand out.
            * min([1, *(abs(each.at - one.at) / burst for one in chosen)]) ** 3
            / 8 ** accounts[each.account]
            / (1 + 5 * level.distance) ** beginnings[each.beginning]
            for each in options
        }
        chosen.append(dice.weighted(weights))
    return chosen


def _shadow(
    dice: Dice, models: Mapping[Candidate, Mapping[Candidate, float]], queue: Container[Candidate]
) -> list[Candidate]:
    """Take a false alert for each true one. Where those share a tie, so do these."""
    copies: dict[Candidate, Candidate] = {}  # each with its model
    for model, likeness in models.items():
        ties = {
            (tie, getattr(copy, tie))
            for copy, other in copies.items()
            for tie in _TIES
            if getattr(other, tie) == getattr(model, tie)
        }
        weights = {
            each: (alike * _SAME_TIE ** sum((t, getattr(each, t)) in ties for t in _TIES)) ** 2
            for each, alike in likeness.items()
            if each not in queue and each not in copies
        }
        copies[dice.weighted(weights)] = model
    return list(copies)
