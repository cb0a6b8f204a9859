"""Honest or harmless events that look like part of a break-in, placed where they mislead."""

from collections.abc import Sequence

from blueteam_env.scenarios.cast import Cast
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host import background
from blueteam_env.scenarios.host.entry import Approach, brute_force, spray, stuff
from blueteam_env.scenarios.host.install import working_days
from blueteam_env.scenarios.host.intrusion import LONGEST_SECONDS
from blueteam_env.scenarios.host.machine import Machine
from blueteam_env.scenarios.host.staff import Staff
from blueteam_env.scenarios.host.tiers import Tier
from blueteam_env.scenarios.internet import Device


def odd_moment(dice: Dice, cast: Cast, machine: Machine) -> float:
    """When someone turns up from a strange address, be it an intruder, a bot or a traveller."""
    second_day = working_days(cast)[1].timestamp()
    return dice.uniform(min(second_day, machine.since + 86400), machine.now - LONGEST_SECONDS)


def live(staff: Staff, tier: Tier, travellers: Sequence[Device], busiest: float) -> None:
    """Add everything that is not the breach. The closest look-alikes go near `busiest`."""
    machine, dice = staff.machine, staff.dice
    background.run_schedules(machine, dice)
    background.let_bots_knock(machine, dice, staff.cast.internet)
    background.upgrade_packages(machine, dice, busiest + dice.uniform(-1500, 1500))
    _failed_attacks(staff)
    staff.keep_office_hours()
    _maintenance(staff, busiest)
    _travel(staff, tier, travellers)


def _failed_attacks(staff: Staff) -> None:
    machine, dice, internet = staff.machine, staff.dice, staff.cast.internet

    def approach() -> Approach:
        client, target = internet.stranger(dice), dice.pick(machine.accounts)
        time = odd_moment(dice, staff.cast, machine)
        return Approach(machine, dice, internet, client, target, time)

    brute_force(approach(), connections=dice.integer(14, 30))
    for attack in (spray, stuff):
        if dice.chance(0.5):
            attack(approach())


def _maintenance(staff: Staff, busiest: float) -> None:
    machine, dice = staff.machine, staff.dice
    admins = [account for account in machine.accounts if account.is_admin]
    plans = [
        (dice.pick(admins), busiest + dice.uniform(-1200, 600), [staff.chore, staff.install_tool]),
        (dice.pick(admins), None, [staff.troubleshoot, staff.grant_access]),
        (dice.pick(machine.accounts), None, [staff.install_tool]),
        (dice.pick(machine.accounts), None, [staff.chore, staff.install_tool]),
        (dice.pick(machine.accounts), None, [staff.back_up]),
    ]
    for account, time, jobs in plans:
        day = dice.pick(working_days(staff.cast)[1:]).timestamp()
        time = time or day + dice.uniform(*staff.cast.working_hours) * 3600
        staff.visit(account, staff.person(account).workstation, time, *jobs)


def _travel(staff: Staff, tier: Tier, clients: Sequence[Device]) -> None:
    machine, dice = staff.machine, staff.dice
    victims = [visit.account for visit in machine.visits if visit.hostile]
    accounts = dice.shuffled(each for each in machine.accounts if each not in victims)
    for number, (account, client) in enumerate(zip(accounts, clients, strict=False)):
        jobs = dice.sample([staff.chore, staff.troubleshoot, staff.back_up], dice.integer(2, 3))
        if number == 0 and dice.chance(tier.traveller_installs):
            jobs.append(staff.install_tool)
        time = odd_moment(dice, staff.cast, machine)
        if dice.chance(tier.forgotten_password):
            forgetting = Approach(machine, dice, staff.cast.internet, client, account, time)
            brute_force(forgetting, connections=dice.integer(1, 4))
        staff.visit(account, client, time, *jobs, lingers=True)
