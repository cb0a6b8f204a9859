"""The world's techniques, for the catalogue page."""

from typing import Any

from blueteam_env.scenarios.catalogue import Entry
from blueteam_env.world.intruder import goals
from blueteam_env.world.techniques import Technique, techniques


def entries() -> list[Entry]:
    found = list(techniques().values())
    ordered = sorted(found, key=lambda each: (not each.login, each.tactic))
    aims = (_goal(name, goal, found) for name, goal in goals().items())
    return [*map(technique_entry, ordered), *aims]


def technique_entry(technique: Technique) -> Entry:
    kind = "A way in" if technique.login else technique.tactic.capitalize()
    story = technique.twin.stories[0].replace("{", "`{").replace("}", "}`")
    summary = f"{kind}. Its honest twin: {story}."
    return Entry(technique.name, summary, technique.attack[:1], technique.ways[0])


def _goal(name: str, goal: dict[str, Any], found: list[Technique]) -> Entry:
    ends = goal["ends"]
    last = [
        t
        for end in ends
        for t in found
        if end["place"] in t.where and end["wants"].split()[-1] in t.gives
    ]
    example = "\n".join(f"{end['place']}: {', '.join(end['wants'].split())}" for end in ends)
    ids = tuple(dict.fromkeys(each.attack[0] for each in last))
    return Entry(f"Goal: {name.replace('_', ' ')}", goal["about"], ids, example)
