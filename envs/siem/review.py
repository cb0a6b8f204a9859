"""After a hunt: the trail to each missed step, and the record that clears each wrong finding."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from blueteam_env.envs.models import Review
from blueteam_env.errors import ActionError
from blueteam_env.evidence.siem.results import Result, one_line
from blueteam_env.graders import siem
from blueteam_env.graders.siem import Answer, HuntKey, Step

Select = Callable[[str], Result]
_MOST_NAMES = 25  # of wrong machines, and of wrong accounts


def review(answer: Answer, key: HuntKey, select: Select) -> Review:
    marking = siem.mark(answer, key)
    unfound = [step for place, step in enumerate(key.steps) if place not in marking.hits]
    missed = list(trails_to(unfound, key))
    for place, technique in sorted(marking.hits.items()):
        if not siem.fits(technique, step := key.steps[place]):
            missed.append(f"{_named(step)} was found, but not its technique.")
    if key.entries and not siem.names_entry(answer, key):
        missed += [f"{_named(step)} was the entry." for step in key.entries]
    wrong = list(cleared(marking.wrong, key, select))
    scope = {"machine": siem.hosts_of(answer, key), "account": siem.accounts_of(answer, key)}
    for kind, names in scope.items():
        for name in sorted(names.controlled - names.named):
            missed.append(f"The intruder controlled the {kind} {name}.")
        innocent = sorted(names.named - names.controlled)
        for name in innocent[:_MOST_NAMES]:
            wrong.append(f"The intruder did not control the {kind} {name}.")
        if others := innocent[_MOST_NAMES:]:
            wrong.append(f"Nor did it control {len(others)} more of the {kind}s named.")
    return Review(missed=missed, wrongly_accused=wrong)


def _named(step: Step) -> str:
    return f"{step.name} ({step.techniques[0]}, event {step.example})"


def trails_to(steps: Sequence[Step], key: HuntKey) -> Iterator[str]:
    """Each step, and the queries that lead to it, in the order in which a hunter would ask them.

    Trails share their beginnings, and a query is long, so one on the way is written out only once.
    """
    written: set[int] = set()
    for step in steps:
        lines, place = [], step.hop
        while place is not None:
            hop = key.trail[place]
            sql = "(as above)" if place in written and place != step.hop else hop.sql
            lines.append(f"  Query {place + 1}. {hop.why}\n    {sql}")
            written.add(place)
            place = hop.after
        yield "\n".join([f"{_named(step)} was missed.", *reversed(lines)])


def cleared(wrong: dict[int, int], key: HuntKey, select: Select) -> Iterator[str]:
    """For each honest action in a marking's `wrong`: what it was, and the record that says so."""

    @cache  # one record often clears many actions
    def record(sql: str) -> str:
        try:
            row = next(iter(select(sql).records()), {})
        except ActionError as error:  # the score must not be lost for want of a remark
            return f"({error})"
        return one_line({name: value for name, value in row.items() if value is not None})

    known = siem.clearances(key, wrong)
    for first, cited in wrong.items():
        if first in known:
            story, sql = known[first]
            yield f"Event {cited} is honest: {story}.\n  {sql}\n    {record(sql)}"
        elif not key.clearances and record(f"SELECT 1 FROM events WHERE event_id = {cited}"):
            yield f"Event {cited} is in none of the key's steps."
        else:
            yield f"There is no event {cited}."
