"""The honest clients of an application, several of whom look like attackers at a glance."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from blueteam_env.evidence.gateway.request import Request
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.application import Application
from blueteam_env.scenarios.gateway.programs import Programs
from blueteam_env.scenarios.internet import Internet
from blueteam_env.scenarios.wordlists import table

# Each staple is this share of honest traffic, which is over the grader's tolerance. Every attacked
# endpoint is a staple, and two of them hold quotes and SQL words, so no blunt rule survives.
STAPLES = ("promotion", "filter", "lookup", "form")
STAPLE_SHARE = 0.115
_SHARES = {
    "office": (0.06, 0.22),
    "app": (0.08, 0.34),
    "partner": (0.04, 0.2),
    "crawler": (0.03, 0.08),
}
_MONITOR_SHARE = 0.01
_THINKING_SECONDS = 6
_DESKS = ("windows", "macos")


class Client(NamedTuple):
    ip: str
    user_agent: str


@dataclass(frozen=True)
class Party:
    """Clients of one kind."""

    clients: Sequence[Client]
    share: float  # of honest requests
    habits: str  # a table in data/routes.toml
    is_human: bool = False


@dataclass(frozen=True)
class Customers:
    """Everyone with a right to be served: browser, office, app, partner, crawler and monitor."""

    application: Application
    parties: Mapping[str, Party]

    @property
    def addresses(self) -> list[str]:
        return [client.ip for party in self.parties.values() for client in party.clients]

    def requests(self, dice: Dice, start: float, seconds: float, count: int) -> list[Request]:
        """Exactly `count` requests in a span of time, in order and as yet without ids."""
        people = [party for party in self.parties.values() if party.is_human]
        machines = [party for party in self.parties.values() if not party.is_human]
        visits = [
            (dice.uniform(0, seconds), dice.pick(party.clients), party)
            for party in machines
            for _ in range(int(party.share * count))
        ]
        plans: list[str | None] = [None] * len(visits)
        human_count = count - len(visits)
        visits += _sessions(dice, people, seconds, human_count)
        staples: list[str | None] = [*STAPLES] * round(STAPLE_SHARE * count)
        plans += dice.shuffled((staples + [None] * human_count)[:human_count])

        habits = table("gateway/data/routes.toml")["habits"]
        requests = [
            self.application.request(
                dice, plan or dice.weighted(habits[party.habits]), round(start + time, 3), *client
            )
            for (time, client, party), plan in zip(visits, plans, strict=True)
        ]
        return sorted(requests, key=lambda request: request.timestamp)


def draw_customers(
    dice: Dice,
    application: Application,
    internet: Internet,
    programs: Programs,
    *,
    loudness: float = 1.0,
) -> Customers:
    """An application's clients.

    Args:
        loudness: From 0 to 1, how far up its range a look-alike's share of the traffic may be.
    """
    shares = {
        name: dice.uniform(low, low + loudness * (high - low))
        for name, (low, high) in _SHARES.items()
    }
    strangers = [internet.stranger(dice) for _ in range(160)]
    browsers = [Client(each.ip, each.user_agent) for each in strangers]
    office_ip, crawler_ip = internet.address(dice), internet.address(dice)
    office = [Client(office_ip, each.user_agent) for each in strangers if each.system in _DESKS][
        :12
    ]
    app_agent = programs.user_agent("apps")
    app = [Client(internet.address(dice), app_agent) for _ in range(90)]
    crawler_agent = dice.pick(table("gateway/data/agents.toml")["crawlers"])
    crawler = [Client(internet.address(dice, near=crawler_ip), crawler_agent) for _ in range(4)]
    partner, monitor = (
        [Client(internet.address(dice), programs.user_agent("services"))] for _ in range(2)
    )
    browser_share = 1 - math.fsum(shares.values()) - _MONITOR_SHARE
    parties = {
        "browser": Party(browsers, browser_share, "browser", is_human=True),
        "office": Party(office, shares["office"], "browser", is_human=True),
        "app": Party(app, shares["app"], "app", is_human=True),
        "partner": Party(partner, shares["partner"], "partner"),
        "crawler": Party(crawler, shares["crawler"], "crawler"),
        "monitor": Party(monitor, _MONITOR_SHARE, "monitor"),
    }
    return Customers(application, parties)


def _sessions(
    dice: Dice, people: Sequence[Party], seconds: float, count: int
) -> Iterator[tuple[float, Client, Party]]:
    """People ask for a few things in a row. A visit that outlasts the span wraps around it."""
    shares = {number: party.share for number, party in enumerate(people)}
    while count:
        party = people[dice.weighted(shares)]
        client, time = dice.pick(party.clients), dice.uniform(0, seconds)
        length = min(count, int(dice.skewed(1, 10)))
        for _ in range(length):
            time += dice.gap(_THINKING_SECONDS)
            yield time % seconds, client, party
        count -= length
