"""Decides when each chosen row starts.

Rows that were recorded together keep their times. Rows from different hours and days are laid over
one another instead, or an attack would be given away by the silence around it.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.importers.flow_table import Row
from blueteam_env.scenarios.packet.dialogue import SECOND
from blueteam_env.scenarios.packet.flow import BENIGN

MAX_GAP = 10 * SECOND
_MINUTE, _HOUR = 60 * SECOND, 3600 * SECOND
_TIED_GAP = SECOND // 20  # between rows whose times are the same, or are not given

Timed = list[tuple[int, Row]]


def arrange(rows: Mapping[str, Sequence[Row]], dice: Dice) -> Timed:
    """Each row with its start, in microseconds since the capture's."""
    everything = [row for each in rows.values() for row in each]
    if _recorded_together(rows):
        return _run(everything, dice, longest_gap=_HOUR)
    runs = {pattern: _run(each, dice, MAX_GAP) for pattern, each in rows.items() if each}
    honest = runs.pop(BENIGN, [])
    length = max(run[-1][0] for run in runs.values()) * 5 // 4 + SECOND
    # Honest traffic is stretched or squeezed to last as long as the attacks.
    timed = [(start * length // max(1, honest[-1][0]), row) for start, row in honest]
    for run in runs.values():
        slack = length - run[-1][0]
        delay = dice.integer(slack // 10, slack)
        timed += [(start + delay, row) for start, row in run]
    return timed


def _recorded_together(rows: Mapping[str, Sequence[Row]]) -> bool:
    """Whether all rows are from one hour, with every attack beginning amid the benign ones."""
    stamps = {name: [row.timestamp for row in each if row.timestamp] for name, each in rows.items()}
    known = sorted(stamp for each in stamps.values() for stamp in each)
    if len(known) < sum(map(len, rows.values())):
        return False
    if known[0][0] != known[-1][0] or known[-1][1] - known[0][1] > _HOUR:
        return False
    honest = stamps[BENIGN] or known
    first, last = min(honest)[1] - _MINUTE, max(honest)[1] + _MINUTE
    return all(first <= min(each)[1] <= last for each in stamps.values() if each)


def _run(rows: Sequence[Row], dice: Dice, longest_gap: int) -> Timed:
    """The rows in order of time from 0, with their own gaps up to `longest_gap`."""
    days = list(dict.fromkeys(row.timestamp[0] for row in rows if row.timestamp))

    def time(row: Row) -> int:
        day, clock = row.timestamp or (None, 0)
        return (days.index(day) if day is not None else -1) * 48 * _HOUR + clock

    ordered = sorted(rows, key=time)
    gaps = (min(time(later) - time(row), longest_gap) for row, later in pairwise(ordered))
    timed: Timed = []
    for start, row in zip(accumulate(gaps, initial=0), ordered, strict=True):
        if timed and start <= timed[-1][0]:
            start = timed[-1][0] + 1 + int(dice.gap(_TIED_GAP))
        timed.append((start, row))
    return timed
