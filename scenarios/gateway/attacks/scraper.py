"""Scrapers: many addresses that between them walk through every page or record."""

import re
from collections import deque
from dataclasses import dataclass

from blueteam_env.evidence.gateway.rules import AgentBlock, PatternBlock
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.attacks.attack import Attack, Call, Guise, Scene
from blueteam_env.scenarios.gateway.targets import Collection

TECHNIQUES = ("T1119", "T1090.002")
_PROXIES = 40
# How many browsers a disguised scraper imitates after each time that it is blocked.
_ESCALATION = (1, 10, 25)


@dataclass(frozen=True)
class Walk:
    """Asks for one number after another, and starts again when it has them all."""

    collection: Collection
    parameter: str = ""  # the scraper's own addition to the query
    rotation: int = 0  # of the parameters' order

    def __call__(self, dice: Dice, turn: int) -> Call:
        queries, numbers = self.collection.queries, self.collection.numbers
        lap, place = divmod(turn, len(numbers))
        query = queries[lap % len(queries)].replace("{}", str(numbers[place]))
        parameters = deque(filter(None, (*query.split("&"), self.parameter)))
        parameters.rotate(self.rotation)
        status_code = 404 if dice.chance(self.collection.missing) else 200
        return Call("GET", self.collection.path, "&".join(parameters), status_code)


def scraper(dice: Dice, scene: Scene, *, guises: int = 1) -> Attack:
    """Keeps its own user agent. Each guise is another pool of proxies."""
    walk = Walk(dice.pick(scene.targets.collections))
    agent = scene.programs.user_agent("apps", "services")
    proxies = max(_PROXIES, 150 // guises)
    forms = [Guise(scene.addresses(dice, proxies), [agent], walk) for _ in range(guises)]
    return Attack(forms, AgentBlock(agent), TECHNIQUES)


def disguised_scraper(dice: Dice, scene: Scene) -> Attack:
    """Changes proxies, user agent and the order of its query, but keeps a parameter of its own."""
    collection, parameter = dice.pick(scene.targets.collections), scene.programs.parameter()
    own = (
        [scene.programs.user_agent("apps", "services")]
        if dice.chance(0.5)
        else scene.browsers(dice, 1)
    )
    guises = [
        Guise(scene.addresses(dice, _PROXIES), agents, Walk(collection, parameter, rotation))
        for rotation, agents in enumerate(
            [own, *(scene.browsers(dice, each) for each in _ESCALATION)]
        )
    ]
    rule = PatternBlock(rf"^{re.escape(collection.path)}\?(.*&)?{re.escape(parameter)}(&|$)")
    return Attack(guises, rule, (*TECHNIQUES, "T1036.012"))
