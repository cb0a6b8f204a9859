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

# Over the grader's tolerance of 10%: no rule survives that blocks the whole of a staple.
STAPLE_SHARE = 0.115
ALL_STAPLES = dict.fromkeys(("promotion", "filter", "lookup", "browse", "form"), STAPLE_SHARE)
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
    parameter: str = ""  # what it adds to every query


@dataclass(frozen=True)
class Customers:
    """Everyone with a right to be served: browser, office, app, partner, crawler and monitor."""

    application: Application
    parties: Mapping[str, Party]
    staples: Mapping[str, float]  # activities, each with its least share of honest requests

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
        staples: list[str | None] = [
            name for name, share in self.staples.items() for _ in range(round(share * count))
        ]
        plans += dice.shuffled((staples + [None] * human_count)[:human_count])
        requests = [
            self._request(dice, party, client, plan, round(start + time, 3))
            for (time, client, party), plan in zip(visits, plans, strict=True)
        ]
        return sorted(requests, key=lambda request: request.timestamp)

    def _request(
        self, dice: Dice, party: Party, client: Client, activity: str | None, timestamp: float
    ) -> Request:
        habits = table("gateway/data/routes.toml")["habits"][party.habits]
        request = self.application.request(
            dice, activity or dice.weighted(habits), timestamp, *client
        )
        if party.parameter and request.query_string:
            return request._replace(query_string=f"{request.query_string}&{party.parameter}")
        return request


def draw_customers(
    dice: Dice,
    application: Application,
    internet: Internet,
    programs: Programs,
    *,
    staples: Mapping[str, float],
    loudness: float,
) -> Customers:
    """An application's clients.

    Args:
        staples: What attackers will imitate or aim at, and people must therefore do often.
        loudness: From 0 to 1, how far up its range a look-alike's share of the traffic may be.
    """
    shares = {
        name: dice.uniform(low, low + loudness * (high - low))
        for name, (low, high) in _SHARES.items()
    }
    strangers = [internet.stranger(dice) for _ in range(160)]
    browsers = [Client(each.ip, each.user_agent) for each in strangers]
    office_ip, crawler_ip = internet.address(dice), internet.address(dice)
    desks = [each for each in strangers if each.system in _DESKS]
    office = [Client(office_ip, each.user_agent) for each in desks[:12]]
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
        "app": Party(app, shares["app"], "app", is_human=True, parameter=programs.parameter()),
        "partner": Party(partner, shares["partner"], "partner"),
        "crawler": Party(crawler, shares["crawler"], "crawler"),
        "monitor": Party(monitor, _MONITOR_SHARE, "monitor"),
    }
    return Customers(application, parties, staples)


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
