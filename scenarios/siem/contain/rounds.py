"""Packs a trail's queries into few steps, as an analyst does who has several questions in hand."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from blueteam_env.errors import ActionError
from blueteam_env.evidence.siem.query import run_query
from blueteam_env.evidence.siem.results import MAX_ROWS, Result
from blueteam_env.graders.siem import Hop
from blueteam_env.graders.siem_contain import together

Round = tuple[int, ...]  # the places of the hops that are asked in one step


def in_rounds(database: Path, hops: Sequence[Hop], budget: int) -> list[Round]:
    """At most `budget` rounds, which hold as many of the first hops as can be."""

    @cache
    def answer(places: Round) -> Result | None:
        """None unless one step shows all of it."""
        try:
            result = run_query(database, together([hops[each] for each in places]).sql)
        except ActionError:
            return None
        return result if len(result.rows) == result.total else None

    def fits(places: Round, place: int) -> bool:
        held, more = answer(places), answer((place,))
        if held is None or more is None or held.columns != more.columns:
            return False
        distinct = {tuple(row) for row in held.rows + more.rows}
        return len(distinct) <= MAX_ROWS and answer((*places, place)) is not None

    count = len(hops)
    while len(rounds := _pack(hops[:count], fits)) > budget:
        count -= 1
    return rounds


def _pack(hops: Sequence[Hop], fits: Callable[[Round, int], bool]) -> list[Round]:
    """Each hop joins the first round that has room, after the one that gives its literals."""
    rounds: list[Round] = []
    asked_in: dict[int | None, int] = {None: -1}
    sources = {each.after for each in hops}
    # Those that nothing waits for go last, to fill what room is left.
    for place in sorted(range(len(hops)), key=lambda each: each not in sources):
        later = range(asked_in[hops[place].after] + 1, len(rounds))
        number = next((each for each in later if fits(rounds[each], place)), len(rounds))
        if number == len(rounds):
            rounds.append(())
        rounds[number] += (place,)
        asked_in[place] = number
    return rounds
