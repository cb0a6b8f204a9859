"""Scrapers: many addresses that between them walk through every page or record."""

import re
from dataclasses import dataclass, replace

from blueteam_env.evidence.gateway.rules import AgentBlock, PatternBlock
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.application import HEX
from blueteam_env.scenarios.gateway.attacks.attack import Attack, Call, Guise, Scene, browsers
from blueteam_env.scenarios.gateway.targets import Targets
from blueteam_env.scenarios.wordlists import table

TECHNIQUES = ("T1119", "T1090.002")
_PROXIES = 40
# How many browsers a disguised scraper imitates after each time that it is blocked.
_ESCALATION = (1, 10, 25)


@dataclass(frozen=True)
class Walk:
    """Asks for one number after another."""

    path: str
    counter: str
    first: int
    others: tuple[str, ...]  # the rest of the query
    place: int = 0  # of the counter among them
    missing: float = 0.0  # the share of numbers with nothing behind them

    def __call__(self, dice: Dice, turn: int) -> Call:
        parameters = list(self.others)
        parameters.insert(self.place, f"{self.counter}={self.first + turn}")
        status_code = 404 if dice.chance(self.missing) else 200
        return Call("GET", self.path, "&".join(parameters), status_code)


def scraper(dice: Dice, scene: Scene, *, guises: int = 1, lookup_chance: float = 0.4) -> Attack:
    """Keeps its own user agent. Each guise is another pool of proxies."""
    walk = _walk(dice, scene.targets, lookup_chance)
    agent = scene.programs.user_agent("apps", "services")
    proxies = max(_PROXIES, 150 // guises)
    forms = [Guise(scene.addresses(dice, proxies), [agent], walk) for _ in range(guises)]
    return Attack(forms, AgentBlock(agent), TECHNIQUES)


def disguised_scraper(dice: Dice, scene: Scene) -> Attack:
    """Changes proxies, user agent and the order of its query, but keeps one odd parameter."""
    walk = _walk(dice, scene.targets, lookup_chance=0.4)
    oddity = dice.pick(table("gateway/data/agents.toml")["scraper_parameters"]).format(
        size=scene.targets.listing.size_parameter,
        bulk=dice.pick((200, 250, 500, 999, 1000)),
        token=dice.text(HEX, 12),
        major=dice.integer(1, 4),
        minor=dice.integer(0, 9),
    )
    name = oddity.partition("=")[0]
    others = (*(each for each in walk.others if not each.startswith(f"{name}=")), oddity)
    own = [scene.programs.user_agent("apps", "services")] if dice.chance(0.5) else browsers(dice, 1)
    guises = [
        Guise(
            scene.addresses(dice, _PROXIES),
            agents,
            replace(walk, others=others, place=number % (len(others) + 1)),
        )
        for number, agents in enumerate([own, *(browsers(dice, each) for each in _ESCALATION)])
    ]
    rule = PatternBlock(rf"^{re.escape(walk.path)}\?(.*&)?{re.escape(oddity)}(&|$)")
    return Attack(guises, rule, (*TECHNIQUES, "T1036.012"))


def _walk(dice: Dice, targets: Targets, lookup_chance: float) -> Walk:
    if dice.chance(lookup_chance):
        lookup = targets.lookup
        return Walk(lookup.path, lookup.parameter, dice.integer(1000, 40_000), (), missing=0.08)
    listing = targets.listing
    size = f"{listing.size_parameter}={dice.pick((listing.usual_size, '100'))}"
    return Walk(listing.path, listing.page_parameter, dice.integer(1, 300), (size,))
