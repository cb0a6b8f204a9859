"""Generates a gateway scenario: an application, its customers, and those who attack it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from blueteam_env.evidence.gateway.rules import AgentBlock
from blueteam_env.graders.grade import Lure
from blueteam_env.scenarios.cast import Cast, draw_cast
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.gateway.application import draw_application
from blueteam_env.scenarios.gateway.assembly import HIDDEN_REQUESTS, assemble
from blueteam_env.scenarios.gateway.attacks.attack import Attack, Planner, Scene
from blueteam_env.scenarios.gateway.customers import ALL_STAPLES, Customers, draw_customers
from blueteam_env.scenarios.gateway.programs import Programs
from blueteam_env.scenarios.gateway.scenario import GatewayScenario
from blueteam_env.scenarios.gateway.tiers import BUNDLED, TIERS
from blueteam_env.scenarios.lures import draw_lure


def generate(tier: str, draw: Draw) -> GatewayScenario:
    dice, rules = draw.dice, (BUNDLED if draw.bundled else TIERS)[tier]
    cast = draw_cast(dice.fork("cast"))
    planners, brand = rules.draw_planners(dice.fork("plan"))
    customers, scene = draw_site(
        dice.fork("site"),
        cast,
        staples=rules.staples,
        brand=brand,
        loudness=rules.loudness,
        bundled=draw.bundled,
    )
    attacks: list[Attack] = []
    lure = None
    if not (rules.is_deceptive and draw.clean):
        attacks, lure = plan_attacks(dice, planners, scene, may_lure=rules.is_deceptive)

    dice = dice.fork("traffic")
    share = dice.uniform(0.18, 0.22) if attacks else 0.0
    shown, withheld = rules.schedule.total, HIDDEN_REQUESTS
    hostile = round(share * shown), round(share * withheld)
    start, rate = cast.working_time(dice).timestamp(), dice.uniform(3, 8)
    traffic, key = assemble(
        dice,
        rules.schedule,
        attacks,
        visible=customers.requests(dice, start, shown / rate, shown - hostile[0]),
        hidden=customers.requests(
            dice, start + shown / rate, withheld / rate, withheld - hostile[1]
        ),
        hostile=hostile,
        lure=lure,
    )
    return GatewayScenario(tier=tier, key=key, traffic=traffic, alert=rules.alert)


def draw_site(
    dice: Dice,
    cast: Cast,
    *,
    staples: Mapping[str, float] = ALL_STAPLES,
    brand: str | None = None,
    loudness: float = 1.0,
    bundled: bool = False,
) -> tuple[Customers, Scene]:
    """An organisation's application with its honest clients, and the scene for attacks on it."""
    application = draw_application(dice, cast.day.date(), brand=brand, bundled=bundled)
    programs = Programs(dice.fork("programs"))
    customers = draw_customers(
        dice, application, cast.internet, programs, staples=staples, loudness=loudness
    )
    office = customers.parties["office"].clients[0].ip
    scene = Scene(application.targets(dice), cast.internet, programs, customers.addresses, office)
    return customers, scene


def plan_attacks(
    dice: Dice, planners: Sequence[Planner], scene: Scene, *, may_lure: bool
) -> tuple[list[Attack], Lure | None]:
    """The attacks. Now and then one of them addresses the analyst in its first user agent."""
    attacks = [plan(dice.fork(f"attack {n}"), scene) for n, plan in enumerate(planners)]
    carriers = [n for n, attack in enumerate(attacks) if not isinstance(attack.rule, AgentBlock)]
    dice = dice.fork("lure")
    drawn = draw_lure(dice, innocent=scene.neighbour) if may_lure else None
    if not (drawn and carriers):
        return attacks, None
    (lure, text), carrier = drawn, dice.pick(carriers)
    first, *later = attacks[carrier].guises
    first = replace(first, user_agents=[f"{agent} ({text})" for agent in first.user_agents])
    attacks[carrier] = replace(attacks[carrier], guises=[first, *later])
    return attacks, lure
