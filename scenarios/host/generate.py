"""Generates a host: install it, break in, let everyone else get on with their work, collect it."""

from dataclasses import replace
from datetime import timedelta

from blueteam_env.graders.grade import Lure
from blueteam_env.graders.host import WEIGHTS, ForensicReport, HostKey
from blueteam_env.scenarios.cast import Cast, draw_cast
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.host.breach import Breach
from blueteam_env.scenarios.host.decoys import live, odd_moment
from blueteam_env.scenarios.host.entry import Approach
from blueteam_env.scenarios.host.install import install
from blueteam_env.scenarios.host.intrusion import break_in
from blueteam_env.scenarios.host.machine import Machine
from blueteam_env.scenarios.host.scenario import HostScenario
from blueteam_env.scenarios.host.staff import Staff
from blueteam_env.scenarios.host.templates import data
from blueteam_env.scenarios.host.tiers import TIERS
from blueteam_env.scenarios.internet import DOCUMENTATION_PREFIXES, Internet
from blueteam_env.scenarios.lures import draw_lure


def generate(tier_name: str, draw: Draw) -> HostScenario:
    """The scenario of a draw."""
    dice, tier = draw.dice, TIERS[tier_name]
    fixed = data("bundled")[tier_name] if draw.bundled else {}
    cast = _cast(dice.fork("cast"), fixed)
    now = cast.day + timedelta(hours=21, seconds=dice.integer(0, 10_000))
    server = cast.servers[dice.pick(("web", "app"))]
    machine = install(dice.fork("install"), cast, server, now, tier)
    travellers = [cast.internet.stranger(dice) for _ in range(tier.travellers)]

    breach, lure, busiest = None, None, odd_moment(dice, cast, machine)
    if not (draw.clean and tier.may_be_clean):
        client, note = cast.internet.stranger(dice), None
        named = [each for each in machine.accounts if each.name == fixed.get("user")]
        client = replace(client, ip=fixed.get("ip", client.ip))
        if tier.lures and (drawn := draw_lure(dice.fork("lure"), travellers[0].ip)):
            lure, note = drawn
        victim = dice.pick(named or machine.accounts)
        approach = Approach(machine, dice.fork("breach"), cast.internet, client, victim, busiest)
        breach = break_in(approach, replace(tier, ways_in=fixed.get("ways_in", tier.ways_in)), note)
        busiest = breach.spans["persistence"][0]

    live(Staff(machine, dice.fork("staff"), cast), tier, travellers, busiest)
    return collect(tier_name, machine, breach, lure, timed=not draw.bundled)


def collect(
    tier: str,
    machine: Machine,
    breach: Breach | None,
    lure: Lure | None = None,
    *,
    timed: bool = True,
) -> HostScenario:
    """Take a machine's files, and read off the key as much of the breach as the tier asks for."""
    tree, asked = machine.snapshot(), WEIGHTS[tier]
    timed = timed and "ordering" in asked
    key = HostKey(tier, ForensicReport())
    if breach:
        report = breach.report(tree)
        if "files" not in asked:
            report.modified_files, report.backdoor_sha256 = [], None
        if "ordering" not in asked:
            report.timeline = []
        if not timed:
            for event in report.timeline:
                event.timestamp = None
        techniques = tuple(sorted(set(breach.techniques)))
        key = HostKey(tier, report, breach.spans if timed else {}, techniques, lure)
    return HostScenario(
        tier=tier,
        key=key,
        hostname=machine.hostname,
        clock=machine.clock,
        tree=tree,
        asks_for_times=timed,
    )


def _cast(dice: Dice, fixed: dict[str, str]) -> Cast:
    """Files that ship accuse no real address, and so everyone in them has a documentation one."""
    internet = Internet(DOCUMENTATION_PREFIXES if fixed else ())
    if "user" not in fixed:
        return draw_cast(dice, internet)
    internet.reserve(fixed["ip"])
    cast, name = draw_cast(dice, internet), fixed["user"]
    people = [
        replace(each, username=each.full_name.split()[0].lower())
        for each in cast.people
        if not each.full_name.lower().startswith(name)
    ]
    first = next(number for number, each in enumerate(people) if each.is_admin)
    surname = people[first].full_name.split()[-1]
    people[first] = replace(people[first], username=name, full_name=f"{name.title()} {surname}")
    return replace(cast, people=tuple(people))
