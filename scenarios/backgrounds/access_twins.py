"""Honest clients that are as new to a user's site as its attackers are, and as busy."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from blueteam_env.evidence.gateway.request import Request
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.attacks.attack import Call, Scene
from blueteam_env.scenarios.gateway.attacks.encodings import EVASIVE, PLAIN
from blueteam_env.scenarios.gateway.programs import Programs
from blueteam_env.scenarios.wordlists import table

_CROWD, _APP_USERS = 400, 150  # addresses
_STAPLE = 0.125  # of all requests: safely over the tenth that a rule may block of the honest ones


class SitePrograms(Programs):
    """Programs whose user agents suit a log of any age."""

    def __init__(self, dice: Dice, browsers: Sequence[str]) -> None:
        super().__init__(dice)
        self._browsers = browsers

    def _template(self, kinds: Sequence[str]) -> str:
        browser = self._dice.pick(self._browsers).replace("{", "{{").replace("}", "}}")
        template: str = self._dice.pick(table("backgrounds/data/access.toml")["agents"])
        return template.replace("{browser}", browser).strip()


class Party(NamedTuple):
    """Each of its requests takes one of the addresses and one of the agents."""

    addresses: Sequence[str]
    user_agents: Sequence[str]
    share: float  # of all requests
    parameter: str = ""  # what it adds to its queries


def parties(
    dice: Dice, scene: Scene, kinds: Collection[str], share: float, count: int
) -> list[Party]:
    """`count` twins of each kind of attacker, each with about this share, and a crowd."""
    made = []
    for _ in range(count * ("flood" in kinds)):  # offices behind one address, and partners
        browsers = scene.browsers(dice, dice.pick((1, 1, 10)))
        agents = browsers if dice.chance(0.6) else [scene.programs.user_agent()]
        made.append(Party(scene.addresses(dice, 1), agents, _loudness(dice, share)))
    for _ in range(count * ("scraper" in kinds)):  # apps
        # Only among other attackers does a scraper have a parameter of its own.
        parameter = scene.programs.parameter() if len(kinds) > 1 and dice.chance(0.5) else ""
        addresses = scene.addresses(dice, _APP_USERS)
        made.append(
            Party(addresses, [scene.programs.user_agent()], _loudness(dice, share), parameter)
        )
    crowd = 2 * _STAPLE if len(kinds) == 1 and not made else share
    return [*made, Party(scene.addresses(dice, _CROWD), scene.browsers(dice, 60), crowd)]


def _loudness(dice: Dice, about: float) -> float:
    """Some twins are quieter than an attacker, and more are louder."""
    return about * dice.uniform(0.75, 1.5)


@dataclass(frozen=True)
class Twins:
    """They ask for what the site's real visitors do, and often for what attackers aim at."""

    dice: Dice
    scene: Scene  # with one target of each kind
    kinds: Collection[str]
    parties: Sequence[Party]
    real: Sequence[Request]

    def requests(self, among: Sequence[Request], total: int) -> list[Request]:
        """Their part of `total` requests, at the times of the real ones that they are `among`."""
        dice = self.dice
        senders = [party for party in self.parties for _ in range(round(party.share * total))]
        staples = {"flood": self._chore, "scraper": self._page, "injection": self._mangled}
        # So many that no rule can block a target, or all that is odd in it, and still score.
        plans: list[Callable[[], Call]] = [
            staples[kind] for kind in self.kinds for _ in range(round(_STAPLE * total))
        ]
        plans = dice.shuffled((plans + [self._as_a_visitor] * len(senders))[: len(senders)])
        made = []
        for party, plan, time in zip(senders, plans, _times(dice, among), strict=False):
            method, path, query, status = plan()
            query = f"{query}&{party.parameter}" if query and party.parameter else query
            ip, agent = dice.pick(party.addresses), dice.pick(party.user_agents)
            made.append(Request("", time, ip, method, path, query, agent, status))
        return made

    def _as_a_visitor(self) -> Call:
        request = self.dice.pick(self.real)
        return Call(request.method, request.path, request.query_string, request.status_code)

    def _chore(self) -> Call:
        """A flooded endpoint fails its honest users too, though not all of the time."""
        chore = self.scene.targets.chores[0]
        status = int(self.dice.weighted(chore.statuses)) if self.dice.chance(0.5) else 200
        return Call(chore.method, chore.path, chore.query_string, status)

    def _page(self) -> Call:
        collection = self.scene.targets.collections[0]
        number = self.dice.pick(collection.numbers)
        return Call("GET", collection.path, collection.queries[0].replace("{}", str(number)), 200)

    def _mangled(self) -> Call:
        dice, field = self.dice, self.scene.targets.fields[0]
        tail = "".join(map(dice.pick, table("backgrounds/data/access.toml")["tail"]))
        query = f"{field.parameter}={field.value}{dice.pick((*PLAIN, *EVASIVE)).escaped(tail)}"
        return Call("GET", field.path, query, dice.weighted({200: 6, 400: 2, 500: 1}))


def _times(dice: Dice, among: Sequence[Request]) -> Iterator[float]:
    digits = 3 if any(request.timestamp % 1 for request in among) else 0
    while True:
        place = dice.uniform(0, len(among) - 1)
        before, after = among[int(place)].timestamp, among[int(place) + 1].timestamp
        yield round(before + (after - before) * (place % 1), digits)
