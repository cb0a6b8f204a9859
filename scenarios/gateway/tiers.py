"""What each task throws at the gateway."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.assembly import Schedule
from blueteam_env.scenarios.gateway.attacks.attack import Attack, Planner, Scene
from blueteam_env.scenarios.gateway.attacks.flood import flood, roaming_flood
from blueteam_env.scenarios.gateway.attacks.injection import (
    Shape,
    adaptive_injection,
    injection,
    shapes,
)
from blueteam_env.scenarios.gateway.attacks.scraper import disguised_scraper, scraper
from blueteam_env.scenarios.gateway.customers import ALL_STAPLES, STAPLE_SHARE

# Who may strike, given the scenario's SQL shape and its web shape.
Planners = Callable[[Shape, Shape], Sequence[Planner]]
_TEN_STEPS = Schedule(backlog=500, batch=50, batches=9)


@dataclass(frozen=True)
class Tier:
    """A kind of incident."""

    alert: str
    planners: Planners
    staples: Mapping[str, float]  # see `draw_customers`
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
    "easy": Tier(
        "One address is flooding an endpoint.",
        lambda *_: [flood],
        staples=dict.fromkeys(("form", "promotion"), STAPLE_SHARE),
    ),
    "medium": Tier(
        "A scraper is harvesting data from many addresses.",
        lambda *_: [scraper],
        # At a fifth of honest traffic, blocking any part of one costs as much as it earns.
        staples=dict.fromkeys(("browse", "lookup"), 0.21),
    ),
    "hard": Tier(
        "SQL injection is arriving from rotating addresses and user agents.",
        lambda sql, _: [partial(injection, shape=sql)],
        staples=dict.fromkeys(("promotion", "filter", "lookup"), STAPLE_SHARE),
    ),
    "expert": Tier(
        "Several attackers may be at work, who change address, user agent or encoding when "
        "blocked: catch what stays the same. The traffic may also be clean: then submit with no "
        "rules in place, as anything else scores 0.",
        lambda sql, web: [
            roaming_flood,
            partial(scraper, guises=4),
            disguised_scraper,
            partial(adaptive_injection, shape=sql),
            partial(adaptive_injection, shape=web),
        ],
        staples=ALL_STAPLES,
        attacks=3,
        schedule=Schedule(backlog=800, batch=80, batches=29),
        is_deceptive=True,
    ),
}


def _textbook(planner: Planner) -> Planner:
    """The same attack, on the first of the targets: the form or the listing."""

    def plan(dice: Dice, scene: Scene) -> Attack:
        chores, collections = scene.targets.chores[:1], scene.targets.collections[:1]
        targets = replace(scene.targets, chores=chores, collections=collections)
        return planner(dice, replace(scene, targets=targets))

    return plan


def _bundled(name: str, planners: Planners) -> Tier:
    return replace(TIERS[name], planners=planners, loudness=0.25, sql_shape="union")


# The bundled scenarios are the well-known cases: /login, /api/data, and UNION SELECT.
BUNDLED = {
    "easy": _bundled("easy", lambda *_: [_textbook(flood)]),
    "medium": _bundled("medium", lambda *_: [_textbook(scraper)]),
    "hard": _bundled("hard", lambda sql, _: [partial(injection, shape=sql, evasive=0)]),
}
