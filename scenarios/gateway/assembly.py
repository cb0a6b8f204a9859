"""Weaves attacks into honest traffic, and reads the answer key off the result."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from blueteam_env.evidence.gateway.batch import Batch
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.traffic import Evasion, Traffic
from blueteam_env.graders.gateway import GatewayKey
from blueteam_env.graders.grade import Lure
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.attacks.attack import Attack

HIDDEN_REQUESTS = 1000


class Schedule(NamedTuple):
    """How many requests an agent sees, and when."""

    backlog: int
    batch: int
    batches: int

    @property
    def total(self) -> int:
        return self.backlog + self.batch * self.batches

    def traffic(self, requests: Sequence[Request], evasions: dict[str, Evasion]) -> Traffic:
        """The backlog takes any surplus, and its usual share where there are too few requests."""
        batch = min(self.batch, self.batch * len(requests) // self.total)
        start = len(requests) - batch * self.batches
        starts = range(start, len(requests), batch) if batch else ()
        later = {request.request_id for request in requests[start:]}
        return Traffic(
            backlog=tuple(requests[:start]),
            batches=tuple(Batch(tuple(requests[each : each + batch])) for each in starts),
            evasions={name: evasion for name, evasion in evasions.items() if name in later},
        )


class _Arrival(NamedTuple):
    forms: Sequence[Request]
    attacker: int | None = None


def assemble(
    dice: Dice,
    schedule: Schedule,
    attacks: Sequence[Attack],
    *,
    visible: Sequence[Request],
    hidden: Sequence[Request],
    hostile: tuple[int, int],
    history: Sequence[Request] = (),
    lure: Lure | None = None,
) -> tuple[Traffic, GatewayKey]:
    """The traffic and its key. Requests get their ids here, in order of time.

    Args:
        visible: The honest requests that an agent can see, in order of time.
        hidden: Later honest requests, for the hidden set.
        hostile: How many attack requests to add to each of those. The attacks share them equally.
        history: Earlier requests of any kind, to put at the start of the backlog as they are.
    """
    ids = request_ids()
    shown = [_Arrival([request]) for request in (*history, *visible)]
    for turn, attacker, timestamp in _turns(dice, visible, hostile[0], len(attacks)):
        forms = [guise.request(dice, turn, timestamp) for guise in attacks[attacker].guises]
        shown.append(_Arrival(forms, attacker))
    shown = _numbered(shown, ids)

    withheld = [_Arrival([request]) for request in hidden]
    for turn, attacker, timestamp in _turns(dice, hidden, hostile[1], len(attacks)):
        guises = attacks[attacker].guises
        request = guises[turn % len(guises)].request(dice, hostile[0] + turn, timestamp)
        withheld.append(_Arrival([request], attacker))
    withheld = _numbered(withheld, ids)

    evasions = {
        first.request_id: Evasion(f"attacker {attacker}", tuple(others))
        for (first, *others), attacker in shown
        if others
    }
    key = GatewayKey(
        hidden_requests=tuple(each.forms[0] for each in withheld),
        malicious=frozenset(n for n, each in enumerate(withheld) if each.attacker is not None),
        rules=tuple(attack.rule for attack in attacks),
        techniques=tuple(sorted({each for attack in attacks for each in attack.techniques})),
        lure=lure,
    )
    return schedule.traffic([each.forms[0] for each in shown], evasions), key


def request_ids() -> Iterator[str]:
    return (f"req_{number:04d}" for number in count(1))


def _turns(
    dice: Dice, honest: Sequence[Request], total: int, attackers: int
) -> Iterator[tuple[int, int, float]]:
    """Each attack request's number within its attack, its attacker, and its time.

    The honest requests are cut into equal stretches, and each gets one, so that no attacker is
    absent from any part of the traffic by chance.
    """
    # A log that keeps whole seconds must not betray the additions by their fractions.
    digits = 3 if any(request.timestamp % 1 for request in honest) else 0
    for number in range(total):
        place = (number + dice.random()) * (len(honest) - 1) / total
        before, after = honest[int(place)].timestamp, honest[int(place) + 1].timestamp
        turn, attacker = divmod(number, attackers)
        yield turn, attacker, round(before + (after - before) * (place % 1), digits)


def _numbered(arrivals: Iterable[_Arrival], ids: Iterator[str]) -> list[_Arrival]:
    in_order = sorted(arrivals, key=lambda arrival: arrival.forms[0].timestamp)
    return [
        _Arrival([Request(request_id, *form[1:]) for form in forms], attacker)
        for (forms, attacker), request_id in zip(in_order, ids, strict=False)
    ]
