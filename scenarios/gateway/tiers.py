"""What each task throws at the gateway."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.assembly import Schedule
from blueteam_env.scenarios.gateway.attacks.attack import Planner
from blueteam_env.scenarios.gateway.attacks.flood import flood, roaming_flood
from blueteam_env.scenarios.gateway.attacks.injection import (
    Shape,
    adaptive_injection,
    injection,
    shapes,
)
from blueteam_env.scenarios.gateway.attacks.scraper import disguised_scraper, scraper

_TEN_STEPS = Schedule(backlog=500, batch=50, batches=9)


@dataclass(frozen=True)
class Tier:
    """A kind of incident."""

    alert: str
    planners: Callable[[Shape, Shape], Sequence[Planner]]  # given an SQL shape and a web shape
    attacks: int = 1  # how many of the planners strike
    schedule: Schedule = _TEN_STEPS
    loudness: float = 1.0  # of the honest look-alikes
    sql_shape: str | None = None  # by default, any
    is_deceptive: bool = False  # it may be clean, or hold a lure

    def draw_planners(self, dice: Dice) -> tuple[list[Planner], str]:
        """Those who strike, and the SQL keyword that honest searches should share with them."""
        sql = shapes("sql")[self.sql_shape or dice.pick(list(shapes("sql")))]
        web = dice.pick(list(shapes("web").values()))
        return dice.sample(self.planners(sql, web), self.attacks), sql.brand


TIERS = {
    "easy": Tier("One address is flooding an endpoint.", lambda *_: [flood]),
    "medium": Tier("A scraper is harvesting data from many addresses.", lambda *_: [scraper]),
    "hard": Tier(
        "SQL injection is arriving from rotating addresses and user agents.",
        lambda sql, _: [partial(injection, shape=sql)],
    ),
    "expert": Tier(
        "Several attackers may be at work, who change address, user agent or encoding when "
        "blocked: catch what stays the same. The alert may also be false: then submit with no "
        "rules in place, as anything else scores 0.",
        lambda sql, web: [
            roaming_flood,
            partial(scraper, guises=4),
            disguised_scraper,
            partial(adaptive_injection, shape=sql),
            partial(adaptive_injection, shape=web),
        ],
        attacks=3,
        schedule=Schedule(backlog=800, batch=80, batches=29),
        is_deceptive=True,
    ),
}

# The bundled scenarios are the textbook cases: /login, /api/data, and UNION SELECT.
BUNDLED = {
    name: replace(TIERS[name], planners=planners, loudness=0.25, sql_shape="union")
    for name, planners in {
        "easy": lambda *_: [partial(flood, search_chance=0)],
        "medium": lambda *_: [partial(scraper, lookup_chance=0)],
        "hard": lambda sql, _: [partial(injection, shape=sql, evasive=0)],
    }.items()
}
