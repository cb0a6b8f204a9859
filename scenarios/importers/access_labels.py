"""Makes a gateway scenario of a log that holds an attack, given rules that label it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.batch import Batch
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.rules import Rule
from blueteam_env.graders.gateway import GatewayKey
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.assembly import HIDDEN_REQUESTS, request_ids
from blueteam_env.scenarios.gateway.scenario import GatewayScenario
from blueteam_env.scenarios.gateway.tiers import TIERS
from blueteam_env.scenarios.importers.balance import check_balance

# Half of each are hidden, which makes a hidden set of the usual size and balance.
_MAX_HOSTILE = 2 * HIDDEN_REQUESTS // 5
_MAX_HONEST = 2 * HIDDEN_REQUESTS - _MAX_HOSTILE
_CHUNK = 2000


@dataclass
class Sample:
    """An even sample of a stream of unknown length."""

    size: int
    dice: Dice
    kept: list[Request] = field(default_factory=list)
    seen: int = 0

    def offer(self, request: Request) -> None:
        self.seen += 1
        if len(self.kept) < self.size:
            self.kept.append(request)
        elif (place := self.dice.integer(0, self.seen - 1)) < self.size:
            self.kept[place] = request


def labelled(
    requests: Iterable[Request], labels: Mapping[str, Rule]
) -> tuple[GatewayScenario, int, list[str]]:
    """The scenario, how many of the log's requests are malicious, and any warnings.

    Args:
        labels: Rules that select the attack, by the option that gave them.
    """
    dice = Dice(b"access log")
    hostile, honest = Sample(_MAX_HOSTILE, dice), Sample(_MAX_HONEST, dice)
    selected: Counter[str] = Counter()
    for batch in map(Batch, chunks(requests, _CHUNK)):
        verdicts = {option: rule.screen()(batch) for option, rule in labels.items()}
        selected.update({option: len(positions) for option, positions in verdicts.items()})
        malicious = set[int]().union(*verdicts.values())
        for position, request in enumerate(batch.requests):
            (hostile if position in malicious else honest).offer(request)

    warnings = check_balance(malicious=hostile.seen, benign=honest.seen, unit="requests")
    warnings += [f"{option} selects no request" for option in labels if not selected[option]]
    rules = tuple(dict.fromkeys(rule for option, rule in labels.items() if selected[option]))
    # One step for each rule and one to submit; a task has one more step than it has batches.
    tier = "hard" if len(rules) <= TIERS["hard"].schedule.batches else "expert"
    if len(rules) > TIERS[tier].schedule.batches:
        warnings.append(f"no agent has the steps to write all {len(rules)} labels as rules")
    return _scenario(dice, tier, hostile.kept, honest.kept, rules), hostile.seen, warnings


def without(
    requests: Iterable[Request],
    ignores: Mapping[str, Rule],
    labels: Iterable[Rule],
    count: Counter[str],
) -> Iterator[Request]:
    """The requests that `ignores` do not select, or that `labels` do. Counts what each selects."""
    for batch in map(Batch, chunks(requests, _CHUNK)):
        attacks = set[int]().union(*(rule.screen()(batch) for rule in labels))
        dropped: set[int] = set()
        for option, rule in ignores.items():
            selected = set(rule.screen()(batch)) - attacks
            count[option] += len(selected - dropped)
            dropped |= selected
        yield from (each for n, each in enumerate(batch.requests) if n not in dropped)


def chunks(requests: Iterable[Request], size: int) -> Iterator[list[Request]]:
    stream = iter(requests)
    while chunk := list(islice(stream, size)):
        yield chunk


def repeats(requests: Iterable[Request]) -> list[list[Request]]:
    """Requests in order of time, with those that only their status could tell apart together."""
    return [list(same) for _, same in groupby(sorted(requests), key=lambda request: request[:7])]


def _scenario(
    dice: Dice, tier: str, hostile: list[Request], honest: list[Request], rules: tuple[Rule, ...]
) -> GatewayScenario:
    shown_attack, hidden_attack = _halves(dice, hostile, "malicious")
    shown_honest, hidden_honest = _halves(dice, honest, "legitimate")
    ids = request_ids()
    shown, attacks = _merged(shown_attack, shown_honest, ids)
    hidden, malicious = _merged(hidden_attack, hidden_honest, ids)
    # However late in the log the attack comes, it is under way when the episode begins.
    schedule = TIERS[tier].schedule
    after_middle = len(shown) - attacks[len(attacks) // 2] - 1
    schedule = schedule._replace(batch=min(schedule.batch, after_middle // schedule.batches))
    key = GatewayKey(tuple(hidden), frozenset(malicious), rules)
    return GatewayScenario(tier=tier, key=key, traffic=schedule.traffic(shown, {}))


def _halves(dice: Dice, requests: list[Request], kind: str) -> tuple[list[Request], list[Request]]:
    """Split at random, since an attack may fill only a moment of the log."""
    groups = repeats(requests)
    if len(groups) < 2:
        raise InputError(f"a task needs two different {kind} requests, one to show and one to hide")
    shown: list[Request] = []
    hidden: list[Request] = []
    for group in sorted(dice.shuffled(groups), key=len, reverse=True):
        min(hidden, shown, key=len).extend(group)
    return shown, hidden


def _merged(
    hostile: Sequence[Request], honest: Sequence[Request], ids: Iterator[str]
) -> tuple[list[Request], list[int]]:
    """Both in order of time and with ids, and the positions of the hostile."""
    both = sorted([*((each, True) for each in hostile), *((each, False) for each in honest)])
    requests = [request._replace(request_id=next(ids)) for request, _ in both]
    return requests, [position for position, (_, is_hostile) in enumerate(both) if is_hostile]
